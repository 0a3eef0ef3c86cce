package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/summary"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/internal/replay/inorder"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// A replayer is the part that replay and demo share.
type replayer struct {
	cmd       *cobra.Command
	options   *replay.Options
	in        *input
	gates     *gates
	launcher  *launcherFlags
	library   string
	quiet     bool
	without   []finding.Cause
	unordered bool
	// after, if set, runs once the summary has been printed.
	after func(dir string, s *traffic.Step, r *analysis.Report) error
}

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay RECORDING|LOG... [-o DIR]",
		Short: "Repeat a recording or a logged step over real MPI, under any set-up",
		Long: `Replay repeats a program's traffic over real MPI, and says what stalled and why.
Under mpirun or srun it is one rank of the job. Outside a launcher it starts one.

Of a RECORDING, each thread repeats its calls in order, with the program's gaps.
That predicts the run's time under this MPI, these settings and this placement.
With --pace log, pollers move only its messages: what if somebody always polled?

A LOG is a folder of SWIFT's mpiuse logs, some of those files, one concatenated
file, or - for standard input. Replay posts the sends and receives of one step.
SIGUSR1 then makes each rank list what it has pending.

If the replay hangs, is interrupted or dies, the folder keeps what was recorded.`,
		Example: `  mpistalls replay results/run --launcher mpich --repeat 3
  mpistalls replay results/run --without late-collective
  mpirun -np 2 mpistalls replay testdata/gravity-2 --step 14 -o results/try
  mpistalls replay testdata/gravity-32 --step 6 --fold -n 2
  mpistalls replay testdata/sedov-2 --step 16 --fail-if 'slow-call>5ms' --junit results/junit.xml`,
		Args: needPaths,
	}
	r := newReplayer(cmd)
	r.in, r.gates = addInputFlags(cmd).addThresholdFlag(), addGateFlags(cmd)
	addChoices(cmd, &r.without, "without", "recording: predict the run without these `CAUSES`", inorder.Removable)
	cmd.Flags().BoolVar(&r.unordered, inorder.UnorderedFlag, false, "recording: let each thread go at its own pace")
	cmd.RunE = func(_ *cobra.Command, paths []string) error { return r.run(paths) }
	return cmd
}

func newReplayer(cmd *cobra.Command) *replayer {
	r := &replayer{cmd: cmd}
	r.options, r.launcher = addReplayFlags(cmd), addLauncherFlags(cmd)
	f := cmd.Flags()
	f.StringVarP(&r.options.Dir, "output", "o", "", "the new `DIR` for the result (default: a new one in results/)")
	f.StringVar(&r.library, "mpi-lib", "", "the MPI library `FILE` to load (default: the launcher's own)")
	f.BoolVar(&r.quiet, "quiet", false, "print no progress, and no summary unless the replay fails")
	return r
}

func (r *replayer) run(paths []string) error {
	o := r.options
	if err := checkReplayFlags(r.cmd, o); err != nil {
		return err
	}
	if o.Dir == "" {
		o.Dir = result.NewName(r.cmd.Name())
	}
	if inOrder, err := r.inOrder(paths); err != nil {
		return err
	} else if inOrder {
		return r.runInOrder(paths)
	}
	if _, launched := launch.Current(); !launched {
		return r.launch(paths)
	}
	if err := r.launcher.adopt(r.cmd); err != nil {
		return err
	}
	o.Open = func() (*source.Source, int, error) { return r.openLog(paths) }
	o.Libraries, o.Version, o.Command = libraries(r.library), version(), launch.Shareable(os.Args)
	o.Pending, o.Report, o.Exit = r.cmd.ErrOrStderr(), r.reportFailure, func() { os.Exit(exitFailed) }
	if !r.quiet {
		o.Progress = r.cmd.ErrOrStderr()
	}
	outcome, err := replay.Run(*o)
	if place, _ := launch.Current(); err != nil && place.Rank > 0 && place.Local > 0 {
		return exitError{code: exitUsage} // MPI did not start, and the host's first rank says why.
	}
	if err != nil || !outcome.Leader { // The launcher passes on the leader's exit code.
		return err
	}
	return r.conclude(outcome)
}

func libraries(named string) []string {
	if named != "" {
		return []string{named}
	}
	return launch.Libraries()
}

func (r *replayer) conclude(o replay.Outcome) error {
	// The analysis holds every message of a pass, which one rank of a large job has not asked room for.
	const alwaysAnalysed = 1_000_000
	needed := o.Corrupt || r.after != nil || len(r.gates.Limits) > 0 || r.gates.JUnit != ""
	switch {
	case !needed && r.quiet:
		return nil
	case !needed && o.Messages > max(alwaysAnalysed, 2*o.Requests):
		fmt.Fprintf(r.cmd.OutOrStdout(), "Replayed %d messages. 'mpistalls analyze %s' explains them.\n", o.Messages, o.Dir)
		return nil
	}
	return r.summarise(o.Dir)
}

// summarise analyses a result and returns the command's error.
func (r *replayer) summarise(dir string) error {
	step, err := result.Open(dir)
	if err != nil {
		return err
	}
	report, err := prose.Analyze(step, r.in.stallOptions())
	if err != nil {
		return err
	}
	r.options.Dir = dir // Process 0 chose it.
	return r.present(dir, step, report, report.Failed())
}

// present prints the analysis of a launch and gates it. A replay that failed exits with 3.
func (r *replayer) present(dir string, step *traffic.Step, report *analysis.Report, failed bool) (err error) {
	if out := r.cmd.OutOrStdout(); !r.quiet || failed {
		err = summary.Write(out, step, report)
		fmt.Fprintf(out, "The result is in %s\n", r.options.Dir)
	}
	if r.after != nil {
		err = errors.Join(err, r.after(dir, step, report))
	}
	if err != nil {
		return err
	}
	if r.gates.Check(report); report.Failed() {
		return exitError{exitFailed, r.gates.Abandon(report)}
	}
	return r.gates.finish()
}

func (r *replayer) reportFailure(dir string, reason error) {
	explain(reason, r.cmd.ErrOrStderr())
	if dir != "" {
		explain(r.summarise(dir), r.cmd.ErrOrStderr())
	}
}
