package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
	"github.com/mpistalls/mpistalls/internal/render/plots"
	"github.com/mpistalls/mpistalls/internal/result"
)

var metricHelp = strings.Join(compare.MetricNames(), ", ") + ", or a time of bench such as latency.64KiB.p50"

type compareFlags struct {
	tableFlags
	in               *input
	metrics, formats []string
	tolerance        float64
	plots            string
	gate             bool
}

func newCompareCommand() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare A B...",
		Short: "Say whether run B is really slower or faster than run A",
		Long: `Compare sets each B against A, with confidence intervals. It lists the causes of
lost time and what differed between the set-ups. A side is a replay's result, a
recording, a folder of SWIFT's logs or a result of bench, or a folder of several
launches of one kind.

One launch a side shows large changes. Five, made in turn, show much smaller ones.
Replay a log with --pace asap and --repeat 10.

With --fail-on-regression the exit code is 1 if a B is worse or failed, and 2 if
the sides cannot tell: too few passes, other traffic, or the span at --pace log.`,
		Example: `  mpistalls compare results/before results/after
  mpistalls compare my-run/ my-run-tuned/
  mpistalls compare results/openmpi results/mpich --markdown --plots results/figures
  mpistalls compare results/old results/new --metric span --fail-on-regression`,
		RunE: f.run,
	}
	f.addFormats(cmd)
	f.in = addInputFlags(cmd).addThresholdFlag()
	flags := cmd.Flags()
	flags.BoolVar(&f.gate, "fail-on-regression", false, "exit 1 if a B is worse than A, or failed")
	flags.StringSliceVar(&f.metrics, "metric", nil, "test only these `metrics`: "+metricHelp)
	completeFrom(cmd, "metric", compare.MetricNames())
	flags.Float64Var(&f.tolerance, "tolerance", 100*compare.DefaultTolerance, "changes up to this `percent` are negligible")
	flags.StringVar(&f.plots, "plots", "", "draw the sides together into this `folder`")
	addChoices(cmd, &f.formats, "plot-format", "`formats` of the plots: "+plotFormats, plots.Formats)
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, paths []string) error {
	switch {
	case len(paths) < 2:
		return errors.New("name two results or more, as in 'mpistalls compare results/before results/after'")
	case !(f.tolerance >= 0 && f.tolerance <= 1e6):
		return errors.New("--tolerance is a percentage; give one such as 5")
	}
	options := compare.Options{Tolerance: f.tolerance / 100}
	for _, name := range f.metrics {
		m, err := compare.FindMetric(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		options.Metrics = append(options.Metrics, m)
	}
	sides, err := compare.Reader{Logs: f.in.logOptions(), Analysis: f.in.stallOptions(), Step: f.in.chosen()}.Read(paths...)
	if err != nil {
		return err
	}
	if err := options.Check(sides); err != nil {
		return err
	}
	if first := sides[0].Launches[0]; f.plots != "" && (first.Real || first.Bench != nil) {
		return errors.New("--plots draws replays together; leave it out, and run 'mpistalls plot' on each side")
	}
	report := compare.Compare(sides[0], sides[1:], options)
	if err := errors.Join(f.print(cmd, experiment.NewComparison(report)), f.draw(cmd, sides)); err != nil || !f.gate {
		return err
	}
	err = report.Gate()
	if errors.Is(err, compare.ErrRegression) {
		return exitError{exitLimit, err}
	}
	return err
}

func (f *compareFlags) draw(cmd *cobra.Command, sides []compare.Side) error {
	if f.plots == "" {
		return nil
	}
	var series []plots.Series
	for _, side := range sides {
		s := plots.Series{Name: side.Name}
		for _, l := range side.Finished() {
			step, err := result.Open(l.Path)
			if err != nil {
				return err
			}
			s.Steps = append(s.Steps, step)
		}
		if s.Steps != nil {
			series = append(series, s)
		}
	}
	if series == nil {
		cmd.PrintErrln("No launch finished, so there is nothing to plot.")
		return nil
	}
	files, err := plots.Overlay(f.plots, f.formats, series)
	for _, file := range files {
		cmd.PrintErrln("Wrote", file)
	}
	return err
}
