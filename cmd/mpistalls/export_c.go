package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mpistalls/mpistalls/internal/render/csource"
	"github.com/mpistalls/mpistalls/internal/render/export"
	"github.com/mpistalls/mpistalls/internal/source"
)

// programFlags are the flags of replay that the C program understands.
type programFlags struct {
	csource.Options
	set *pflag.FlagSet
}

func addProgramFlags(cmd *cobra.Command) *programFlags {
	p := &programFlags{set: pflag.NewFlagSet("c", pflag.ContinueOnError)}
	p.Timeout, p.SyncLimit = 30*time.Second, -1
	p.set.StringVar(&p.Pace, "pace", "log", "c: post at the logged times (log) or at once (asap)")
	p.set.Float64Var(&p.Speed, "speed", 1, "c: run the log's clock this many times as fast")
	p.set.Var((*byteCount)(&p.SyncLimit), "sync-limit", "c: sends up to this size use Issend (default: the run's own limit, else 4096)")
	p.set.StringVar(&p.Poll, "poll", "test", "c: poll with test or testsome")
	p.set.StringVar(&p.Threads, "threads", "auto", "c: auto, own or shared")
	p.set.IntVar(&p.Warmup, "warmup", 1, "c: untimed passes")
	p.set.IntVar(&p.Repeat, "repeat", 1, "c: timed passes")
	p.set.Var((*positiveDuration)(&p.Timeout), "timeout", "c: give up after this long without progress")
	cmd.Flags().AddFlagSet(p.set)
	completeFrom(cmd, "pace", []string{"log", "asap"})
	completeFrom(cmd, "poll", []string{"test", "testsome"})
	completeFrom(cmd, "threads", []string{"auto", "own", "shared"})
	return p
}

// given returns the name of one flag that the user set, besides those allowed, or "".
func (p *programFlags) given(allowed ...string) (name string) {
	p.set.VisitAll(func(f *pflag.Flag) {
		if f.Changed && !slices.Contains(allowed, f.Name) {
			name = f.Name
		}
	})
	return name
}

// inherit takes the value of each flag that the user left out from settings.
func (p *programFlags) inherit(settings map[string]string) (err error) {
	p.set.VisitAll(func(f *pflag.Flag) {
		if value := settings[f.Name]; value != "" && !f.Changed && f.Value.Set(value) != nil {
			err = fmt.Errorf("the result's --%s %q is not understood; give --%[1]s", f.Name, value)
		}
	})
	return err
}

func (e *exporter) writeProgram(in *export.Input, w io.Writer) error {
	if in.Recorded() {
		return e.writeCalls(in, w)
	}
	step, err := in.Schedule(in.Number, source.Selection{})
	if err == nil {
		err = e.program.inherit(in.Flags())
	}
	if err != nil {
		return err
	}
	if e.program.SyncLimit < 0 {
		e.program.SyncLimit = step.SyncLimit
	}
	o := e.program.Options
	if o.Repeat < 1 || o.Speed <= 0 {
		return errors.New("give --repeat and --speed above 0")
	}
	o.Cold, o.Threshold = o.Warmup == 0, e.threshold
	return csource.Write(w, step, o)
}

func (e *exporter) writeCalls(in *export.Input, w io.Writer) error {
	flag := e.program.given("timeout")
	if e.stepGiven() {
		flag = "step"
	}
	if flag != "" {
		return fmt.Errorf("a recording's program has all of its calls, as they were; leave out --%s, or cut it with 'mpistalls reduce'", flag)
	}
	step, err := in.Load(in.Number)
	if err != nil {
		return err
	}
	check := csource.CheckHang
	if e.cmd.Flags().Changed("threshold") { // Any whole run spends more than the default in MPI.
		check = csource.CheckStall
	}
	return csource.WriteShort(w, step, csource.Options{Threshold: e.threshold, Timeout: e.program.Timeout}, check)
}
