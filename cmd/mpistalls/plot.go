package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/render/plots"
)

var plotFormats = fmt.Sprintf("%s (default: %s)", strings.Join(plots.Formats, ", "), plots.Formats[0])

func newPlotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot PATH...",
		Short: "Draw the budget, the timeline and other figures",
		Long: `Plot draws a recording, SWIFT's logs or a replay's result, and prints the files written.
Of several logged steps it draws the first two kinds, and the others for the worst step.

  budget    the time spent computing, waiting and in MPI
  steps     the same for each step
  sites     the same for each call site of a recording
  stalls    histograms of the stalls of receives and sends
  subtypes  the same for each subtype
  tail      the share of messages slower than a given time
  size      transit against message size, with a replay's idle path
  timeline  each rank's state and the critical path; without a recording, its open requests
  heatmap   the worst stall and the bytes between each pair of ranks
  original  a replay beside the step that it replays

A result of bench has the kinds ` + strings.Join(plots.MachineKinds, ", ") + ".",
		Example: `  mpistalls plot results/step16
  mpistalls plot my-run/ --step 16 --kind stalls,timeline --format pdf -o figures`,
		Args: needPaths,
	}
	in := addViewFlags(cmd)
	f := cmd.Flags()
	dir := f.StringP("output", "o", "", "the `DIR` to write to (default: plots in the input's folder; for logs, ./run-plots or ./stepN-plots)")
	var formats, kinds []string
	addChoices(cmd, &formats, "format", "file `FORMATS`: "+plotFormats, plots.Formats)
	addChoices(cmd, &kinds, "kind", "the `KINDS` of plot to draw (default: all that apply)", slices.Concat(plots.Kinds, plots.MachineKinds))
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		in.holds = slices.ContainsFunc(kinds, plots.OfMessages)
		s, err := in.subject(paths)
		if err != nil {
			return err
		}
		printNotes(cmd, s.notes)
		files, err := s.plots(cmp.Or(*dir, s.beside("plots")), formats, kinds)
		for _, file := range files {
			fmt.Fprintln(cmd.OutOrStdout(), file)
		}
		return err
	}
	return cmd
}
