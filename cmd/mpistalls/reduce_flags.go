package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/experiment/child"
	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
	"github.com/mpistalls/mpistalls/internal/render/csource"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/traffic"
)

// Each trial that is meant to hang waits out a timeout, so it is short. A recording
// needs less than a log, because time spent computing does not count towards it.
const (
	logHangTimeout      = 2 * time.Second
	recordedHangTimeout = time.Second
	recordedHangRuns    = 3 // A deadlock is no matter of chance.
)

// trialFlags are replay's flags, on the reduce command.
type trialFlags struct {
	in      *input
	replay  *replay.Options
	forward []*pflag.Flag
}

func addTrialFlags(cmd *cobra.Command) *trialFlags {
	t := &trialFlags{in: addInputFlags(cmd).addThresholdFlag()}
	// The filters apply once, to the full log, and the gate is --while.
	withheld := []string{"subtype", "from", "to", "paired-only", "sync-limit", "fail-if", "junit", "json"}
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(f *pflag.Flag) { withheld = append(withheld, f.Name) })
	t.replay = addReplayFlags(cmd)
	newReplayCommand().Flags().VisitAll(func(f *pflag.Flag) {
		if slices.Contains(withheld, f.Name) {
			return
		}
		if cmd.Flags().Lookup(f.Name) == nil {
			cmd.Flags().AddFlag(f)
		}
		t.forward = append(t.forward, cmd.Flags().Lookup(f.Name))
	})
	cmd.Flags().Lookup("timeout").Usage += fmt.Sprintf("; when reducing a hang, %v for a log and %v for a recording", logHangTimeout, recordedHangTimeout)
	return t
}

// args repeats the flags that were given.
func (t *trialFlags) args() (args []string) {
	for _, f := range t.forward {
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, v := range values {
			if f.Changed {
				args = append(args, "--"+f.Name+"="+v)
			}
		}
	}
	return args
}

// prepare reads the traffic to reduce, and tells out how to run it.
func (t *trialFlags) prepare(paths []string, out *experiment.Reduction) (*traffic.Step, error) {
	r := t.replay
	src, number, err := t.in.openStep(paths)
	if err = cmp.Or(checkReplayFlags(t.in.cmd, r), err); err != nil {
		return nil, err
	}
	out.Threshold, out.C.Timeout = t.in.threshold, r.Timeout
	if src.Recorded() {
		step, part, err := t.in.analyzeStep(src, number)
		if err != nil {
			return nil, err
		}
		if out.From, out.To = traffic.Time(r.From), traffic.Time(r.To); t.in.stepGiven() {
			out.From, out.To = part.From+out.From, part.From+cmp.Or(out.To, part.Span)
		}
		return step, t.forRecording(step, out.Options)
	}
	if src.Logs == nil {
		return nil, fmt.Errorf("%s is a replay's result, not a log; give what it was replayed from", paths[0])
	}
	step, err := src.Schedule(number, r.Selection)
	if err != nil {
		return nil, err
	}
	if r.SyncLimit < 0 { // A small log has no parameter file beside it, so the limit is spelt out.
		r.SyncLimit = step.SyncLimit
	}
	out.Args = append(t.args(), fmt.Sprint("--sync-limit=", r.SyncLimit), fmt.Sprint("--threshold=", out.Threshold))
	if out.Hang() && !t.in.cmd.Flags().Changed("timeout") {
		out.Args, out.Patient = append(out.Args, fmt.Sprint("--timeout=", logHangTimeout)), []string{fmt.Sprint("--timeout=", r.Timeout)}
	}
	out.C = csource.Options{SyncLimit: r.SyncLimit, Speed: r.Speed, Poll: string(r.Engine.Poll), Cold: r.Warmup == 0, Warmup: r.Warmup, Repeat: r.Repeat, Timeout: r.Timeout}
	if r.Pace == inject.ASAP {
		out.C.Pace = string(r.Pace)
	}
	return step, nil
}

func (t *trialFlags) forRecording(step *traffic.Step, o *reduce.Options) error {
	flags, timeout := t.in.cmd.Flags(), t.replay.Timeout
	for _, f := range append(t.forward, flags.Lookup("subtype"), flags.Lookup("sync-limit")) {
		if f.Changed && !slices.Contains([]string{"launcher", "launcher-arg", "env", "timeout"}, f.Name) {
			return fmt.Errorf("--%s is for a log: a recording is reduced with its own calls; leave it out", f.Name)
		}
	}
	if o.Hang() && !flags.Changed("timeout") {
		timeout = recordedHangTimeout
	}
	if o.Hang() && !flags.Changed("runs") {
		o.Runs = recordedHangRuns
	}
	warnOfPreload(t.in.cmd, step.Setup())
	launcher := cmp.Or(flags.Lookup("launcher").Value.String(), child.Launcher(step.Setup()))
	o.Args = slices.Concat([]string{"--launcher=" + launcher, fmt.Sprint("--timeout=", timeout)}, child.Inherited(step.Setup()), t.args())
	o.Compiler = cmp.Or(o.Compiler, child.Compiler(launcher))
	return nil
}

func warnOfPreload(cmd *cobra.Command, recorded *traffic.Setup) {
	if tool := recorded.Environment["LD_PRELOAD"]; tool != "" && os.Getenv("LD_PRELOAD") == "" {
		cmd.PrintErrf("The recorded run preloaded %q. Its replays load that only if you give --env LD_PRELOAD=FILE.\n", tool)
	}
}
