package traffic

import "slices"

// An Op is a request during a Walk. Once a receive or probe is done, its Peer,
// Tag and Size are those of the message that it matched.
type Op struct {
	Request
	Rank, Thread, Site int32
	By                 Function // the call that posted it
	Cancelled, Freed   bool
	// Unrecorded says that a size limit dropped its post, or its partner's.
	Unrecorded bool
	// Posted and Returned bound the call that posted it. Done is Never while it is open.
	Posted, Returned, Done Time
	Order                  int64    // among the posts of all ranks
	Meeting                *Meeting // of a collective
	Note                   Note

	partner *Op
	line    *line // that it stands in, until it is paired
	place   int64 // there, counted from the line's first request ever
	settled bool  // done, and the visitor has seen that
}

// A Note is the visitor's own. It carries a rank's state at a post to whoever waits for that post.
type Note [2]Time

// Sends reports whether the request is a send of any mode.
func (r *Request) Sends() bool { return StandardSend <= r.Kind && r.Kind <= ReadySend }

func (r *Request) wild() bool { return r.Peer == AnySource || r.Tag == AnyTag }

func (r *Request) accepts(e envelope) bool {
	return r.Comm == e.comm && (r.Peer == AnySource || r.Peer == e.from) && (r.Tag == AnyTag || r.Tag == e.tag)
}

type envelope struct{ comm, from, to, tag int32 }

// A line holds the unpaired requests of one envelope. MPI matches them in posting
// order. A pair is final only when its receive is done, because a cancel or a
// wildcard can still shift the receives.
type line struct {
	envelope
	sends, receives fifo
	// dropped counts the sends that a size limit dropped, less the receives.
	dropped   int64
	postponed bool // behind an open wildcard receive
}

type fifo struct {
	ops   []*Op
	head  int
	first int64 // the place of ops[head]
}

func (f *fifo) all() []*Op { return f.ops[f.head:] }

func (f *fifo) at(i int64) *Op {
	if i < 0 || i >= int64(len(f.ops)-f.head) {
		return nil
	}
	return f.ops[f.head+int(i)]
}

// insert keeps the posting order.
func (f *fifo) insert(op *Op) {
	f.ops = append(f.ops, op)
	i := len(f.ops) - 1
	for ; i > f.head && f.ops[i-1].Order > op.Order; i-- {
		f.ops[i] = f.ops[i-1]
		f.ops[i].place++
	}
	f.ops[i], op.place = op, f.first+int64(i-f.head)
}

func (f *fifo) remove(op *Op) {
	i := f.head + int(op.place-f.first)
	if op.line = nil; i > f.head {
		f.ops = slices.Delete(f.ops, i, i+1)
		for _, later := range f.ops[i:] {
			later.place--
		}
		return
	}
	f.first++
	if f.head++; 2*f.head >= len(f.ops) {
		f.ops, f.head = f.ops[:copy(f.ops, f.all())], 0
	}
}

func (l *line) side(op *Op) *fifo {
	if op.Kind == Receive {
		return &l.receives
	}
	return &l.sends
}

// fewLines is the number of envelopes that are kept although they are empty.
const fewLines = 1 << 14

func (w *Walk) line(e envelope) *line {
	cached := &w.ranks[e.to].cached[uint32(e.from*5+e.tag+e.comm*3)%16]
	if l := *cached; l != nil && l.envelope == e {
		return l
	}
	l := w.lines[e]
	if l == nil {
		if len(w.lines) >= w.tidyAt {
			w.tidy()
		}
		if n := len(w.spareLines); n > 0 {
			l, w.spareLines = w.spareLines[n-1], w.spareLines[:n-1]
		} else {
			l = &line{sends: fifo{ops: newOps()}, receives: fifo{ops: newOps()}}
		}
		l.envelope, w.lines[e] = e, l
	}
	*cached = l
	return l
}

// tidy forgets the empty lines, since a program may use each tag only once.
func (w *Walk) tidy() {
	for e, l := range w.lines {
		if len(l.sends.all())+len(l.receives.all()) == 0 && l.dropped == 0 && !l.postponed {
			delete(w.lines, e)
			l.to, w.spareLines = None, append(w.spareLines, l) // so that no cache finds it
		}
	}
	w.tidyAt = max(fewLines, 2*len(w.lines))
}

func (w *Walk) newOp(t *Thread, r *Request) (op *Op) {
	if n := len(w.spare); n > 0 {
		op, w.spare = w.spare[n-1], w.spare[:n-1]
		*op = Op{}
	} else {
		op = new(Op)
	}
	w.posts++
	op.Request, op.Rank, op.Thread, op.Order = *r, t.Rank, t.Index, w.posts
	op.Site, op.By, op.Posted, op.Returned, op.Done = t.Call.Site, t.Call.Function, t.Call.Enter, t.Call.Exit, Never
	return op
}

func (w *Walk) isRank(rank int32) bool { return uint32(rank) < uint32(len(w.ranks)) }

