package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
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
	withheld := []string{"subtype", "from", "to", "paired-only", "sync-limit", "fail-if", "junit", "without", "unordered"}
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
	cmd.Flags().Lookup("timeout").Usage += fmt.Sprintf("; when reducing a hang, %v for a log and %v for a recording", reduce.LogHangTimeout, reduce.RecordedHangTimeout)
	return t
}

// prepare reads the traffic to reduce, and tells out how to run it.
func (t *trialFlags) prepare(paths []string, out *experiment.Reduction) (*traffic.Step, error) {
	flags, read := t.in.cmd.Flags(), t.readLog
	src, number, err := t.in.openStep(paths)
	if err = cmp.Or(checkReplayFlags(t.in.cmd, t.replay), err); err != nil {
		return nil, err
	} else if src.Recorded() {
		read = t.readRecording
	} else if src.Logs == nil {
		return nil, fmt.Errorf("%s is a replay's result, not a log; give what it was replayed from", paths[0])
	}
	step, err := read(src, number, out)
	if err == nil {
		out.Threshold = t.in.threshold
		out.Fit(step, t.replay.Timeout, reduce.Given{Timeout: flags.Changed("timeout"), Runs: flags.Changed("runs"), Launcher: flags.Lookup("launcher").Value.String()})
	}
	return step, err
}

func (t *trialFlags) readLog(src *source.Source, number int, out *experiment.Reduction) (*traffic.Step, error) {
	step, err := src.Schedule(number, t.replay.Selection)
	if err != nil {
		return nil, err
	}
	if out.Args, out.C = forward(t.in.cmd, t.forward...), programOptions(t.replay, step); t.replay.Pace == inject.Causal {
		out.C.Pace = string(inject.Log) // The program has no causal pace.
	}
	step.SyncLimit = out.C.SyncLimit
	return step, nil
}

func (t *trialFlags) readRecording(src *source.Source, number int, out *experiment.Reduction) (*traffic.Step, error) {
	own := append([]string{"timeout"}, launcherOptions...)
	ofLog := slices.DeleteFunc(append(slices.Clone(t.forward), "subtype", "sync-limit"), func(name string) bool { return slices.Contains(own, name) })
	step, part, err := t.in.analyzeStep(src, number)
	if err = cmp.Or(err, refuse(t.in.cmd, "--%s is for a log: a recording is reduced with its own calls; leave it out", ofLog...)); err != nil {
		return nil, err
	}
	if out.From, out.To = traffic.Time(t.replay.From), traffic.Time(t.replay.To); t.in.chosen() != nil {
		out.From, out.To = part.From+out.From, part.From+cmp.Or(out.To, part.Span)
	}
	out.Args, out.C.Timeout = forward(t.in.cmd, launcherOptions...), t.replay.Timeout
	warnOfPreload(t.in.cmd, step.Setup())
	return step, nil
}

func warnOfPreload(cmd *cobra.Command, recorded *traffic.Setup) {
	if tool := recorded.Environment["LD_PRELOAD"]; tool != "" && os.Getenv("LD_PRELOAD") == "" {
		cmd.PrintErrf("The recorded run preloaded %q. Its replays load that only if you give --env LD_PRELOAD=FILE.\n", tool)
	}
}
