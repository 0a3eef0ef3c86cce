package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// An input holds the flags that say how to read logs and results.
type input struct {
	cmd       *cobra.Command
	step      int
	logs      source.Options
	threshold time.Duration // set by addThresholdFlag
}

// addInputFlags gives a command --step, --tick-rate and --swift-output.
func addInputFlags(cmd *cobra.Command) *input {
	in := &input{cmd: cmd}
	f := cmd.Flags()
	f.IntVar(&in.step, "step", 0, "the step `N` to read, when the logs hold several")
	f.Var(parsed[float64]{&in.logs.TickRate, "RATE", parseTickRate}, "tick-rate", "the `RATE` of the log's ticks, such as 2.6GHz (default: from SWIFT's output)")
	f.StringVar(&in.logs.Output, "swift-output", "", "SWIFT's captured output `FILE`, for the tick rate (default: beside the logs)")
	return in
}

// parseTickRate takes no text for no rate, as a script's unset variable gives it.
func parseTickRate(text string) (float64, error) {
	if text == "" {
		return 0, nil
	}
	return source.ParseTickRate(text)
}

// addThresholdFlag gives the command --threshold as well.
func (in *input) addThresholdFlag() *input {
	in.threshold = analysis.DefaultThreshold
	in.cmd.Flags().Var(positiveDuration(&in.threshold), "threshold", "a message that loses more than this counts as stalled")
	return in
}

// needPaths is the Args of a command that reads logs or results.
func needPaths(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("give the folder or files to read; see '%s --help'", cmd.CommandPath())
	}
	return nil
}

func (in *input) stallOptions() analysis.Options { return analysis.Options{Threshold: in.threshold} }

func (in *input) logOptions() source.Options {
	in.logs.Stdin = in.cmd.InOrStdin()
	return in.logs
}

// chosen is the step that --step names, or nil.
func (in *input) chosen() *int {
	if in.cmd.Flags().Changed("step") {
		return &in.step
	}
	return nil
}

// open opens logs or a result.
func (in *input) open(paths []string) (*source.Source, error) {
	if isBench(paths) {
		return nil, errors.New("that is a result of bench, which only analyze, plot, report, compare and sweep take")
	}
	src, err := source.Open(paths, in.logOptions())
	if err == nil && src.Large() {
		// Its few, huge arrays hold no pointers, so collecting early costs little and halves the peak.
		debug.SetGCPercent(10)
	}
	return src, err
}

// openStep opens logs or a result and picks the one step to work on.
func (in *input) openStep(paths []string) (src *source.Source, step int, err error) {
	if src, err = in.open(paths); err != nil {
		return nil, 0, err
	}
	step, err = src.Pick(in.chosen())
	return src, step, err
}

func (in *input) analyzeStep(src *source.Source, step int) (*traffic.Step, *analysis.Report, error) {
	s, err := src.Load(step)
	if err != nil {
		return nil, nil, err
	}
	o := in.stallOptions()
	o.Progress = newProgress(in.cmd.ErrOrStderr(), "reading calls", 100).reach
	r, err := prose.Analyze(s, o)
	if err != nil || s.Program == nil || in.chosen() == nil {
		return s, r, err
	}
	var steps []int
	for _, part := range r.Steps {
		steps = append(steps, part.Step)
	}
	if _, err = source.Pick(steps, in.chosen()); err != nil {
		return nil, nil, err
	}
	return s, r.Steps[in.step], nil
}