// queue puts a send or receive in its line.
func (w *Walk) queue(op *Op) {
	switch {
	case op.Kind == Receive && op.wild():
		w.ranks[op.Rank].wildcards = append(w.ranks[op.Rank].wildcards, op)
	case op.Kind > ReadySend || !w.isRank(op.Peer):
	case op.Kind == Receive:
		op.line = w.line(envelope{op.Comm, op.Peer, op.Rank, op.Tag})
		op.line.receives.insert(op)
	default:
		op.line = w.line(envelope{op.Comm, op.Rank, op.Peer, op.Tag})
		op.line.sends.insert(op)
		if op.line.dropped < 0 || len(op.line.receives.all()) > 0 {
			w.pair(op.line)
		}
	}
}

func (w *Walk) complete(op *Op, c *Completion, now Time) {
	op.Done, op.Cancelled, op.Freed = now, c.Cancelled, c.Freed
	wild := op.Kind == Receive && op.wild()
	if wild {
		o := &w.ranks[op.Rank]
		o.retry = true
		if i := slices.Index(o.wildcards, op); i == 0 && len(o.wildcards) > 1 {
			o.wildcards = o.wildcards[1:]
		} else {
			o.wildcards = slices.Delete(o.wildcards, i, i+1)
		}
	}
	switch {
	case c.Cancelled && op.line != nil:
		l := op.line
		l.side(op).remove(op)
		w.postpone(l)
		w.ranks[l.to].retry = true
	case c.Cancelled || c.Freed:
	case op.Kind == Receive || op.Kind == Probe:
		op.Size = c.Size
		if op.wild() {
			op.Peer, op.Tag = c.Peer, c.Tag
		}
		if wild && !op.wild() {
			w.queue(op)
		}
	}
}

// Partner returns the other end of a send or receive, or the send that a probe
// sees. It is nil if that is not posted yet. Until the receive is done it is the best guess.
func (w *Walk) Partner(op *Op) *Op {
	l := op.line
	switch {
	case op.partner != nil:
		return op.partner
	case l != nil && op.Kind == Receive:
		i := op.place - l.receives.first - l.dropped
		op.Unrecorded = op.Unrecorded || i < 0
		return l.sends.at(i)
	case l != nil:
		if receive := l.receives.at(op.place - l.sends.first + l.dropped); receive != nil {
			return receive
		}
		return w.wildcard(l)
	case (op.Kind == Probe || op.Kind == Receive && op.Done == Never) && !op.wild() && w.isRank(op.Peer):
		if l = w.lines[envelope{op.Comm, op.Peer, op.Rank, op.Tag}]; l != nil {
			return l.sends.at(int64(len(l.receives.all())) - l.dropped)
		}
	}
	return nil
}

// wildcard returns the oldest open wildcard receive that could take the line's messages.
func (w *Walk) wildcard(l *line) *Op {
	for _, op := range w.ranks[l.to].wildcards {
		if op.accepts(l.envelope) {
			return op
		}
	}
	return nil
}

func (w *Walk) postpone(l *line) {
	if !l.postponed {
		l.postponed, w.ranks[l.to].postponed = true, append(w.ranks[l.to].postponed, l)
	}
}

// settle follows the visitor's look at a request that is done.
func (w *Walk) settle(op *Op) {
	o := &w.ranks[op.Rank]
	op.settled = true
	switch {
	case op.Meeting != nil:
		w.leave(op)
	case op.line != nil && op.Kind == Receive:
		w.pair(op.line)
	case op.line != nil:
	case op.partner == nil:
		w.spare = append(w.spare, op)
	default:
		w.deliver(op, op.partner)
	}
	if o.retry {
		postponed := o.postponed
		o.retry, o.postponed = false, postponed[:0] // each line adds itself back at most once
		for _, l := range postponed {
			l.postponed = false
			w.pair(l)
		}
	}
}

// pair makes the pairs at the head of a line final.
func (w *Walk) pair(l *line) {
	for {
		send, receive := l.sends.at(0), l.receives.at(0)
		if l.dropped < 0 && send != nil {
			l.dropped++
			l.sends.remove(send)
			send.Unrecorded = true
			continue
		}
		if receive == nil || !receive.settled || send == nil && l.dropped <= 0 {
			return
		}
		if earlier := w.wildcard(l); earlier != nil && earlier.Order < receive.Order {
			w.postpone(l)
			return
		}
		l.receives.remove(receive)
		if l.dropped > 0 {
			l.dropped--
			w.visitor.Message(nil, receive)
			continue
		}
		l.sends.remove(send)
		if send.partner, receive.partner = receive, send; send.settled {
			w.deliver(send, receive)
		}
	}
}

func (w *Walk) deliver(send, receive *Op) {
	if receive.Freed {
		receive.Size = send.Size
	}
	w.visitor.Message(send, receive)
	w.spare = append(w.spare, send, receive)
}
