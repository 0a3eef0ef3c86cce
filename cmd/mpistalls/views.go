package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/plots"
	"github.com/mpistalls/mpistalls/internal/render/report"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// A viewInput is an input with --threshold and --pass.
type viewInput struct {
	*input
	pass  int  // from 1
	holds bool // what was asked for holds every message
}

func addViewFlags(cmd *cobra.Command) *viewInput {
	in := &viewInput{input: addInputFlags(cmd).addThresholdFlag()}
	cmd.Flags().IntVar(&in.pass, "pass", 0, "show a replay's pass `N`, counted from 1 (default: the worst)")
	return in
}

// show analyses a step, and has its report show the pass that was asked for.
func (in *viewInput) show(src *source.Source, step int) (*traffic.Step, *analysis.Report, error) {
	if in.holds && in.chosen() == nil && src.Recorded() { // The analysis may take minutes, so refuse first.
		s, err := src.Load(step)
		if err == nil {
			err = view.Fits(s, traffic.Never)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	s, r, err := in.analyzeStep(src, step)
	if err == nil && in.cmd.Flags().Changed("pass") {
		r, err = view.Show(s, r, in.pass-1)
	}
	return s, r, err
}

// A subject is what plot and report show.
type subject struct {
	notes  []string
	beside func(name string) string // where output goes by default
	page   func(io.Writer) error
	plots  func(dir string, formats, kinds []string) ([]string, error)
}

func subjectOf(path string, run *view.Run) subject {
	return subject{notes: run.Report.Notes,
		beside: func(name string) string { return run.Beside(path, name) },
		page:   func(w io.Writer) error { return report.WriteRun(w, run) },
		plots: func(dir string, formats, kinds []string) ([]string, error) {
			return plots.WriteRun(dir, formats, kinds, run)
		}}
}

func (in *viewInput) subject(paths []string) (subject, error) {
	if isBench(paths) {
		return benchSubject(in.cmd, paths)
	}
	run, err := in.run(paths)
	if err != nil {
		return subject{}, err
	}
	return subjectOf(paths[0], run), nil
}

// run takes logs of several steps whole, unless --step picks one.
func (in *viewInput) run(paths []string) (*view.Run, error) {
	src, err := in.open(paths)
	if err != nil {
		return nil, err
	}
	open := func(step int) (*traffic.Step, *analysis.Report, error) {
		return in.show(src, step)
	}
	if steps := src.Steps(); len(steps) > 1 && in.chosen() == nil {
		return view.RunOfSteps(steps, src.Notes(), open, newProgress(in.cmd.ErrOrStderr(), "analysing steps", len(steps)).advance)
	}
	step, err := src.Pick(in.chosen())
	if err != nil {
		return nil, err
	}
	s, r, err := open(step)
	if err != nil {
		return nil, err
	}
	return view.RunOf(s, r), nil
}
