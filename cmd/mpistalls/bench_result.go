package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/outfile"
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
	if name := changedBesides(cmd, flags); name != "" {
		return nil, fmt.Errorf("--%s does not apply to a result of bench; leave it out", name)
	}
	r, err := bench.Open(paths[0])
	if err != nil {
		return nil, err
	}
	return machine.NewReport(r), nil
}

func changedBesides(cmd *cobra.Command, flags []string) (name string) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if !slices.Contains(flags, f.Name) {
			name = f.Name
		}
	})
	return name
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
	g.checkEach(gate.Outcome{Of: "bench", Verdict: strings.Join(r.Summary, " ")},
		func(limit *gate.Expr) (bool, string, error) { return limit.EvalNamed(r.Lookup) })
	return g.finish()
}

// inBench names a file in a result's folder, or beside a result that is a file.
func inBench(path, name string) string {
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		return filepath.Join(path, name)
	case filepath.Base(path) == bench.File:
		return filepath.Join(filepath.Dir(path), name)
	}
	return strings.TrimSuffix(path, filepath.Ext(path)) + "-" + name
}

func plotBench(cmd *cobra.Command, paths []string, dir string, formats, kinds []string) error {
	r, err := openBench(cmd, paths, "output", "format", "kind")
	if err != nil {
		return err
	}
	files, err := plots.WriteMachine(cmp.Or(dir, inBench(paths[0], "plots")), formats, kinds, r.Result, r.Title())
	for _, file := range files {
		fmt.Fprintln(cmd.OutOrStdout(), file)
	}
	return err
}

func reportBench(cmd *cobra.Command, paths []string, file string) error {
	r, err := openBench(cmd, paths, "output")
	if err != nil {
		return err
	}
	file = cmp.Or(file, inBench(paths[0], "report.html"))
	if err = writeOutput(cmd, file, outfile.Sealed, func(w io.Writer) error { return report.WriteMachine(w, r) }); err == nil && file != "-" {
		fmt.Fprintln(cmd.OutOrStdout(), file)
	}
	return err
}
