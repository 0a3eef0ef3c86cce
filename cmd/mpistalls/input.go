package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// An input holds the flags that say how to read logs and results.
type input struct {
	cmd         *cobra.Command
	step        int
	tickRate    string
	swiftOutput string
	threshold   time.Duration // set by addThresholdFlag
}

// addInputFlags gives a command --step, --tick-rate and --swift-output.
func addInputFlags(cmd *cobra.Command) *input {
	in := &input{cmd: cmd}
	f := cmd.Flags()
	f.IntVar(&in.step, "step", 0, "the step `N` to read, when the logs hold several")
	f.StringVar(&in.tickRate, "tick-rate", "", "the `RATE` of the log's ticks, such as 2.6GHz (default: from SWIFT's output)")
	f.StringVar(&in.swiftOutput, "swift-output", "", "SWIFT's captured output `FILE`, for the tick rate (default: beside the logs)")
	return in
}

// addThresholdFlag gives the command --threshold as well.
func (in *input) addThresholdFlag() *input {
	in.threshold = analysis.DefaultThreshold
	in.cmd.Flags().Var((*positiveDuration)(&in.threshold), "threshold", "a message that loses more than this counts as stalled")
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

func (in *input) logOptions() (o source.Options, err error) {
	o = source.Options{Stdin: in.cmd.InOrStdin(), Output: in.swiftOutput}
	if in.tickRate != "" {
		if o.TickRate, err = source.ParseTickRate(in.tickRate); err != nil {
			return o, fmt.Errorf("--tick-rate: %w", err)
		}
	}
	return o, nil
}

// open opens logs or a result.
func (in *input) open(paths []string) (*source.Source, error) {
	if isBench(paths) {
		return nil, errors.New("that is a result of bench, which only analyze, plot, report, compare and sweep take")
	}
	o, err := in.logOptions()
	if err != nil {
		return nil, err
	}
	src, err := source.Open(paths, o)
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
	step, err = in.pickFrom(src)
	return src, step, err
}

// load reads the one step of logs or a result.
func (in *input) load(paths []string) (*traffic.Step, error) {
	src, step, err := in.openStep(paths)
	if err != nil {
		return nil, err
	}
	return src.Load(step)
}

// analyze is load followed by the analysis.
func (in *input) analyze(paths []string) (*traffic.Step, *analysis.Report, error) {
	src, step, err := in.openStep(paths)
	if err != nil {
		return nil, nil, err
	}
	return in.analyzeStep(src, step)
}

func (in *input) analyzeStep(src *source.Source, step int) (*traffic.Step, *analysis.Report, error) {
	s, err := src.Load(step)
	if err != nil {
		return nil, nil, err
	}
	o := in.stallOptions()
	o.Progress = newProgress(in.cmd.ErrOrStderr(), "reading calls", 100).reach
	r, err := prose.Analyze(s, o)
	if err != nil || s.Program == nil || !in.stepGiven() {
		return s, r, err
	}
	var steps []int
	for _, part := range r.Steps {
		steps = append(steps, part.Step)
	}
	if step, err = in.pick(steps); err != nil {
		return nil, nil, err
	}
	return s, r.Steps[slices.Index(steps, step)], nil
}

// pickFrom takes a recording whole, since only its analysis finds the steps.
func (in *input) pickFrom(src *source.Source) (int, error) {
	if src.Recorded() {
		return src.Steps()[0], nil
	}
	return in.pick(src.Steps())
}

func (in *input) stepGiven() bool { return in.cmd.Flags().Changed("step") }

// pick returns the step that --step names, or the only one, or says which exist.
func (in *input) pick(steps []int) (int, error) {
	switch {
	case len(steps) == 0:
		return 0, errors.New("the logs hold no requests; give the folder with SWIFT's mpiuse_report-*.dat files")
	case in.stepGiven() && slices.Contains(steps, in.step):
		return in.step, nil
	case in.stepGiven():
		return 0, fmt.Errorf("there is no step %d; give --step one of: %s", in.step, words.Ranges(steps))
	case len(steps) > 1:
		return 0, fmt.Errorf("the logs hold %d steps (%s); pick one with --step, or see them ranked with 'mpistalls analyze'",
			len(steps), words.Ranges(steps))
	}
	return steps[0], nil
}
