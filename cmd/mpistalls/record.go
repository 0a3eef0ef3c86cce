package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/wrap"
)

const keeperCommand = "keep-recording"

func newRecordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record -o DIR -- PROGRAM [ARG...]",
		Short: "Run any MPI program, and record its calls",
		Long: `Record runs an unmodified, dynamically linked MPI program, and stores every MPI
call with its time and its line of source. It stores no payload.

Under mpirun or srun, record is one rank of the job. With -n it starts a launcher
itself. It exits as the program did, or with 3 if --timeout ended the job.

The folder can be analysed while the job runs, and after it has crashed or been killed.`,
		Example: `  mpirun -np 64 mpistalls record -o results/run -- ./app input.yml
  mpistalls record -n 2 -o results/run -- python3 solver.py
  srun mpistalls record --timeout 5m -o results/run -- ./app`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("give the program to run, as in '%s -n 2 -o results/run -- ./app'", cmd.CommandPath())
			}
			return nil
		},
	}
	o, f := wrap.Options{Keeper: []string{keeperCommand}}, cmd.Flags()
	f.SetInterspersed(false) // What follows the program's name is the program's.
	f.SortFlags = false
	f.StringVarP(&o.Dir, "output", "o", "", "the new `DIR` for the recording (default: a new one in results/)")
	f.Var(positiveDuration(&o.Timeout), "timeout", "after this long with every rank stuck, report the hang and end the job")
	f.Var(byteCount(&o.MaxSize), "max-size", "for each rank; past it the oldest calls go, and totals still cover the run (default 1GB)")
	f.Lookup("timeout").DefValue, o.MaxSize = "0", 1e9
	launcher := addLauncherFlags(cmd)
	f.Lookup("processes").Usage = "outside a launcher: how many ranks to start"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Command, o.Version, o.Stderr = args, version(), cmd.ErrOrStderr()
		return runRecord(cmd, launcher, o)
	}
	return cmd
}

func runRecord(cmd *cobra.Command, launcher *launcherFlags, o wrap.Options) error {
	const smallest, shortest = 10_000, 100 * time.Millisecond
	if o.MaxSize < smallest {
		return errors.New("--max-size must be at least 10kB")
	} else if o.Timeout != 0 && o.Timeout < shortest {
		return fmt.Errorf("--timeout must be at least %v", shortest)
	}
	place, launched := launch.Current()
	if o.Dir == "" {
		o.Dir = filepath.Join("results", "record-"+launch.JobID()[:8])
		if place.Rank == 0 {
			cmd.PrintErrf("mpistalls: recording to %s\n", o.Dir)
		}
	}
	if !launched && os.Getenv(launchedVariable) == "" && cmd.Flags().Changed("processes") {
		return launchRecord(cmd, launcher, o)
	} else if !launched && slices.ContainsFunc(launcherOptions, cmd.Flags().Changed) {
		return errors.New("give -n, the number of ranks for the launcher to start")
	}
	if err := launcher.adopt(cmd); err != nil {
		return err
	}
	outcome, err := wrap.Run(o)
	if err == nil {
		os.Exit(exitAs(outcome)) // An error would wait for rank 0 to speak.
	}
	// The mistake may be this host's alone. MPICH's launcher would then let the others wait in MPI_Init for ever.
	if launched && !launch.OneHost() && place.Local == 0 {
		const forRankZero, forOutput = 2 * time.Second, 100 * time.Millisecond
		time.Sleep(time.Duration(min(place.Rank, 1)) * forRankZero)
		code := explain(err, o.Stderr)
		time.Sleep(forOutput)
		launch.Abort(code)
		os.Exit(code)
	}
	return err
}

// shellSignal is what a shell adds to the number of a signal that ended a program.
const shellSignal = 128

func exitAs(o wrap.Outcome) int {
	switch {
	case o.Hung:
		launch.Abort(exitFailed)
		return exitFailed
	case o.Status.Signaled():
		wrap.Raise(o.Status.Signal())
		return shellSignal + int(o.Status.Signal())
	case o.Early && launch.EndsWithAnyRank():
		launch.Abort(o.Status.ExitStatus())
	}
	return o.Status.ExitStatus()
}

// launchRecord runs this same command line as an MPI job.
func launchRecord(cmd *cobra.Command, launcher *launcherFlags, o wrap.Options) error {
	job, err := launcher.job(cmd, o.Dir)
	if err == nil && job.Processes == 0 {
		err = errors.New("-n must be at least 1")
	}
	if err = errors.Join(err, record.CheckFree(o.Dir)); err != nil {
		return err
	}
	job.Plain, job.Banners, job.Stdin = true, true, cmd.InOrStdin()
	ctx, stop := untilSignal(cmd)
	defer stop()
	code, err := job.Run(ctx)
	switch {
	case record.Hung(o.Dir):
		code = exitFailed
	case ctx.Err() != nil && code <= 0:
		code, err = shellSignal+int(syscall.SIGINT), nil
	}
	if err != nil || code == exitOK {
		return err
	}
	return exitError{code: code}
}

// newKeeperCommand is the second process of each rank of record.
func newKeeperCommand() *cobra.Command {
	return &cobra.Command{Use: keeperCommand, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		stderr := cmd.ErrOrStderr()
		return wrap.Keep(cmd.InOrStdin(), cmd.OutOrStdout(), stderr, func(dir string) {
			analyze := newAnalyzeCommand()
			analyze.SetOut(stderr) // Standard output is the program's.
			analyze.SetErr(stderr)
			explain(analyze.RunE(analyze, []string{dir}), stderr)
		})
	}}
}
