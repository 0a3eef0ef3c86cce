package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
	"github.com/mpistalls/mpistalls/internal/words"
)

func newReduceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reduce LOG... --while EXPR",
		Short: "Shrink a log to the least that still stalls",
		Long: `Reduce replays ever smaller parts of a step, and keeps those that still show
the stall with the same cause. It leaves a folder to attach to a bug report: the
small log, a C program that needs only mpicc, a plot and a summary.

The folder always holds the best log so far. After Ctrl-C, or when the budget has
run out, the same command resumes. Every flag of replay applies to each trial.
Run it outside mpirun and srun: it starts the launcher itself.`,
		Example: `  mpistalls reduce my-run/ --step 14 --while 'stalls.max>20ms' -o results/bug
  mpistalls reduce my-run/ --step 14 --while hang --launcher mpich --env UCX_TLS=tcp`,
		Args: needPaths,
	}
	o, f := reduce.Options{Budget: 10 * time.Minute}, cmd.Flags()
	while := f.String("while", "", "keep cuts for which `EXPR` holds: a limit as for --fail-if, or a cause such as hang")
	f.StringVarP(&o.Dir, "output", "o", "results/reduced", "the `FOLDER` for the report; the state for resuming goes in FOLDER.work")
	f.Var((*positiveDuration)(&o.Budget), "budget", "stop after this long")
	f.IntVar(&o.Runs, "runs", 10, "fresh runs that measure how often the small log stalls")
	addChoice(cmd, &o.Cause, "cause", "the `CAUSE` to keep, such as slow-call, or any (default: what the full log shows)", append(slices.Clone(finding.Causes), reduce.AnyCause)...)
	f.BoolVar(&o.KeepNames, "keep-names", false, "leave host names and paths in the report")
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
		step, pairs, err := trials.prepare(paths, &o)
		if err != nil {
			return err
		}
		if !*quiet {
			o.Progress = reduceProgress(cmd.ErrOrStderr())
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		r, err := reduce.Run(ctx, step, pairs, o)
		if err != nil {
			return err
		}
		return tellReduced(cmd.OutOrStdout(), r, o.Dir)
	}
	return cmd
}

// reduceProgress prints a line for each cut, and one now and then between cuts.
// Lines, unlike a bar, also suit a batch job's output file.
func reduceProgress(w io.Writer) func(reduce.Progress) {
	began := time.Now()
	var last time.Time
	var cause finding.Cause
	return func(p reduce.Progress) {
		if p.Cause != cause {
			cause = p.Cause
			fmt.Fprintf(w, "Keeping the cause %s; --cause picks another.\n", cause)
		}
		if p.News == "" && time.Since(last) < 10*time.Second {
			return
		}
		if p.News == "" {
			p.News = "replaying"
		}
		last = time.Now()
		fmt.Fprintf(w, "%6s  trial %-4d %-18s %s\n", time.Since(began).Round(time.Second), p.Trials, p.News, p.Best)
	}
}

func tellReduced(w io.Writer, r *reduce.Result, dir string) error {
	fmt.Fprintf(w, "Reduced %s to %s in %s", r.Full, r.Small, words.Count(r.Trials, "trial"))
	if r.Resumed > 0 {
		fmt.Fprintf(w, " (%d from the last attempt)", r.Resumed)
	}
	if fmt.Fprintf(w, ".\nThe full log stalled in %s", r.FullRate); r.Cause != "" {
		fmt.Fprintf(w, ", with the cause %s", r.Cause)
	}
	if r.SmallRate.Runs > 0 {
		fmt.Fprintf(w, ".\nThe small log reproduces it in %d of %s", r.SmallRate.Hits, words.Count(r.SmallRate.Runs, "fresh run"))
	}
	fmt.Fprintf(w, ".\nThe report is in %s; start with its %s.\n", dir, reduce.SummaryFile)
	switch {
	case errors.Is(r.Stopped, reduce.ErrBudget):
		fmt.Fprintln(w, "The time budget ran out; run the same command to go on.")
	case r.Stopped != nil:
		return errors.New("interrupted; run the same command to go on")
	case r.SmallRate.Hits == 0:
		return errors.New("the small log no longer stalls; try again in a new folder, with a limit further above the machine's noise or a higher --repeat")
	}
	return nil
}
