package inorder

import (
	"cmp"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

var (
	send, recv, sendrecv = mpi.Function("Send"), mpi.Function("Recv"), mpi.Function("Sendrecv")
	probe, iprobe        = mpi.Function("Probe"), mpi.Function("Iprobe")
	wait, waitall, test  = mpi.Function("Wait"), mpi.Function("Waitall"), mpi.Function("Test")
	cancel, requestFree  = mpi.Function("Cancel"), mpi.Function("Request_free")

	// A ready send becomes a standard one, since its receive may now be posted later.
	byKind = map[traffic.RequestKind]traffic.Function{traffic.Receive: recv, traffic.Probe: probe, traffic.StandardSend: send,
		traffic.ReadySend: send, traffic.SynchronousSend: mpi.Function("Ssend"), traffic.BufferedSend: mpi.Function("Bsend")}
)

// bufferedOverhead is above MPI_BSEND_OVERHEAD, with alignment, in every library.
const bufferedOverhead = 512

// A request is an open one that the script posts.
type request struct {
	traffic.Request
	post    place
	slot    int32
	buffers [2]buffer // what it gives, and what it takes
	failed  bool      // a test has found it unfinished
}

type buffer struct{ offset, size int64 }

func (c *compiler) buffer(size int64) buffer { return buffer{c.Buffer(size), size} }

// translate adds the steps of the current call.
func (c *compiler) translate() {
	call := c.call
	class := call.Function.Class()
	if class == traffic.Testing && len(call.Done) == 0 {
		c.sweep()
		return
	}
	waited := c.endSpins()
	switch {
	case class.Collective() || class == traffic.Managing:
		c.collective()
	case class == traffic.Blocking || class == traffic.Testing && len(call.Posted) > 0:
		c.blocking()
	case class == traffic.Posting:
		for i := range call.Posted {
			c.start(&call.Posted[i])
		}
	case class == traffic.Waiting || class == traffic.Testing || call.Function == requestFree:
		c.complete(waited)
	case class == traffic.Marking && call.Enter >= c.From && call.Enter < c.To:
		c.add(Action{Kind: Make, Call: mpi.Call{Function: call.Function, Tag: call.Level}})
	case class == traffic.Joint || class == traffic.Timed && call.Function != cancel && !prepares(call.Function):
		c.skip()
	}
}

// prepares reports whether a function only makes a persistent request. Its starts are replayed as non-blocking calls.
func prepares(f traffic.Function) bool {
	return f.Blocking() != f && mpi.NonBlocking(f.Blocking()) != 0
}

// message returns the blocking call of a send, receive or probe, if it is replayed.
func (c *compiler) message(r *traffic.Request) (call mpi.Call, replayed bool) {
	if !c.keeps(r.ID) && r.ID != 0 {
		return call, false
	}
	comm := c.use(r.Comm)
	f, known := byKind[r.Kind]
	if comm == nil || !known || r.Peer == traffic.None {
		c.skip()
		return call, false
	}
	call = mpi.Call{Function: f, Comm: r.Comm}
	if !r.Sends() {
		call.Source, call.SourceTag, call.Room = comm.rank(r.Peer), r.Tag, r.Size
		return call, true
	}
	if call.Peer, call.Tag, call.Size = comm.rank(r.Peer), r.Tag, r.Size; r.Kind == traffic.BufferedSend {
		c.Buffered += r.Size + bufferedOverhead
	}
	return call, true
}

// pin gives a wildcard the message that it matched.
func (c *compiler) pin(call *mpi.Call, done *traffic.Completion) {
	if call.Source == traffic.AnySource || call.SourceTag == traffic.AnyTag {
		call.Source, call.SourceTag = c.comms[call.Comm].rank(done.Peer), done.Tag
	}
}

// blocking replays a call that posts and completes its own requests.
func (c *compiler) blocking() {
	var both Action
	var received int64
	for i := range c.call.Posted {
		r := &c.call.Posted[i]
		done := c.completion(r.ID)
		// With several possible senders the program would have taken another's message, rather than wait for this one.
		chosen := r.Peer == traffic.AnySource && done != nil && c.use(r.Comm) != nil && len(c.comms[r.Comm].members) > 2
		if r.Kind != traffic.Probe && (chosen && len(c.call.Posted) == 1 || c.call.Exit < c.From) {
			c.start(r)
			continue
		}
		call, replayed := c.message(r)
		if !replayed || done != nil && done.Cancelled {
			continue
		}
		if !r.Sends() && done != nil {
			c.pin(&call, done)
			received = done.Size
		}
		switch {
		case r.Kind == traffic.Probe && (chosen || c.call.Function.Class() == traffic.Testing):
			call.Function, call.Room = iprobe, 0
			if c.Early[Early{c.rank, r.ID}] {
				c.add(Action{Kind: Defer, Call: call, For: c.grace()})
			} else {
				c.add(Action{Kind: Await, Call: call})
			}
		case both.Kind == Nothing:
			both = Action{Kind: Make, Call: call}
		default:
			a := &both.Call
			a.Function, a.Peer, a.Tag, a.Size = sendrecv, a.Peer+call.Peer, a.Tag+call.Tag, a.Size+call.Size
			a.Source, a.SourceTag, a.Room = a.Source+call.Source, a.SourceTag+call.SourceTag, a.Room+call.Room
		}
	}
	if both.Kind == Nothing {
		c.complete(true)
		return
	}
	both.Out, both.In = c.Buffer(both.Size), c.Buffer(both.Room)
	c.add(both)
	c.Completions += int64(len(c.call.Done))
	c.Release(both.In, both.Room, received)
	c.Release(both.Out, both.Size, both.Size)
}

func (c *compiler) completion(id traffic.RequestID) *traffic.Completion {
	for i := range c.call.Done {
		if c.call.Done[i].ID == id {
			return &c.call.Done[i]
		}
	}
	return nil
}

// start replays the post of a request.
func (c *compiler) start(r *traffic.Request) {
	if r.Kind == traffic.Collective {
		c.persistent(r)
	} else if call, replayed := c.message(r); replayed {
		c.post(r, call, call.Size, call.Room)
	}
}

// post adds the non-blocking form of a call, whose buffers hold out and in bytes.
func (c *compiler) post(r *traffic.Request, call mpi.Call, out, in int64) {
	if len(c.freeSlots) == 0 {
		c.freeSlots = append(c.freeSlots, int32(c.Requests))
		c.Requests++
	}
	open := &request{Request: *r, slot: c.freeSlots[len(c.freeSlots)-1], buffers: [2]buffer{c.buffer(out), c.buffer(in)}}
	c.freeSlots = c.freeSlots[:len(c.freeSlots)-1]
	call.Function, call.Request = cmp.Or(mpi.NonBlocking(call.Function), call.Function), open.slot
	call.Out, call.In = open.buffers[0].offset, open.buffers[1].offset
	open.post, c.open[r.ID] = c.add(Action{Kind: Make, Call: call}), open
}
