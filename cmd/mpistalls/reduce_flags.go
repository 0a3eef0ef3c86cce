package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/experiment/child"
	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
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
	forward []string
}

func addTrialFlags(cmd *cobra.Command) *trialFlags {
	t := &trialFlags{in: addInputFlags(cmd).addThresholdFlag()}
	// The filters apply once, to the full log, and the gate is --while.
	withheld := []string{"subtype", "from", "to", "paired-only", "sync-limit", "fail-if", "junit", "without"}
	cmd.Flags().SortFlags = false
	withheld = append(withheld, besides(cmd)...)
	t.replay = addReplayFlags(cmd)
	all := newReplayCommand()
	t.forward = besides(all, withheld...)
	for _, name := range t.forward {
		if cmd.Flags().Lookup(name) == nil {
			cmd.Flags().AddFlag(all.Flags().Lookup(name))
		}
	}
	cmd.Flags().Lookup("timeout").Usage += fmt.Sprintf("; when reducing a hang, %v for a log and %v for a recording", logHangTimeout, recordedHangTimeout)
	return t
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
		if out.From, out.To = traffic.Time(r.From), traffic.Time(r.To); t.in.chosen() != nil {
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
	out.Args = append(forward(t.in.cmd, t.forward...), fmt.Sprint("--sync-limit=", r.SyncLimit), fmt.Sprint("--threshold=", out.Threshold))
	if out.Hang() && !t.in.cmd.Flags().Changed("timeout") {
		out.Args, out.Patient = append(out.Args, fmt.Sprint("--timeout=", logHangTimeout)), []string{fmt.Sprint("--timeout=", r.Timeout)}
	}
	if out.C = programOptions(r); r.Pace == inject.Causal { // The program has no such pace.
		out.C.Pace = string(inject.Log)
	}
	return step, nil
}

func (t *trialFlags) forRecording(step *traffic.Step, o *reduce.Options) error {
	flags, timeout := t.in.cmd.Flags(), t.replay.Timeout
	own := append(launcherOptions, "timeout")
	ofLog := slices.DeleteFunc(append(slices.Clone(t.forward), "subtype", "sync-limit"), func(name string) bool { return slices.Contains(own, name) })
	if err := refuse(t.in.cmd, "--%s is for a log: a recording is reduced with its own calls; leave it out", ofLog...); err != nil {
		return err
	}
	if o.Hang() && !flags.Changed("timeout") {
		timeout = recordedHangTimeout
	}
	if o.Hang() && !flags.Changed("runs") {
		o.Runs = recordedHangRuns
	}
	warnOfPreload(t.in.cmd, step.Setup())
	launcher := flags.Lookup("launcher").Value.String()
	o.Args = slices.Concat(child.SameSetup(step.Setup(), launcher != ""), forward(t.in.cmd, launcherOptions...), []string{fmt.Sprint("--timeout=", timeout)})
	o.Compiler = cmp.Or(o.Compiler, child.Compiler(cmp.Or(launcher, child.Launcher(step.Setup()))))
	return nil
}

func warnOfPreload(cmd *cobra.Command, recorded *traffic.Setup) {
	if tool := recorded.Environment["LD_PRELOAD"]; tool != "" && os.Getenv("LD_PRELOAD") == "" {
		cmd.PrintErrf("The recorded run preloaded %q. Its replays load that only if you give --env LD_PRELOAD=FILE.\n", tool)
	}
}
