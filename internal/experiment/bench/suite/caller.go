//go:build linux && cgo

package suite

import (
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/inorder"
	"github.com/mpistalls/mpistalls/traffic"
)

// window is how many messages a stream keeps in flight, as is usual for benchmarks.
const window = 64

// The requests. Those below window are a stream's.
const (
	slotBlocking = window + iota // stands in for a blocking call
	slotMessage
	slotQueued // and deepest more
)

// The tags. Those from tagQueued on are of queued messages.
const (
	tagData = iota
	tagSignal
	tagBulk
	tagQueued
)

var (
	send, recv, isend, irecv = mpi.Function("Send"), mpi.Function("Recv"), mpi.Function("Isend"), mpi.Function("Irecv")
	wait, waitall            = mpi.Function("Wait"), mpi.Function("Waitall")
)

type steps = []inorder.Step

// A caller writes steps, and runs them. All messages leave from one buffer and arrive in
// another. Both are aligned to a page and never written again, so they stay in the caches.
type caller struct {
	script   inorder.Script
	executor *inorder.Executor
	in       int64 // where the receive buffer starts, and the size of each
	firsts   [window + 1]mpi.List
	must     func(error)
}

func newCaller(w *mpi.World, room int64, failed func(error)) (c *caller, err error) {
	const page = 4096
	c = &caller{in: (room + page - 1) / page * page}
	c.must = func(err error) {
		if err != nil {
			failed(err)
		}
	}
	c.script.Memory, c.script.Requests, c.script.Used = 2*c.in, slotQueued+deepest, map[int64]int64{0: page, c.in: page}
	c.script.Comms = 1
	var slots []int32
	for n := range int32(window) {
		slots = append(slots, n)
		c.firsts[n+1] = c.script.List(slots...)
	}
	c.executor, err = inorder.NewExecutor(w, &c.script)
	return c, err
}

// touch gives both buffers their pages.
func (c *caller) touch() { clear(c.executor.Caller().Buffers[:2*c.in]) }

// yield makes the steps written from now on give up the core while they wait. It returns how it was.
func (c *caller) yield(on bool) (was bool) {
	was, c.executor.Crowded = c.executor.Crowded, on
	return was
}

// write returns the steps that f adds.
func (c *caller) write(f func()) steps {
	c.script.Threads = [][]inorder.Step{nil}
	f()
	return c.script.Threads[0]
}

// run makes steps, and appends their stamps.
func (c *caller) run(s steps, stamps []int64) []int64 {
	stamps, err := c.executor.Steps(s, stamps)
	c.must(err)
	return stamps
}

// A piece is a batch of sends and receives, and the other steps that follow it.
type piece struct {
	batch mpi.Batch
	rest  steps
}

// batched prepares steps that will be timed many times, so that little of the time is the caller's own.
func (c *caller) batched(s steps) (run func(stamps []int64) []int64) {
	pieces := make([]piece, 1)
	for _, step := range s {
		last, a := &pieces[len(pieces)-1], &c.script.Actions[step.Action]
		next := piece{batch: last.batch}
		if last.rest != nil {
			next = piece{}
		}
		switch {
		case step.Gap > 0 || a.Kind != inorder.Make || !c.executor.Caller().Add(&next.batch, &a.Call):
			last.rest = append(last.rest, step)
		case last.rest == nil:
			*last = next
		default:
			pieces = append(pieces, next)
		}
	}
	return func(stamps []int64) []int64 {
		for i := range pieces {
			c.must(pieces[i].batch.Do())
			stamps = c.run(pieces[i].rest, stamps)
		}
		return stamps
	}
}

// do writes steps and makes them at once. It returns the time from their first stamp to their last.
func (c *caller) do(f func()) traffic.Time {
	stamps := c.run(c.write(f), make([]int64, 0, 2))
	if len(stamps) == 0 {
		return 0
	}
	return traffic.Time(stamps[len(stamps)-1] - stamps[0])
}

func (c *caller) add(kind inorder.Kind, call mpi.Call) {
	c.script.Add(0, 0, inorder.Action{Kind: kind, Call: call, Site: traffic.None})
}

func (c *caller) stamp() { c.add(inorder.Stamp, mpi.Call{}) }

// away stays out of MPI.
func (c *caller) away(d time.Duration) { c.script.Add(0, traffic.Time(d), inorder.Action{}) }

// message adds a send or a receive, blocking or not.
func (c *caller) message(f traffic.Function, peer, tag int, size int64, slot int) {
	c.add(inorder.Make, mpi.Call{Function: f, Peer: int32(peer), Source: int32(peer), Tag: int32(tag), SourceTag: int32(tag),
		Size: size, Room: size, In: c.in, Request: int32(slot)})
}

// block adds a blocking send or receive. MPI's own would spin away its partner's turn on a shared core.
func (c *caller) block(f traffic.Function, peer, tag int, size int64) {
	if !c.executor.Crowded {
		c.message(f, peer, tag, size, 0)
		return
	}
	c.message(mpi.NonBlocking(f), peer, tag, size, slotBlocking)
	c.wait(slotBlocking)
}

// signal sends an empty message, which no library holds back.
func (c *caller) signal(peer int) { c.message(send, peer, tagSignal, 0, 0) }

func (c *caller) awaitSignal(peer int) { c.block(recv, peer, tagSignal, 0) }

// meet returns once the peer has begun to meet too, and what it sent before has arrived.
func (c *caller) meet(peer int, leads bool) {
	if leads {
		c.signal(peer)
	}
	if c.awaitSignal(peer); !leads {
		c.signal(peer)
	}
}

func (c *caller) wait(slot int) {
	if c.executor.Crowded {
		c.add(inorder.Await, mpi.Call{Give: c.script.List(int32(slot))})
	} else {
		c.add(inorder.Make, mpi.Call{Function: wait, Request: int32(slot)})
	}
}

// waitFirst completes the first n requests.
func (c *caller) waitFirst(n int) {
	if c.executor.Crowded {
		c.add(inorder.Await, mpi.Call{Give: c.firsts[n]})
	} else {
		c.add(inorder.Make, mpi.Call{Function: waitall, Give: c.firsts[n]})
	}
}

// pingPong adds a round trip, which the leader times.
func (c *caller) pingPong(peer int, leads bool, size int64) {
	if !leads {
		c.block(recv, peer, tagData, size)
		c.block(send, peer, tagData, size)
		return
	}
	c.stamp()
	c.block(send, peer, tagData, size)
	c.block(recv, peer, tagData, size)
	c.stamp()
}

// stream adds n messages from the leader, which times them until it hears that all have arrived.
func (c *caller) stream(peer int, leads bool, size int64, n int) {
	post := irecv
	if leads {
		post = isend
		c.stamp()
	}
	for slot := range n {
		c.message(post, peer, tagData, size, slot)
	}
	if c.waitFirst(n); leads {
		c.awaitSignal(peer)
		c.stamp()
	} else {
		c.signal(peer)
	}
}
