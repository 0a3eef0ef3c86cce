package inorder

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// idle is the shortest run of failed tests, or MPI_Waitany, in which a thread must have had nothing else to do.
	idle = 20_000
	// unbroken is the most that a recording puts between two parts of one spin.
	unbroken = 100_000
)

// A spin is a long run of failed tests. It was waiting if a success ends it, and
// then only one sweep of it is replayed. If not, the program spun for a time.
type spin struct {
	place
	length, end traffic.Time
	probed      bool
}

// sweep replays a run of failed tests or probes.
func (c *compiler) sweep() {
	call := c.call
	if call.Exit < c.From || call.Enter >= c.To {
		return
	}
	var a Action
	for i := range call.Sought {
		if sought, replayed := c.message(&call.Sought[i]); replayed {
			a.Call, a.Function, a.Room = sought, iprobe, 0
		}
	}
	slots := c.awaited()
	if a.Give = c.List(slots[:min(int64(len(slots)), call.Count)]...); a.Give == 0 && a.Function != iprobe {
		return
	}
	a.Kind = Sweep
	step, length := c.add(a), c.within(call.Exit)-c.within(call.Enter)
	if call.Exit == traffic.Never || length > idle && call.Count > int64(len(slots)) {
		c.spins = append(c.spins, spin{step, length, call.Exit, a.Function == iprobe})
	}
}

// awaited returns the slots of the requests that the current call left open.
func (c *compiler) awaited() []int32 {
	c.scratch = c.scratch[:0]
	for _, id := range c.call.Awaited {
		if r := c.open[id]; r != nil {
			r.failed, c.scratch = true, append(c.scratch, r.slot)
		}
	}
	return c.scratch
}

// endSpins settles the spins before the current call, and reports whether the thread was idle up to it.
func (c *compiler) endSpins() (waited bool) {
	if c.idled = 0; len(c.spins) == 0 {
		return false
	}
	last := c.spins[len(c.spins)-1]
	if last.probed && len(c.call.Posted) > 0 && c.call.Posted[0].Kind == traffic.Probe ||
		slices.ContainsFunc(c.call.Done, func(d traffic.Completion) bool { return c.open[d.ID] != nil && c.open[d.ID].failed }) {
		for _, s := range c.spins {
			c.idled += s.length
		}
		c.spins = c.spins[:0]
		return c.call.Enter-last.end <= unbroken
	}
	c.keepSpins()
	return false
}

func (c *compiler) keepSpins() {
	for _, s := range c.spins {
		a := c.action(s.place)
		if a.For = s.length; a.For != traffic.Never {
			a.For = traffic.Time(float64(a.For) / c.Speed)
		}
		c.set(s.place, a)
	}
	c.spins = c.spins[:0]
}

// complete replays the completions of the current call.
//
// Where the program had no choice, so does the script wait. Where it tested or
// took any, it needed a receive's data before it went on, so the script awaits that.
// A send that it only tested must not hold it up: with a lower eager limit, that deadlocks.
func (c *compiler) complete(waited bool) {
	call := c.call
	class := call.Function.Class()
	var slots [Defer + 1][]int32
	if class == traffic.Waiting {
		onlySends := !slices.ContainsFunc(call.Awaited, func(id traffic.RequestID) bool { return c.open[id] == nil || !c.open[id].Sends() })
		waited = waited || onlySends || call.Exit-call.Enter > idle
	}
	if call.Exit == traffic.Never {
		c.stuck()
		return
	}
	outside, closed, grace := call.Exit < c.From || call.Enter >= c.To, 0, traffic.Time(0)
	for i := range call.Done {
		done := &call.Done[i]
		r := c.open[done.ID]
		if r == nil {
			continue
		}
		kind := Await
		switch {
		case done.Cancelled: // Posted, it might now take a message that was meant for a later receive.
			c.set(r.post, Action{})
			kind = Nothing
		case outside, done.Freed, r.Sends() && !waited:
			kind = Defer
		case class == traffic.Waiting && len(call.Awaited) == 0:
			kind = Make
		case c.Early[Early{c.rank, r.ID}]:
			kind, grace = Defer, c.grace()
		}
		if c.Completions++; class != traffic.Blocking && (len(call.Awaited) > 0 || class == traffic.Testing && len(c.open) > len(call.Done)-closed) {
			c.Chosen++
		}
		slots[kind], closed = append(slots[kind], r.slot), closed+1
		c.follow(r.post)
		c.close(r, done, kind)
	}
	if closed == 0 && len(call.Done) > 0 && c.kept == nil && class != traffic.Blocking {
		c.skip()
	}
	c.waitFor(slots[Make])
	if len(slots[Await]) > 0 {
		c.add(Action{Kind: Await, Call: mpi.Call{Give: c.List(slots[Await]...)}})
	}
	if len(slots[Defer]) > 0 {
		c.add(Action{Kind: Defer, For: grace, Call: mpi.Call{Give: c.List(slots[Defer]...)}})
	}
}

// grace is how long a script waits for an [Early] request: a little longer than the program did.
func (c *compiler) grace() traffic.Time { return c.idled + c.call.Exit - c.call.Enter + unbroken }

func (c *compiler) waitFor(slots []int32) {
	if len(slots) == 1 && c.call.Function != waitall {
		c.add(Action{Kind: Make, Call: mpi.Call{Function: wait, Request: slots[0]}})
	} else if len(slots) > 0 {
		c.add(Action{Kind: Make, Call: mpi.Call{Function: waitall, Give: c.List(slots...)}})
	}
}

// stuck replays a wait that the records end in.
func (c *compiler) stuck() {
	switch slots := c.awaited(); {
	case !c.Hung || len(slots) == 0:
	case c.call.Function == wait || c.call.Function == waitall:
		c.waitFor(slots)
	default:
		c.add(Action{Kind: Sweep, For: traffic.Never, Call: mpi.Call{Give: c.List(slots...)}})
	}
}

// close settles a request's post, and frees what it held.
func (c *compiler) close(r *request, done *traffic.Completion, kind Kind) {
	delete(c.open, r.ID)
	used := r.buffers[1].size
	if r.Kind == traffic.Receive && !done.Cancelled && !done.Freed {
		if used = done.Size; r.Peer == traffic.AnySource || r.Tag == traffic.AnyTag {
			a := c.action(r.post)
			c.pin(&a.Call, done)
			c.set(r.post, a)
		}
	}
	c.Release(r.buffers[1].offset, r.buffers[1].size, used)
	c.Release(r.buffers[0].offset, r.buffers[0].size, r.buffers[0].size)
	if kind != Defer { // That one may stay open to the end.
		c.freeSlots = append(c.freeSlots, r.slot)
	}
}
