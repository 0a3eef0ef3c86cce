package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/signal"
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
	shared                   *pflag.FlagSet // replay's own, passed on
	dir, program             string
	limit                    time.Duration
}

func newSweepCommand() *cobra.Command {
	f := sweepFlags{limit: 30 * time.Minute, shared: pflag.NewFlagSet("replay", pflag.ContinueOnError)}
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
	f.shared.String("step", "", "the step's `number`, if the log has several")
	f.shared.String("pace", "", "`asap` times the messages alone; causal predicts the whole step (default: asap for a log)")
	f.shared.String("repeat", "", "timed `passes` in each launch of a log (default 5)")
	f.shared.String("timeout", "", "call it a hang after this `time` without progress (default: replay's)")
	f.shared.String("threshold", "", "a message that loses more than this `time` counts as stalled (default: replay's)")
	flags := cmd.Flags()
	flags.AddFlagSet(f.shared)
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
	flags.Var((*positiveDuration)(&f.limit), "limit", "a launch that takes longer than this has failed")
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
	if err := f.makePlan(logs, fixed); err != nil {
		return err
	}
	if f.dir == "" {
		f.dir = filepath.Join("results", time.Now().Format("sweep-20060102-150405"))
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), replay.EndSignals()...)
	defer stop()
	in := inputIn(f.plan.Args)
	var instead string
	if isBench(logs) {
		if len(logs) > 1 {
			return errors.New("sweep takes one result of bench")
		}
		f.plan.Args = f.plan.Args[1:]
		if err := f.plan.StudyBench(logs[0]); err != nil {
			return err
		}
	} else if step, report, err := in.analyze(logs); err == nil { // If not, the first replay says why.
		f.plan.Study(step, report)
		if instead = prose.Instead(step, report); f.plan.Recorded != nil {
			warnOfPreload(cmd, f.plan.Recorded)
		}
	}
	if err := f.completePlan(); err != nil {
		return err
	}
	report, err := sweep.Run(ctx, f.plan, f.dir, sweep.Self(f.limit, in.stallOptions()), func(p sweep.Progress) { cmd.PrintErrln(experiment.SweepProgress(p)) })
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

func (f *sweepFlags) makePlan(logs, fixed []string) error {
	set := lenientFlags()
	output, gate := set.StringP("output", "o", "", ""), set.String("fail-if", "", "")
	launcher, library := set.String("launcher", "", ""), set.String("mpi-lib", "", "")
	_ = set.Parse(fixed)
	switch f.plan.FixedLibrary = *launcher+*library != ""; {
	case *output+*gate != "":
		return errors.New("a sweep stores and judges its own runs; put -o before the --, and leave out --fail-if")
	case len(logs) == 0:
		return errors.New("name the log or recording, as in 'mpistalls sweep my-run/ --step 14'")
	case slices.ContainsFunc(logs, replay.IsStream):
		return errors.New("a sweep reads its log many times; save standard input or a pipe to a file first")
	}
	f.plan.Args = slices.Clone(logs)
	f.shared.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			f.plan.Args = append(f.plan.Args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	f.plan.Args = append(f.plan.Args, fixed...)
	return nil
}

// completePlan adds what depends on the kind of input. The user's own flags come later, and so win.
func (f *sweepFlags) completePlan() error {
	defaults := []string{"--pace=asap", "--repeat=5"}
	if f.plan.Recorded != nil {
		if defaults = nil; f.shared.Changed("repeat") {
			return errors.New("each replay of a recording is one launch; give --rounds in place of --repeat")
		}
	}
	if f.plan.Metric = cmp.Or(f.plan.Metric, compare.Span.Name); f.plan.Benched != nil {
		defaults = nil
	}
	if f.program != "" {
		program, err := shellquote.Split(f.program)
		if err != nil || len(program) == 0 || f.plan.Recorded == nil {
			return errors.New("--program takes the command that was recorded, as in 'mpistalls sweep results/run --program \"./app input.yml\"'")
		}
		set := lenientFlags()
		for _, name := range []string{"launcher", "launcher-arg", "env"} {
			set.Func(name, "", func(value string) error { f.plan.Program = append(f.plan.Program, "--"+name+"="+value); return nil })
		}
		_ = set.Parse(f.plan.Args)
		f.plan.Program = slices.Concat(f.plan.Program, []string{"--"}, program)
	}
	f.plan.Args = append(defaults, f.plan.Args...)
	return f.plan.AddAxes(f.env, f.flags, f.launcherArgs)
}

// inputIn reads the flags about the log among replay's arguments. Replay itself refuses bad ones.
func inputIn(args []string) *input {
	in, set := addInputFlags(&cobra.Command{}).addThresholdFlag(), lenientFlags()
	set.AddFlagSet(in.cmd.Flags())
	_ = set.Parse(args)
	return in
}
