package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/render/plots"
)

var plotFormats = fmt.Sprintf("%s (default: %s)", strings.Join(plots.Formats, ", "), plots.Formats[0])

func newPlotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot PATH...",
		Short: "Draw stall histograms and other figures",
		Long: `Plot draws one step of SWIFT's logs, or a replay's result, and prints the files written.

  stalls    histograms of the stalls of receives and sends
  subtypes  the same for each subtype
  tail      the share of messages slower than a given time
  size      transit against message size, with a replay's idle path
  timeline  each rank's requests in flight, the findings and the pool's moves
  heatmap   the worst stall and the bytes between each pair of ranks
  original  a replay beside the step that it replays`,
		Example: `  mpistalls plot results/step16
  mpistalls plot my-run/ --step 16 --kind stalls,timeline --format pdf -o figures`,
		Args: needPaths,
	}
	in := addViewFlags(cmd)
	f := cmd.Flags()
	dir := f.StringP("output", "o", "", "the `DIR` to write to (default: plots in a result's folder; for logs, ./stepN-plots)")
	var formats, kinds []string
	addChoices(cmd, &formats, "format", "file `FORMATS`: "+plotFormats, plots.Formats)
	addChoices(cmd, &kinds, "kind", "the `KINDS` of plot to draw (default: all that apply)", plots.Kinds)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		s, r, err := in.choosePass(in.analyze(paths))
		if err != nil {
			return err
		}
		printNotes(cmd, s.Notes)
		if *dir == "" {
			*dir = defaultOutput(paths, s, "plots")
		}
		files, err := plots.Write(*dir, formats, kinds, s, r)
		for _, file := range files {
			fmt.Fprintln(cmd.OutOrStdout(), file)
		}
		return err
	}
	return cmd
}
