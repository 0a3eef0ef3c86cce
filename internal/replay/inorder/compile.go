package inorder

import (
	"cmp"
	"math"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/analysis/predict"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

// ownCost is the part of a gap that the executor and the probe take by themselves:
// two readings of the clock, and the way into C and back.
const ownCost = 100

// notingCost is what the probe takes to note a new communicator. A recording has it in the gap after that call, and a replay pays it again.
const notingCost = 8000

// Threads contend for cores if more of them than cores are inside MPI for a part in contendedShare of the run.
// One that spins there keeps its core for a timeSlice: a tick of Linux at 250 Hz.
const contendedShare, timeSlice = 10, 4_000_000

// Changes make a replay differ from its recording. The zero value changes nothing.
type Changes struct {
	Speed float64 // divides every gap; 0 means 1
	// Removed is computing that each rank leaves out.
	Removed map[int32]interval.Set
	// Unstarved leaves out the time between calls that a thread had no core.
	Unstarved bool
	// SharedCores says that ranks share a core, now or in the recording. Gaps are then time on the core, and not on the clock.
	SharedCores bool
	// Cores is the rank's share of them in the replay.
	Cores float64
	// Unordered gives each thread its own pace. A wait for another thread then counts as a part of its gap.
	Unordered bool
	// Polled lets MPI move messages during every gap.
	Polled bool
	// Early holds the requests that a script waits for only as long as the program did.
	Early map[Early]bool
}

// A Compiled rank is its script, and what a user should know of it.
type Compiled struct {
	Script
	// Inherited lists the communicators that the script uses and does not make.
	Inherited []int32
	Facts
}

// Facts are one rank's part of a [predict.Origin].
type Facts struct {
	Skipped                      map[string]predict.Skipped
	Completions, Chosen, Moved   int64
	Concurrent                   bool
	Computing, Noting, Contended traffic.Time
}

type compiler struct {
	Compiled
	Changes
	Window
	program *traffic.Program
	rank    int32

	lanes []lane
	*lane // of the current call
	call  *traffic.Call
	first int   // the current call's first step, in its lane
	turns int32 // counts entries and returns, with several lanes
	// sleeps says that a lane has one thread's gaps. Otherwise another may have computed while that slept.
	sleeps bool
	latest map[matching]place // if Unordered

	open    map[traffic.RequestID]*request
	comms   []*communicator
	scratch []int32
	err     error
}

// A lane is a thread of the script.
type lane struct {
	*pace
	index  int
	spins  []spin       // since its last call that was no failed test
	idled  traffic.Time // in the spins that the current call ends
	inside bool         // its current call is replayed
	// freeSlots are those of the requests that it has completed. No other lane may have them:
	// its post could come while this one still waits there, and each would then hold up the other.
	freeSlots []int32
}

// A pace is where a gap begins. The lanes share one, unless they are Unordered.
type pace struct {
	last           traffic.Time // the latest entry or return that is replayed
	starved, slept traffic.Time // since then
	computed       traffic.Time // in all
}

// Compile makes the script of one rank.
//
// A recording does not tell whether a thread computed or waited for another. So each call
// follows every earlier entry and return of its rank, and its gap counts from the latest.
// Threads that may not be inside MPI at the same time then need only one thread. Those that
// may each keep their own, even if they never were: under another set-up, one can block until another calls.
func Compile(p *traffic.Program, rank int32, w Window, changes Changes) (*Compiled, error) {
	c := &compiler{Changes: changes, Window: w, program: p, rank: rank, open: map[traffic.RequestID]*request{},
		comms: make([]*communicator, len(p.Comms))}
	c.Comms, c.Skipped, c.Speed = len(p.Comms), map[string]predict.Skipped{}, cmp.Or(c.Speed, 1)
	c.List()
	own := &p.Ranks[rank]
	c.lanes = make([]lane, 1)
	if own.Threads > 1 && (mpi.ThreadLevel(own.Level) == mpi.Multiple || c.overlap(1) > 0) {
		c.lanes = make([]lane, own.Threads)
	}
	c.Unstarved = c.Unstarved || c.SharedCores
	c.Threads, c.needs = make([][]Step, len(c.lanes)), make([][]need, len(c.lanes))
	c.Concurrent = len(c.lanes) > 1
	c.unordered, c.latest = c.Unordered && c.Concurrent, map[matching]place{}
	c.sleeps = own.Threads == 1 || c.unordered
	for i := range c.lanes {
		if c.lanes[i] = (lane{index: i, pace: c.lanes[0].pace}); i == 0 || c.unordered {
			c.lanes[i].pace = &pace{last: c.within(own.Start)}
		}
	}
	for e := range c.events() {
		if c.lane, c.call = &c.lanes[e.thread%len(c.lanes)], e.call; e.returns {
			c.leave()
		} else if c.call.Enter >= c.To && len(c.open) == 0 {
			break
		} else {
			c.enter()
		}
	}
	c.finish(c.within(own.End))
	if cores := max(1, int(c.Cores)); len(c.lanes) > cores && contendedShare*c.overlap(cores) > own.End-own.Start {
		c.Contended = traffic.Time(c.Completions) * timeSlice
	}
	return &c.Compiled, c.err
}

func (c *compiler) within(t traffic.Time) traffic.Time { return min(max(t, c.From), c.To) }

func (c *compiler) enter() {
	c.first, c.starved, c.slept = len(c.Threads[c.index]), c.starved+c.call.StarvedBefore, c.slept+c.call.SleptBefore
	if c.call.Exit < c.From {
		c.starved, c.slept = 0, 0
	} else if c.index > 0 && c.first == 0 { // The thread may not have been there yet.
		c.slept = c.call.Enter
	}
	c.translate()
	if c.inside = len(c.Threads[c.index]) > c.first; !c.inside {
		return
	}
	c.Threads[c.index][c.first].Enter = c.turn()
	c.last, c.starved, c.slept = c.within(c.call.Enter), 0, 0
}

func (c *compiler) leave() {
	if steps := c.Threads[c.index]; c.inside {
		steps[len(steps)-1].Exit, c.last = c.turn(), c.within(c.call.Exit)
		if c.call.Function.Class() == traffic.Managing && c.call.Made != traffic.None && c.last != traffic.Never {
			if c.last += notingCost; c.call.Exit > c.From && c.call.Enter < c.To {
				c.Noting += notingCost
			}
		}
	}
}

func (c *compiler) turn() int32 {
	if c.Concurrent && !c.unordered {
		c.turns++
	}
	return c.turns
}

// add appends an action of the current call, and returns its step.
func (c *compiler) add(a Action) place {
	var gap traffic.Time
	if a.Site = c.call.Site; len(c.Threads[c.index]) == c.first {
		gap = c.gap(c.within(c.call.Enter))
	}
	step := c.Add(c.index, gap, a)
	if !c.Unstarved {
		c.Threads[c.index][step].Starved = int32(min(gap, c.starved, math.MaxInt32))
	}
	if c.sleeps {
		c.Threads[c.index][step].Slept = min(gap, traffic.Time(float64(c.slept)/c.Speed))
	}
	c.share(&a, place{c.index, step})
	return place{c.index, step}
}

// A place is where a step stands, so that later calls can settle what it does.
type place struct{ thread, step int }

func (c *compiler) action(p place) Action { return c.Actions[c.Threads[p.thread][p.step].Action] }
func (c *compiler) set(p place, a Action) { c.Threads[p.thread][p.step].Action = c.number(a) }

// gap is the rank's computing up to a time.
func (c *compiler) gap(until traffic.Time) traffic.Time {
	until = max(until, c.last)
	gap := until - c.last - c.Removed[c.rank].Overlap(c.last, until)
	if c.Unstarved {
		gap -= c.starved
	}
	gap = max(0, traffic.Time(float64(gap)/c.Speed)-ownCost)
	c.computed += gap
	return gap
}

// skip counts a call that cannot be replayed.
func (c *compiler) skip() {
	if c.call.Exit > c.From && c.call.Enter < c.To {
		name := c.call.Function.String()
		end := min(c.within(c.call.Exit), c.program.Ranks[c.rank].End)
		c.Skipped[name] = predict.Skipped{Calls: c.Skipped[name].Calls + c.call.Count, Time: c.Skipped[name].Time + max(0, end-c.within(c.call.Enter))}
	}
}

func (c *compiler) finish(end traffic.Time) {
	for i := range c.lanes {
		if c.lane = &c.lanes[i]; c.Hung && len(c.spins) > 0 {
			c.spins[len(c.spins)-1].length = traffic.Never
		}
		c.keepSpins()
		c.lanes[0].last = max(c.lanes[0].last, c.last) // The rank's last gap follows the last call of any thread.
	}
	for _, r := range c.open {
		c.Release(r.buffers[0].offset, r.buffers[0].size, r.buffers[0].size)
	}
	if c.lane = &c.lanes[0]; !c.Hung && c.last < end {
		c.first = c.Add(0, c.gap(end), Action{})
		c.Threads[0][c.first].Enter = c.turn()
		for thread := 1; c.unordered && thread < len(c.lanes); thread++ {
			c.follow(place{thread, len(c.Threads[thread]) - 1})
		}
	}
	for _, l := range c.lanes {
		c.Computing = max(c.Computing, l.computed)
	}
	c.Moved = c.moved
	c.actions, c.lists = nil, nil // They are large, and only save room.
}
