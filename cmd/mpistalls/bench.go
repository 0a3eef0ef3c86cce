package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/experiment/bench/suite"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/render/machine"
	"github.com/mpistalls/mpistalls/internal/result"
)

// aloneCommand is what the test of threads starts.
const aloneCommand = "bench-alone"

type bencher struct {
	tableFlags
	cmd            *cobra.Command
	options        suite.Options
	gates          *gates
	launcher       *launcherFlags
	library, level string
	quiet          bool
}

func newBenchCommand() *cobra.Command {
	b := &bencher{level: bench.Single, options: suite.Options{Time: suite.DefaultTime, Timeout: time.Minute, Alone: []string{aloneCommand}}}
	b.cmd = &cobra.Command{
		Use:   "bench [TEST...] [-o DIR]",
		Short: "Measure latency, bandwidth, collectives and what makes MPI stall",
		Long: `Bench measures this machine's MPI, says what a user of it should know, and stores
the result for analyze, plot, report, compare and sweep. Under mpirun or srun it is
one rank of the job. Outside a launcher it starts one itself.

It runs every test, or the tests and groups that you name:

  latency, bandwidth, message-rate
  collectives   ` + strings.Join(bench.Groups["collectives"], ", ") + `
  stalls        ` + strings.Replace(strings.Join(bench.Groups["stalls"], ", "), " first", "\n                first", 1) + `
  pairs         ` + strings.Join(bench.Groups["pairs"], ", ") + `, between all hosts

A --fail-if limit is a finding, such as slow-host, or compares TEST.FIGURE or
TEST.ROW.FIGURE with a value, as in 'allreduce.64KiB.p99>1ms'.`,
		Example: `  mpirun -np 64 mpistalls bench -o results/machine
  mpistalls bench latency allreduce --sizes 8,64KiB --json
  srun -N 16 --ntasks-per-node 1 mpistalls bench pairs --fail-if 'slow-host || slow-link'`,
		ValidArgs: slices.Concat(bench.Names, slices.Sorted(maps.Keys(bench.Groups))),
		RunE:      b.run,
	}
	f, o := b.cmd.Flags(), &b.options
	f.SortFlags = false
	f.StringVarP(&o.Dir, "output", "o", "", "the new `DIR` for the result (default: a new one in results/)")
	addChoices(b.cmd, &o.Tests, "tests", "the `TESTS` to run, like the arguments", b.cmd.ValidArgs)
	f.Func("sizes", "the message `SIZES` of latency, bandwidth, message-rate and the collectives, such as 8,64KiB", b.addSizes)
	f.Var(positiveDuration(&o.Time), "time", "about how long to measure each row; rare stalls need longer")
	addChoice(b.cmd, &b.level, "thread-level", "what to ask MPI_Init_thread for", bench.Single, bench.Multiple)
	f.Var(positiveDuration(&o.Timeout), "timeout", "give up after this long without progress")
	b.addFormats(b.cmd)
	f.BoolVar(&b.quiet, "quiet", false, "print nothing unless the job fails")
	b.gates, b.launcher = addGateFlags(b.cmd).allowBench(true), addLauncherFlags(b.cmd)
	f.Lookup("processes").Usage = "outside a launcher: how many to start (default: 2)"
	f.StringVar(&b.library, "mpi-lib", "", "the MPI library `FILE` to load (default: the launcher's own)")
	return b.cmd
}

func newAloneCommand() *cobra.Command {
	return &cobra.Command{Use: aloneCommand, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		return suite.Alone(cmd.InOrStdin(), cmd.OutOrStdout())
	}}
}

func (b *bencher) run(cmd *cobra.Command, names []string) error {
	o := &b.options
	for _, name := range names {
		if err := cmd.Flags().Lookup("tests").Value.Set(name); err != nil {
			return fmt.Errorf("there is no test %q; %w", name, err)
		}
	}
	o.Tests, o.Dir = bench.Choose(o.Tests), cmp.Or(o.Dir, result.NewName(cmd.Name()))
	if _, launched := launch.Current(); !launched {
		return b.launch()
	}
	if err := b.launcher.adopt(cmd); err != nil {
		return err
	}
	o.Libraries, o.Version, o.Command = libraries(b.library), version(), launch.Shareable(os.Args)
	o.Multiple, o.Failed = b.level == bench.Multiple, b.failed
	r, err := suite.Run(*o)
	if err != nil || r == nil {
		return err
	}
	return b.conclude(machine.NewReport(r))
}

// failed ends a rank whose job cannot go on.
func (b *bencher) failed(saved *bench.Result, f bench.Failure) {
	b.cmd.PrintErrln("mpistalls:", machine.Failure(f))
	if saved != nil {
		b.cmd.PrintErrln("The tests before it are in", b.options.Dir)
	}
	launch.Abort(exitFailed)
	os.Exit(exitFailed)
}

func (b *bencher) conclude(r *machine.Report) (err error) {
	if !b.quiet {
		err = b.print(b.cmd, r)
	}
	if !b.quiet && !b.json && !b.markdown {
		fmt.Fprintf(b.cmd.OutOrStdout(), "\nThe result is in %s. For every size, run 'mpistalls report' on it.\n", b.options.Dir)
	}
	return cmp.Or(err, b.gates.checkBench(r))
}

// launch runs this same command line as an MPI job.
func (b *bencher) launch() error {
	dir := b.options.Dir
	job, err := b.launcher.job(b.cmd, dir)
	if err = errors.Join(err, result.CheckFree(dir)); err != nil {
		return err
	}
	if job.Processes = cmp.Or(job.Processes, 2); job.Processes < 2 {
		return errors.New("bench needs 2 ranks or more; give -n 2")
	}
	job.Pinned = true
	ctx, stop := untilSignal(b.cmd)
	defer stop()
	switch code, err := job.Run(ctx); {
	case err != nil:
		return err
	case code == exitOK, code == exitUsage, code == exitFailed, code == exitLimit && bench.Is(dir):
		return exitError{code: code} // Rank 0 has spoken.
	case code == exitLimit: // A launcher that cannot start the job gives this too.
		return errors.New("the launcher ended with status 1 and left no result on this host; see its message above")
	default:
		return exitError{exitFailed, fmt.Errorf("the launcher ended with status %d; see its message above", code)}
	}
}

// addSizes keeps them in rising order.
func (b *bencher) addSizes(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		var size int64
		if err := byteCount(&size).Set(strings.TrimSpace(text)); err != nil || size > suite.MaxSize {
			return errors.New("give sizes of up to 1GiB with commas between them, such as 8,64KiB")
		}
		b.options.Sizes = slices.Compact(slices.Sorted(slices.Values(append(b.options.Sizes, size))))
	}
	return nil
}
