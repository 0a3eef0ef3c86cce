package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/render/machine"
	"github.com/mpistalls/mpistalls/internal/render/plots"
	"github.com/mpistalls/mpistalls/internal/render/report"
)

func isBench(paths []string) bool { return slices.ContainsFunc(paths, bench.Is) }

// openBench reads a result for a command, of whose flags only some apply to one.
func openBench(cmd *cobra.Command, paths []string, flags ...string) (*machine.Report, error) {
	if len(paths) > 1 {
		return nil, fmt.Errorf("%s takes one result of bench; for several, use 'mpistalls compare'", cmd.Name())
	}
	if err := refuse(cmd, "--%s does not apply to a result of bench; leave it out", besides(cmd, flags...)...); err != nil {
		return nil, err
	}
	r, err := bench.Open(paths[0])
	if err != nil {
		return nil, err
	}
	return machine.NewReport(r), nil
}

func (a *analyzer) analyzeBench(cmd *cobra.Command, paths []string) error {
	r, err := openBench(cmd, paths, "json", "fail-if", "junit")
	if err != nil {
		return err
	}
	return errors.Join((&tableFlags{json: a.asJSON}).print(cmd, r), a.gates.checkBench(r))
}

// allowBench lets --fail-if name the figures of a benchmark too, or only those.
func (g *gates) allowBench(only bool) *gates {
	g.vocabulary = bench.Vocabulary
	if g.vocabulary.Only = only; only {
		g.cmd.Flags().Lookup("fail-if").Usage = "exit 1 if `EXPR` holds, such as 'latency.p99>20us' or 'slow-host' (repeatable)"
	}
	return g
}

// checkBench holds a benchmark against every limit, and returns the command's error.
func (g *gates) checkBench(r *machine.Report) error {
	g.CheckEach(gate.Outcome{Of: "bench", Verdict: strings.Join(r.Summary, " ")},
		func(limit *gate.Expr) (bool, string, error) { return limit.EvalNamed(r.Lookup) })
	return g.finish()
}

func benchSubject(cmd *cobra.Command, paths []string) (subject, error) {
	r, err := openBench(cmd, paths, "output", "format", "kind")
	return subject{
		beside: func(name string) string { return bench.Beside(paths[0], name) },
		page:   func(w io.Writer) error { return report.WriteMachine(w, r) },
		plots: func(dir string, formats, kinds []string) ([]string, error) {
			return plots.WriteMachine(dir, formats, kinds, r.Result, r.Title())
		}}, err
}
