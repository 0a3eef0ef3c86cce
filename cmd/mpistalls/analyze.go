package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/summary"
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
		Short:   "Explain a recording, SWIFT's logs or a replay's result",
		Long: `Analyze says how long ranks waited and why, which rank to look at, and what to
try. It needs no MPI.

A PATH is the folder of a recording or of a replay's result, a folder of SWIFT's
mpiuse logs or hang dumps, some of those files, or - for standard input. Logs of
several steps are ranked by dead time, or else by time waited. Add --step N to
explain one step.

A --fail-if limit compares a figure with a value. Join limits with && and ||.

  times    span, waited, lost, budget.compute, .waiting, .mpi, stalls.max, .time,
           transit.p50, .p90, .p99, .max; give a time, or a share of the span such as 5%
  counts   stalls.count, messages, bytes, collectives, unmatched, incomplete, outliers
  causes   'slow-call>5ms' limits a cause's time, and 'hang' alone holds if it is found`,
		Example: `  mpistalls analyze results/run
  mpistalls analyze my-run/
  mpistalls analyze my-run/ --step 16
  mpistalls analyze --json results/step16
  mpistalls analyze results/step16 --fail-if 'hang || slow-call>5ms' --junit results/junit.xml`,
		Args: needPaths,
		RunE: a.run,
	}
	a.in, a.gates = addInputFlags(cmd).addThresholdFlag(), addGateFlags(cmd).allowBench(false)
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "print every figure and finding as JSON")
	return cmd
}

// manySteps make a run long enough to show progress from its start.
const manySteps = 100

// run hands each step, good or bad, to the gates. One that cannot be read does
// not hide the others, but the command still fails.
func (a *analyzer) run(cmd *cobra.Command, paths []string) error {
	if isBench(paths) {
		return a.analyzeBench(cmd, paths)
	}
	src, err := a.in.open(paths)
	if err != nil {
		return err
	}
	steps := src.Steps()
	if len(steps) < 2 || a.in.chosen() != nil {
		step, err := src.Pick(a.in.chosen())
		if err != nil {
			return err
		}
		steps = []int{step}
	}
	run, progress := analysis.NewRun(src.Notes()), newProgress(cmd.ErrOrStderr(), "analysing steps", len(steps))
	if len(steps) >= manySteps {
		progress.showAtOnce()
	}
	for _, step := range steps {
		s, r, err := a.in.analyzeStep(src, step)
		if err != nil {
			a.gates.Unreadable(step, err)
			run.Unreadable = append(run.Unreadable, analysis.Unreadable{Step: step, Error: err.Error()})
		} else if a.gates.Check(r); len(steps) == 1 {
			return a.write(cmd, analysis.RunOf(r, src.Notes()), func(w io.Writer) error { return summary.Write(w, s, r) })
		} else {
			run.Add(r)
		}
		progress.advance()
	}
	if len(run.Steps) == 0 {
		return a.gates.finish()
	}
	prose.Finish(run)
	return a.write(cmd, run, func(w io.Writer) error { return summary.WriteRun(w, run) })
}

func (a *analyzer) write(cmd *cobra.Command, run *analysis.Run, text func(io.Writer) error) error {
	if a.asJSON {
		return errors.Join(writeJSON(cmd.OutOrStdout(), run), a.gates.finish())
	}
	return errors.Join(text(cmd.OutOrStdout()), a.gates.finish())
}
