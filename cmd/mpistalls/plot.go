package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/plots"
	"github.com/mpistalls/mpistalls/internal/stall"
	"github.com/mpistalls/mpistalls/internal/trace"
	"github.com/mpistalls/mpistalls/internal/view"
)

func init() { register(newPlotCommand) }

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
	formats := f.StringSlice("format", plots.Formats[:1], "file `FORMATS`, from "+strings.Join(plots.Formats, ", "))
	kinds := f.StringSlice("kind", nil, "the `KINDS` of plot to draw (default: all that apply)")
	completeFrom(cmd, "format", plots.Formats)
	completeFrom(cmd, "kind", plots.Kinds)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		for _, words := range [][]string{*formats, *kinds} {
			for i := range words {
				words[i] = strings.ToLower(strings.TrimSpace(words[i]))
			}
		}
		if err := plots.Check(*kinds, *formats); err != nil {
			return err
		}
		s, r, err := in.view(paths)
		if err != nil {
			return err
		}
		if *dir == "" {
			*dir = defaultOutput(paths, s, "plots")
		}
		files, err := plots.Write(*dir, *formats, *kinds, s, r)
		for _, file := range files {
			fmt.Fprintln(cmd.OutOrStdout(), file)
		}
		return err
	}
	return cmd
}

// A viewInput is an input with --threshold and --pass.
type viewInput struct {
	*input
	pass int // from 1
}

func addViewFlags(cmd *cobra.Command) *viewInput {
	in := &viewInput{input: addInputFlags(cmd).addThresholdFlag()}
	cmd.Flags().IntVar(&in.pass, "pass", 0, "show a replay's pass `N`, counted from 1 (default: the worst)")
	return in
}

// view analyses the step, and has the report show the pass that was asked for.
func (in *viewInput) view(paths []string) (*trace.Step, *stall.Report, error) {
	s, r, err := in.analyze(paths)
	if err == nil {
		r, err = in.choosePass(s, r)
	}
	return s, r, err
}

func (in *viewInput) choosePass(s *trace.Step, r *stall.Report) (*stall.Report, error) {
	if !in.cmd.Flags().Changed("pass") {
		return r, nil
	}
	return view.Show(s, r, in.pass-1)
}

// defaultOutput is inside a result's folder, but never inside a folder of logs.
func defaultOutput(paths []string, s *trace.Step, name string) string {
	if s.Replay != nil {
		if info, err := os.Stat(paths[0]); err == nil && !info.IsDir() {
			return filepath.Join(filepath.Dir(paths[0]), name) // the result was named by its manifest
		}
		return filepath.Join(paths[0], name)
	}
	return fmt.Sprintf("step%d-%s", s.Number, name)
}

func completeFrom(cmd *cobra.Command, flag string, words []string) {
	// This fails only if the flag does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
