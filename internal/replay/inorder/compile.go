package inorder

import (
	"cmp"
	"iter"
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

// Changes make a replay differ from its recording. The zero value changes nothing.
type Changes struct {
	Speed float64 // divides every gap; 0 means 1
	// Removed is computing that each rank leaves out.
	Removed map[int32]interval.Set
	// Unstarved leaves out the time between calls that a thread had no core.
	Unstarved bool
	// SharedCores says that ranks share a core, now or in the recording. Gaps are then time on the core, and not on the clock.
	SharedCores bool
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
	Skipped             map[string]predict.Skipped
	Completions, Chosen int64
	Concurrent          bool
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
	// last is the latest entry or return that is replayed, and starved the time without a core since.
	last, starved traffic.Time

	open    map[traffic.RequestID]*request
	comms   []*communicator
	scratch []int32
	err     error
}

// A lane is a thread of the script.
type lane struct {
	index  int
	spins  []spin       // since its last call that was no failed test
	idled  traffic.Time // in the spins that the current call ends
	inside bool         // its current call is replayed
	// freeSlots are those of the requests that it has completed. No other lane may have them:
	// its post could come while this one still waits there, and each would then hold up the other.
	freeSlots []int32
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
	if own.Threads > 1 && (mpi.ThreadLevel(own.Level) == mpi.Multiple || c.overlap()) {
		c.lanes = make([]lane, own.Threads)
	}
	c.Unstarved = c.Unstarved || c.SharedCores
	c.Threads, c.needs = make([][]Step, len(c.lanes)), make([][]need, len(c.lanes))
	for i := range c.lanes {
		c.lanes[i].index = i
	}
	c.last, c.Concurrent = c.within(own.Start), len(c.lanes) > 1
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
	return &c.Compiled, c.err
}

type event struct {
	thread  int
	call    *traffic.Call
	returns bool
}

// events gives the entries and returns of the rank's calls, in the order of time.
func (c *compiler) events() iter.Seq[event] {
	type thread struct {
		next   func() (*traffic.Call, error, bool)
		call   *traffic.Call
		at     traffic.Time
		inside bool
	}
	advance := func(t *thread) {
		call, err, more := t.next()
		if t.call, t.at, t.inside, c.err = call, traffic.Never, false, cmp.Or(c.err, err); more && err == nil {
			t.at = call.Enter
		}
	}
	return func(yield func(event) bool) {
		threads := make([]thread, c.program.Ranks[c.rank].Threads)
		for i := range threads {
			next, stop := iter.Pull2(c.program.Calls(int(c.rank), i))
			defer stop()
			threads[i].next = next
			advance(&threads[i])
		}
		for c.err == nil && len(threads) > 0 {
			i := 0
			for j := range threads {
				if threads[j].at < threads[i].at {
					i = j
				}
			}
			switch t := &threads[i]; {
			case t.at == traffic.Never, !yield(event{i, t.call, t.inside}):
				return
			case t.inside:
				advance(t)
			default:
				t.inside, t.at = true, t.call.Exit
			}
		}
	}
}

// overlap reports whether two of the rank's threads were ever inside MPI at once.
func (c *compiler) overlap() bool {
	inside := 0
	for e := range c.events() {
		if e.returns {
			inside--
		} else if inside++; inside > 1 {
			return true
		}
	}
	return false
}

func (c *compiler) within(t traffic.Time) traffic.Time { return min(max(t, c.From), c.To) }

func (c *compiler) enter() {
	c.first, c.starved = len(c.Threads[c.index]), c.starved+c.call.StarvedBefore
	if c.call.Exit < c.From {
		c.starved = 0
	}
	c.translate()
	if c.inside = len(c.Threads[c.index]) > c.first; !c.inside {
		return
	}
	c.Threads[c.index][c.first].Enter = c.turn()
	c.last, c.starved = c.within(c.call.Enter), 0
}

func (c *compiler) leave() {
	if steps := c.Threads[c.index]; c.inside {
		steps[len(steps)-1].Exit, c.last = c.turn(), c.within(c.call.Exit)
		if c.call.Function.Class() == traffic.Managing && c.call.Made != traffic.None && c.last != traffic.Never {
			c.last += notingCost
		}
	}
}

func (c *compiler) turn() int32 {
	if len(c.lanes) > 1 {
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
	return max(0, traffic.Time(float64(gap)/c.Speed)-ownCost)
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
	}
	for _, r := range c.open {
		c.Release(r.buffers[0].offset, r.buffers[0].size, r.buffers[0].size)
	}
	if !c.Hung && c.last < end {
		last := c.Add(0, c.gap(end), Action{})
		c.Threads[0][last].Enter = c.turn()
	}
	c.actions, c.lists = nil, nil // They are large, and only save room.
}
