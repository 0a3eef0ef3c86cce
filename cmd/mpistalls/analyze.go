package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/internal/stall"
	"github.com/mpistalls/mpistalls/internal/summary"
	"github.com/mpistalls/mpistalls/internal/trace"
)

func init() { register(newAnalyzeCommand) }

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
		Long: `Analyze says whether a step lost time to MPI at all, which rank to look at, and
what to try. It needs no MPI.

A PATH is a folder of SWIFT's mpiuse logs or hang dumps, some of those files, - for
standard input, or the result folder of a replay. Logs of several steps are ranked
by time lost; --step then explains one.

A --fail-if limit compares a figure (span, lost, transit.p50, .p90, .p99, .max,
stalls.count, .max, .time, messages, bytes, unmatched, incomplete, outliers) or the
time lost to a cause with a value, or is a bare cause. Join limits with && and ||.`,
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
	run := stall.NewRun(src.Notes())
	run.Steps, run.Verdict = []*stall.Report{r}, r.Verdict
	if a.asJSON {
		err = writeRunJSON(cmd.OutOrStdout(), run)
	} else {
		err = summary.Write(cmd.OutOrStdout(), s, r)
	}
	return errors.Join(err, a.gates.finish())
}

// one analyses a step and hands the outcome, good or bad, to the gates.
func (a *analyzer) one(src *source.Source, step int) (s *trace.Step, r *stall.Report, err error) {
	if s, r, err = a.in.analyzeStep(src, step); err != nil {
		a.gates.unreadable(step, err)
		return nil, nil, err
	}
	a.gates.check(r)
	return s, r, nil
}

// many ranks steps. One that cannot be read does not hide the others, but the
// command still fails.
func (a *analyzer) many(cmd *cobra.Command, src *source.Source, steps []int) (err error) {
	run := stall.NewRun(src.Notes())
	progress := stepProgress(cmd.ErrOrStderr(), len(steps))
	for i, step := range steps {
		if _, r, err := a.one(src, step); err != nil {
			run.Unreadable = append(run.Unreadable, stall.Unreadable{Step: step, Error: err.Error()})
		} else {
			run.Add(r)
		}
		reclaim()
		progress(i + 1)
	}
	run.Rank()
	switch {
	case len(run.Steps) == 0:
	case a.asJSON:
		err = writeRunJSON(cmd.OutOrStdout(), run)
	default:
		err = summary.WriteRun(cmd.OutOrStdout(), run)
	}
	return errors.Join(err, a.gates.finish())
}

func writeRunJSON(w io.Writer, run *stall.Run) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(run)
}

// stepProgress returns what to call after each step. A terminal gets a line that
// is rewritten and then cleared. A file gets a line for each tenth of a long job.
func stepProgress(w io.Writer, total int) func(done int) {
	file, _ := w.(*os.File)
	terminal, start := file != nil && term.IsTerminal(int(file.Fd())), time.Now()
	return func(done int) {
		switch tenth := 10*done/total > 10*(done-1)/total; {
		case terminal && done == total:
			fmt.Fprint(w, "\r\x1b[K")
		case terminal:
			fmt.Fprintf(w, "\ranalysed %d of %d steps", done, total)
		case tenth && (total >= 100 || time.Since(start) > time.Second):
			fmt.Fprintf(w, "analysed %d of %d steps\n", done, total)
		}
	}
}
