package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
)

func newReduceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reduce LOG...|RECORDING --while EXPR",
		Short: "Shrink a stall to a short C program for a bug report",
		Long: `Reduce runs ever smaller parts of the traffic, and keeps those that still show
the stall with the same cause. It leaves a folder to attach to a bug report: a short
C program that needs only mpicc, a plot and a summary.

The folder always holds the best program so far. After Ctrl-C, or when the budget has
run out, the same command resumes. Every flag of replay applies to a log's trials.
A recording's trials are the C program itself, so they need mpicc.
Run it outside mpirun and srun: it starts the launcher itself.`,
		Example: `  mpistalls reduce my-run/ --step 14 --while 'stalls.max>20ms' -o results/bug
  mpistalls reduce my-run/ --step 14 --while hang --launcher mpich --env UCX_TLS=tcp
  mpistalls reduce results/run --while hang -o results/hang`,
		Args: needPaths,
	}
	o, f := reduce.Options{Budget: 10 * time.Minute}, cmd.Flags()
	out := &experiment.Reduction{Options: &o}
	o.Writer = out
	while := f.String("while", "", "keep cuts for which `EXPR` holds: a limit as for --fail-if, or a cause such as hang")
	f.StringVarP(&o.Dir, "output", "o", "results/reduced", "the `FOLDER` for the report; the state for resuming goes in FOLDER.work")
	f.Var(positiveDuration(&o.Budget), "budget", "stop after this long")
	f.IntVar(&o.Runs, "runs", 10, "fresh runs that measure how often the small traffic stalls; 3 for a recorded hang")
	addChoice(cmd, &o.Cause, "cause", "the `CAUSE` to keep, such as slow-call, or any (default: what the full traffic shows)", append(slices.Clone(finding.Causes), reduce.AnyCause)...)
	f.BoolVar(&out.KeepNames, "keep-names", false, "leave host names and paths in the report")
	f.StringVar(&o.Compiler, "cc", "", "the `MPICC` that builds a recording's trials (default: the one beside the launcher)")
	quiet := f.BoolP("quiet", "q", false, "print no progress")
	trials := addTrialFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		switch {
		case *while == "":
			return errors.New("say which stall to keep, such as --while 'stalls.max>5ms' or --while hang")
		case o.Runs < 1:
			return errors.New("--runs must be 1 or more")
		}
		if o.While, err = gate.Parse(*while); err != nil {
			return fmt.Errorf("--while: %w", err)
		}
		step, err := trials.prepare(paths, out)
		if err != nil {
			return err
		}
		if !*quiet {
			o.Progress = experiment.ReduceProgress(cmd.ErrOrStderr())
		}
		ctx, stop := untilSignal(cmd)
		defer stop()
		r, err := reduce.Run(ctx, step, o)
		if err != nil {
			return err
		}
		return out.Conclude(cmd.OutOrStdout(), r)
	}
	return cmd
}
