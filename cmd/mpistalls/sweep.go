package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/experiment/sweep"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/replay"
)

type sweepFlags struct {
	tableFlags
	plan                     sweep.Plan
	env, flags, launcherArgs []string
	dir, program             string
	limit                    time.Duration
}

func newSweepCommand() *cobra.Command {
	f := sweepFlags{limit: 30 * time.Minute}
	cmd := &cobra.Command{
		Use:   "sweep LOG...|RECORDING [-- REPLAY FLAGS]",
		Short: "Try settings and MPI libraries on a recording or a log, and rank them",
		Long: `Sweep replays a recording or a logged step under many set-ups, and ranks them.
The baseline is your set-up as it is, on the first MPI. Sweep confirms the
leader in fresh runs, and ends with the lines for a job script or for SWIFT's
parameter file. A hang or a crash is a result like any other.

It tries every combination of the axes (--mpi, --env, --flag, --launcher-args).
With none, a recording gets the settings that suit its findings, on its own MPI.
A log gets every installed MPI, with the built-in grids.

Flags after -- go to every replay. Run sweep outside mpirun. To resume, run it
again with the same -o.

Given a result of bench, it repeats the row of --metric in place of a replay.`,
		Example: `  mpistalls sweep results/run --program "./app input.yml"
  mpistalls sweep my-run/ --step 14
  mpistalls sweep my-run/ --step 14 --mpi openmpi,mpich --flag sync-limit=0,65536
  mpistalls sweep my-run/ --step 14 --env UCX_RNDV_THRESH=8192,65536 -o results/ucx -- --launcher mpich
  mpistalls sweep my-run/ --step 14 --flag model=pool,steal,single`,
		RunE: f.run,
	}
	f.addFormats(cmd)
	flags := cmd.Flags()
	flags.String("step", "", "the step's `number`, if the log has several")
	flags.String("pace", "", "`asap` times the messages alone; causal predicts the whole step (default: asap for a log)")
	flags.String("repeat", "", "timed `passes` in each launch of a log (default 5)")
	flags.String("timeout", "", "call it a hang after this `time` without progress (default: replay's)")
	flags.String("threshold", "", "a message that loses more than this `time` counts as stalled (default: replay's)")
	flags.StringVarP(&f.dir, "output", "o", "", "`folder` for the results (default: a new one under results/)")
	flags.StringSliceVar(&f.plan.Libraries, "mpi", nil, "`MPIs` to try: openmpi, mpich, or the path of a launcher or library")
	flags.StringArrayVar(&f.env, "env", nil, "try an environment variable: `NAME=A,B`")
	flags.StringArrayVar(&f.flags, "flag", nil, "try a flag of replay: `NAME=A,B`")
	flags.StringArrayVar(&f.launcherArgs, "launcher-args", nil, "try these `arguments` of the launcher; repeat for others")
	addChoices(cmd, &f.plan.Grids, "grid", "try built-in `grids`: "+strings.Join(sweep.Grids, ", "), sweep.Grids)
	flags.StringVar(&f.plan.Metric, "metric", "", "rank by this `metric`, the span unless given: "+metricHelp)
	completeFrom(cmd, "metric", compare.MetricNames())
	flags.IntVar(&f.plan.Rounds, "rounds", 3, "launches of each set-up")
	flags.IntVar(&f.plan.Confirm, "confirm", 6, "fresh launches of the leader, and of the baseline")
	flags.StringVar(&f.program, "program", "", "confirm the leader on the real program: the `command` that was recorded")
	flags.Var(positiveDuration(&f.limit), "limit", "a launch that takes longer than this has failed")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if _, unknown := errors.AsType[*pflag.NotExistError](err); !unknown {
			return cmd.Root().FlagErrorFunc()(cmd, err)
		}
		return fmt.Errorf("%w; vary a flag of replay with --flag NAME=A,B, or fix it after --; see 'mpistalls sweep --help'", err)
	})
	return cmd
}

func (f *sweepFlags) run(cmd *cobra.Command, args []string) error {
	logs, fixed := args, []string(nil)
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		logs, fixed = args[:dash], args[dash:]
	}
	f.plan.Args = slices.Concat(logs, forward(cmd, "pace", "repeat", "step", "threshold", "timeout"), fixed)
	r := replayerOf(f.plan.Args)
	switch {
	case slices.ContainsFunc([]string{"output", "fail-if"}, r.cmd.Flags().Changed):
		return errors.New("a sweep stores and judges its own runs; put -o before the --, and leave out --fail-if")
	case len(logs) == 0:
		return errors.New("name the log or recording, as in 'mpistalls sweep my-run/ --step 14'")
	case slices.ContainsFunc(logs, replay.IsStream):
		return errors.New("a sweep reads its log many times; save standard input or a pipe to a file first")
	case isBench(logs) && len(logs) > 1:
		return errors.New("sweep takes one result of bench")
	}
	ctx, stop := untilSignal(cmd)
	defer stop()
	f.plan.FixedLibrary = r.launcher.name+r.library != ""
	instead, err := f.study(cmd, r.in, logs)
	if err = cmp.Or(err, f.addProgram(), f.plan.AddAxes(f.env, f.flags, f.launcherArgs)); err != nil {
		return err
	}
	f.dir = cmp.Or(f.dir, filepath.Join("results", time.Now().Format("sweep-20060102-150405")))
	report, err := sweep.Run(ctx, f.plan, f.dir, sweep.Self(f.limit, r.in.stallOptions()), func(p sweep.Progress) { cmd.PrintErrln(experiment.SweepProgress(p)) })
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted; to resume, repeat the command with -o %s", shellquote.Join(f.dir))
	}
	if err != nil {
		return err
	}
	cmd.PrintErrln()
	if err := f.print(cmd, experiment.NewSweep(report, instead)); err != nil || !report.AllFailed {
		return err
	}
	return exitError{code: exitFailed}
}

// study fits the plan to its input. instead is what matters to that, in case no setting does.
func (f *sweepFlags) study(cmd *cobra.Command, in *input, logs []string) (instead string, err error) {
	if isBench(logs) {
		return "", f.plan.StudyBench()
	}
	if src, number, err := in.openStep(logs); err == nil { // If not, the first replay says why.
		if step, report, err := in.analyzeStep(src, number); err == nil {
			f.plan.Study(step, report)
			instead = prose.Instead(step, report)
		}
	}
	if f.plan.Recorded == nil {
		f.plan.Args = append([]string{"--pace=asap", "--repeat=5"}, f.plan.Args...) // The user's own come later, and so win.
		return instead, nil
	}
	warnOfPreload(cmd, f.plan.Recorded)
	return instead, refuse(cmd, "each replay of a recording is one launch; give --rounds in place of --%s", "repeat")
}

func (f *sweepFlags) addProgram() error {
	if f.program == "" {
		return nil
	}
	program, err := shellquote.Split(f.program)
	if err != nil || len(program) == 0 || f.plan.Recorded == nil {
		return errors.New("--program takes the command that was recorded, as in 'mpistalls sweep results/run --program \"./app input.yml\"'")
	}
	f.plan.Program = slices.Concat(forward(replayerOf(f.plan.Args).cmd, launcherOptions...), []string{"--"}, program)
	return nil
}

// replayerOf reads replay's arguments. Replay itself refuses bad ones.
func replayerOf(args []string) *replayer {
	r, set := newReplayer(&cobra.Command{}), lenientFlags()
	r.in, r.gates = addInputFlags(r.cmd).addThresholdFlag(), addGateFlags(r.cmd)
	set.AddFlagSet(r.cmd.Flags())
	_ = set.Parse(args)
	return r
}
