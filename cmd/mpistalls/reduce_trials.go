package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
	"github.com/mpistalls/mpistalls/internal/render/csource"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// hangTimeout replaces replay's default when the trials are meant to hang.
const hangTimeout = 2 * time.Second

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
	cmd.Flags().Lookup("timeout").Usage += fmt.Sprintf("; %v when reducing a hang", hangTimeout)
	return t
}

// prepare reads the messages to reduce, and tells o how to replay them.
func (t *trialFlags) prepare(paths []string, o *reduce.Options) (*mpiuse.Step, []mpiuse.Pair, error) {
	flags, r := t.in.cmd.Flags(), t.replay
	if !flags.Changed("timeout") && (o.Cause == finding.Hang || slices.Contains(o.While.Causes(), finding.Hang)) {
		_ = flags.Set("timeout", hangTimeout.String())
	}
	if err := checkReplayFlags(t.in.cmd, r); err != nil {
		return nil, nil, err
	}
	logs, number, err := t.in.openLog(paths, r.PairedOnly)
	if err != nil {
		return nil, nil, err
	}
	step, err := logs.Read(number)
	if err != nil {
		return nil, nil, err
	}
	// A small log has no parameter file beside it, so the limit is spelt out.
	r.SyncLimit = replay.SyncLimit(r.SyncLimit, logs.Run.MessageLimitAt(number))
	o.Threshold, o.TickRate, o.Hosts = t.in.threshold, logs.Run.TickRate, logs.Run.Hosts(number)
	o.ReplayArgs = t.args()
	o.C = csource.Options{SyncLimit: r.SyncLimit, Pace: string(r.Pace), Speed: r.Speed,
		Poll: string(r.Engine.Poll), Threads: string(r.Threads), Cold: r.Warmup == 0, Warmup: r.Warmup, Repeat: r.Repeat,
		Threshold: o.Threshold, Timeout: r.Timeout}
	if r.Engine.Model == engine.Single {
		o.C.Threads = string(replay.Shared)
	}
	pairs, err := t.messages(step, cmp.Or(o.TickRate, csource.AssumedTickRate))
	return step, pairs, err
}

func (t *trialFlags) args() []string {
	args := []string{fmt.Sprint("--sync-limit=", t.replay.SyncLimit)}
	if t.in.cmd.Flags().Changed("threshold") {
		args = append(args, fmt.Sprint("--threshold=", t.in.threshold))
	}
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

func (t *trialFlags) messages(step *mpiuse.Step, tickRate float64) ([]mpiuse.Pair, error) {
	ticks := func(d time.Duration) mpiuse.Ticks {
		return mpiuse.Ticks(min(d.Seconds()*tickRate, float64(mpiuse.MaxTicks)))
	}
	filter := inject.Filter{Subtypes: t.replay.Subtypes, From: ticks(t.replay.From), To: ticks(t.replay.To)}
	pairs, lone, err := mpiuse.Match(step)
	if err == nil {
		pairs, err = filter.Apply(step, pairs)
	}
	if err == nil {
		lone, err = filter.Lone(step, lone)
	}
	switch {
	case err != nil:
		return nil, err
	case len(lone) > 0 && !t.replay.PairedOnly:
		return nil, fmt.Errorf("%d requests of step %d have no partner; give the logs of every rank, or add --paired-only to reduce the %d messages that pair up",
			len(lone), step.Number, len(pairs))
	case len(pairs) == 0:
		return nil, errors.New("no message is left to reduce; check the log, --subtype, --from and --to")
	}
	return pairs, nil
}
