package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/internal/result"
)

// launchedVariable is set in the ranks of a replay that starts its own launcher.
const launchedVariable = "MPISTALLS_LAUNCHED"

// launcherFlags say how a replay starts its own launcher.
type launcherFlags struct {
	name      string
	args, env []string
	processes int
}

// launcherOptions are the flags that go with any launch of the same program.
var launcherOptions = []string{"launcher", "launcher-arg", "env"}

func addLauncherFlags(cmd *cobra.Command) *launcherFlags {
	l, f := &launcherFlags{}, cmd.Flags()
	f.StringVar(&l.name, "launcher", "", "outside a launcher: openmpi, mpich, or the `PATH` of an mpirun (default: mpirun)")
	f.StringArrayVar(&l.args, "launcher-arg", nil, "outside a launcher: an `ARG` for it (repeatable)")
	f.StringArrayVar(&l.env, "env", nil, "outside a launcher: set `NAME=VALUE` in the ranks (repeatable)")
	f.IntVarP(&l.processes, "processes", "n", 0, "outside a launcher: how many to start (default: the log's ranks; with --fold, the cores)")
	return l
}

// adopt is what a rank does with these flags.
func (*launcherFlags) adopt(cmd *cobra.Command) error {
	const inside = "--%s is for a command that starts its own launcher; give it to the launcher, or run mpistalls without one"
	if err := refuse(cmd, inside, append(launcherOptions, "processes")...); err != nil && os.Getenv(launchedVariable) == "" {
		return err
	}
	if place, _ := launch.Current(); place.Rank == 0 && os.Getenv(replay.StdinVariable) != "" {
		file, err := os.Open(os.Getenv(replay.StdinVariable))
		cmd.SetIn(file)
		return err
	}
	return nil
}

// launch runs this same command line as an MPI job.
func (r *replayer) launch(paths []string) error {
	job, err := r.launcher.job(r.cmd, r.options.Dir)
	if err = errors.Join(err, result.CheckFree(r.options.Dir)); err != nil {
		return err
	}
	streams := replay.Streams{Paths: paths}
	defer streams.Remove()
	if r.cmd.InOrStdin() == os.Stdin { // The demo's log is in every rank.
		if err := streams.Copy(&job); err != nil {
			return err
		} else if streams.Stdin != nil {
			r.cmd.SetIn(streams.Stdin)
		}
	}
	if job.Processes == 0 {
		if job.Processes, err = r.processes(streams.Paths); err != nil {
			return err
		}
	}
	job.Threads = r.options.Engine.Roles()
	ctx, stop := untilSignal(r.cmd)
	defer stop()
	return r.exit(job.Run(ctx))
}

func untilSignal(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), replay.EndSignals()...)
}

// job is this same command line as an MPI job, whose ranks agree on dir.
func (l *launcherFlags) job(cmd *cobra.Command, dir string) (launch.Job, error) {
	for _, entry := range l.env {
		if name, _, found := strings.Cut(entry, "="); !found || name == "" || name[0] == '-' {
			return launch.Job{}, fmt.Errorf("--env takes NAME=VALUE, not %q", entry)
		}
	}
	if l.processes < 0 {
		return launch.Job{}, errors.New("-n must be at least 1")
	}
	args := slices.Clone(os.Args[1:])
	if !cmd.Flags().Changed("output") {
		args = slices.Insert(args, slices.Index(args, cmd.Name())+1, "-o", dir)
	}
	launcher, err := launch.Find(l.name)
	return launch.Job{Launcher: launcher, LauncherArgs: l.args, Processes: l.processes, Args: args,
		Env: append(l.env, launchedVariable+"=1"), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}, err
}

// processes is how many the log needs.
func (r *replayer) processes(paths []string) (int, error) {
	src, number, err := r.openLog(paths)
	if err != nil {
		return 0, err
	}
	step, err := src.Scatter(number, r.options.Selection, func(_, _ int32, _ []byte) {})
	if err != nil {
		return 0, err
	}
	return r.options.Processes(number, step.Ranks(), len(r.launcher.args) > 0)
}

// exit turns the launcher's exit into this command's. Launchers have codes of
// their own, for a rank that died and for their own mistakes.
func (r *replayer) exit(code int, err error) error {
	dir := r.options.Dir
	switch {
	case !result.Is(dir) && (err != nil || code != exitOK && code != exitUsage && code != exitFailed):
		return errors.Join(err, fmt.Errorf("the launcher ended with status %d and left no result on this host; see its message above", code))
	case !result.Is(dir): // Rank 0 has spoken, and may have the result on a host of its own.
		return exitError{code: code}
	case result.Reported(dir):
		return exitError{code: exitFailed}
	case !result.Finished(dir):
		return exitError{exitFailed, errors.Unwrap(r.summarise(dir))}
	case code > exitFailed || code < 0:
		return exitError{exitFailed, fmt.Errorf("the launcher ended with status %d, though the result in %s is whole", code, dir)}
	}
	return exitError{code: code}
}
