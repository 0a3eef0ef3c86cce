package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/replay"
	"github.com/mpistalls/mpistalls/internal/replay/balance"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/poll"
)

// modelFlags are the flags that only one model reads.
var modelFlags = map[engine.Model][]string{
	engine.Pool:  {"injectors", "pollers", "min-pollers", "balance", "send-pollers", "recv-pollers"},
	engine.Steal: {"workers", "compute", "compute-share"},
}

// shapingFlags go into every result, so that compare can say what differed.
var shapingFlags = []string{"pace", "speed", "subtype", "from", "to", "poll", "model", "window", "warmup", "timeout", "reuse-buffers", "mpi-t"}

// addReplayFlags adds the flags that shape a replay.
func addReplayFlags(cmd *cobra.Command) *replay.Options {
	o := &replay.Options{Pace: inject.Log, Threads: replay.Auto, Timeout: 30 * time.Second,
		Engine: engine.Config{Model: engine.Pollers, Poll: poll.Test}}
	f, e := cmd.Flags(), &o.Engine
	f.SortFlags = false

	addChoice(cmd, &o.Pace, "pace", "post at the logged times, at once, or after the completions that came first; a recording defaults to causal", inject.Log, inject.ASAP, inject.Causal)
	f.Float64Var(&o.Speed, "speed", 1, "divide every logged gap by this `FACTOR`")
	f.Var(byteCount(&o.SyncLimit), "sync-limit", "sends up to this size use Issend; 0 for none (default: the run's own, else 4096)")
	o.SyncLimit = -1 // only now, or help would show it
	f.StringSliceVar(&o.Subtypes, "subtype", nil, "replay only these `NAMES`")
	f.DurationVar(&o.From, "from", 0, "replay only messages sent from this time in the step on")
	f.DurationVar(&o.To, "to", 0, "replay only messages sent before this time in the step")
	f.BoolVar(&o.PairedOnly, "paired-only", false, "leave out the requests that have no partner")
	f.BoolVar(&o.Fold, "fold", false, "run the log's ranks on fewer processes")
	f.BoolVar(&o.ReuseBuffers, "reuse-buffers", false, "let buffers share memory, for a step too big to fit; only lengths are checked")
	f.IntVar(&o.Warmup, "warmup", 1, "passes before the timed ones; a stall in one is still reported")
	f.IntVar(&o.Repeat, "repeat", 1, "timed passes")
	f.Var(positiveDuration(&o.Timeout), "timeout", "give up after this long without progress while work is due")
	f.BoolVar(&o.WatchQueues, "mpi-t", false, "sample the lengths of MPI's match queues through MPI_T, where it has them")

	addChoice(cmd, &e.Poll, "poll", "test each request, as SWIFT does, or many in one call", poll.Test, poll.Testsome)
	addChoice(cmd, &e.Model, "model", "who posts and who polls", engine.Pollers, engine.Pool, engine.Steal, engine.Single)
	addChoice(cmd, &o.Threads, "threads", "an OS thread for each goroutine, or turns on one; auto goes by the cores", replay.Auto, replay.Own, replay.Shared)
	f.IntVar(&e.Window, "window", 0, "the most sends that a process has in flight (default: no cap)")
	f.IntVar(&e.Injectors, "injectors", 1, "pool: the injectors")
	f.IntVar(&e.Pollers, "pollers", 4, "pool: the pollers at the start, and at most")
	f.IntVar(&e.MinPollers, "min-pollers", 1, "pool: the fewest that it shrinks to, without --balance")
	addChoice(cmd, &e.Balance, "balance", "pool: give each poller a side, and move pollers by this policy", balance.Idle, balance.Rate)
	for side, name := range []string{"send", "recv"} {
		e.Limits[side] = balance.Limits{Min: 1, Max: tracefile.MaxThreads, Step: 1}
		f.Var((*pollerLimits)(&e.Limits[side]), name+"-pollers", "pool: the limits of the "+name+" side under --balance")
	}
	f.IntVar(&e.Workers, "workers", 4, "steal: the workers")
	f.DurationVar(&e.Compute, "compute", 0, "steal: the length of a compute task, during which a worker does not poll")
	f.Float64Var(&e.ComputeShare, "compute-share", 0.5, "steal: the `SHARE` of each worker's time that compute tasks ask for")
	return o
}

// checkReplayFlags checks the flags together, and lists those in effect in o.Flags.
func checkReplayFlags(cmd *cobra.Command, o *replay.Options) error {
	for model, names := range modelFlags {
		if err := refuse(cmd, "--%s needs --model "+string(model), names...); err != nil && model != o.Engine.Model {
			return err
		}
	}
	o.Flags = map[string]string{}
	for _, name := range slices.Concat(shapingFlags, modelFlags[o.Engine.Model]) {
		o.Flags[name] = cmd.Flags().Lookup(name).Value.String()
	}
	return o.Check()
}
