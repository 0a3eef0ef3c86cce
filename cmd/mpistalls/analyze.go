package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/summary"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

type analyzer struct {
	in     *input
	gates  *gates
	asJSON bool
}

func newAnalyzeCommand() *cobra.Command {
	a := &analyzer{}
	cmd := &cobra.Command{
		Use:     "analyze PATH...",
		Aliases: []string{"analyse"},
		Short:   "Explain SWIFT's logs or a replay's result; of many steps, rank them",
		Long: `Analyze says how long ranks waited and why, which rank to look at, and what to
try. It needs no MPI.

A PATH is a folder of SWIFT's mpiuse logs or hang dumps, some of those files, - for
standard input, or the result folder of a replay. Logs of several steps are ranked
by dead time, or else by time waited; --step then explains one.

A --fail-if limit compares a figure (span, waited, lost, transit.p50, .p90, .p99, .max,
stalls.count, .max, .time, messages, bytes, unmatched, incomplete, outliers) or the
time of a cause with a value, or is a bare cause. Join limits with && and ||.`,
		Example: `  mpistalls analyze my-run/
  mpistalls analyze my-run/ --step 16
  mpistalls analyze --json results/step16
  mpistalls analyze results/step16 --fail-if 'hang || slow-call>5ms' --junit results/junit.xml`,
		Args: needPaths,
		RunE: a.run,
	}
	a.in, a.gates = addInputFlags(cmd).addThresholdFlag(), addGateFlags(cmd)
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "print every figure and finding as JSON")
	return cmd
}

func (a *analyzer) run(cmd *cobra.Command, paths []string) error {
	src, err := a.in.open(paths)
	if err != nil {
		return err
	}
	if steps := src.Steps(); len(steps) > 1 && !a.in.stepGiven() {
		return a.many(cmd, src, steps)
	}
	step, err := a.in.pick(src.Steps())
	if err != nil {
		return err
	}
	s, r, err := a.one(src, step)
	if err != nil {
		return a.gates.finish()
	}
	if a.asJSON {
		err = writeJSON(cmd.OutOrStdout(), analysis.RunOf(r, src.Notes()))
	} else {
		err = summary.Write(cmd.OutOrStdout(), s, r)
	}
	return errors.Join(err, a.gates.finish())
}

// one analyses a step and hands the outcome, good or bad, to the gates.
func (a *analyzer) one(src *source.Source, step int) (s *traffic.Step, r *analysis.Report, err error) {
	if s, r, err = a.in.analyzeStep(src, step); err != nil {
		a.gates.unreadable(step, err)
		return nil, nil, err
	}
	a.gates.check(r)
	return s, r, nil
}

// manySteps make a run long enough to show progress from its start.
const manySteps = 100

// many ranks steps. One that cannot be read does not hide the others, but the
// command still fails.
func (a *analyzer) many(cmd *cobra.Command, src *source.Source, steps []int) (err error) {
	run := analysis.NewRun(src.Notes())
	progress := newProgress(cmd.ErrOrStderr(), "analysing steps", len(steps))
	if len(steps) >= manySteps {
		progress.showAtOnce()
	}
	for _, step := range steps {
		if _, r, err := a.one(src, step); err != nil {
			run.Unreadable = append(run.Unreadable, analysis.Unreadable{Step: step, Error: err.Error()})
		} else {
			run.Add(r)
		}
		progress.advance()
	}
	prose.Finish(run)
	switch {
	case len(run.Steps) == 0:
	case a.asJSON:
		err = writeJSON(cmd.OutOrStdout(), run)
	default:
		err = summary.WriteRun(cmd.OutOrStdout(), run)
	}
	return errors.Join(err, a.gates.finish())
}
