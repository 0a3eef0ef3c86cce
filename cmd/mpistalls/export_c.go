package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/internal/render/csource"
	"github.com/mpistalls/mpistalls/internal/render/export"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// programFlags are the flags of replay that the C program understands. A recording's has only the first.
var programFlags = []string{"timeout", "pace", "speed", "sync-limit", "poll", "threads", "warmup", "repeat"}

func addProgramFlags(cmd *cobra.Command) *replay.Options {
	all := &cobra.Command{}
	o := addReplayFlags(all)
	own := map[string]string{"pace": "post at the logged times (log) or at once (asap), by this `PACE`", "threads": "a thread for each role, or one for all", "warmup": "untimed passes"}
	for _, name := range programFlags {
		f := all.Flags().Lookup(name)
		f.Usage = "c: " + cmp.Or(own[name], f.Usage)
		cmd.Flags().AddFlag(f)
	}
	return o
}

func programOptions(o *replay.Options, step *traffic.Step) csource.Options {
	if o.SyncLimit < 0 {
		o.SyncLimit = step.SyncLimit
	}
	return csource.Options{SyncLimit: o.SyncLimit, Pace: string(o.Pace), Speed: o.Speed, Poll: string(o.Engine.Poll), Threads: string(o.Threads),
		Cold: o.Warmup == 0, Warmup: o.Warmup, Repeat: o.Repeat, Timeout: o.Timeout}
}

func (e *exporter) writeProgram(in *export.Input, w io.Writer) error {
	if in.Recorded() {
		return e.writeCalls(in, w)
	}
	step, err := in.Schedule(in.Number, source.Selection{})
	if err != nil {
		return err
	}
	for _, name := range programFlags { // A result gives those that the user left out.
		if f, value := e.cmd.Flags().Lookup(name), in.Setup().Flags[name]; value != "" && !f.Changed && f.Value.Set(value) != nil {
			return fmt.Errorf("the result's --%s %q is not understood; give --%[1]s", name, value)
		}
	}
	o := programOptions(e.program, step)
	if o.Repeat < 1 || o.Speed <= 0 {
		return errors.New("give --repeat and --speed above 0")
	}
	o.Threshold = e.threshold
	return csource.Write(w, step, o)
}

func (e *exporter) writeCalls(in *export.Input, w io.Writer) error {
	step, err := in.Load(in.Number)
	const whole = "a recording's program has all of its calls, as they were; leave out --%s, or cut it with 'mpistalls reduce'"
	if err = cmp.Or(refuse(e.cmd, whole, "step"), refuse(e.cmd, whole, programFlags[1:]...), err); err != nil {
		return err
	}
	check := csource.CheckHang
	if e.cmd.Flags().Changed("threshold") { // Any whole run spends more than the default in MPI.
		check = csource.CheckStall
	}
	return csource.WriteShort(w, step, csource.Options{Threshold: e.threshold, Timeout: e.program.Timeout}, check)
}
