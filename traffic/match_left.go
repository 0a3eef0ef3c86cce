package traffic

import (
	"cmp"
	"maps"
	"slices"
)

// A Leftover is what had not ended when the records did. Its lists of requests are in posting order.
type Leftover struct {
	// Threads holds each thread's last call, by rank. If the thread is Inside it,
	// Posted holds the requests that it started, or its blocking collective.
	Threads [][]*Thread
	// Unfinished are the requests that never completed, by rank. Blocking collectives are not among them.
	Unfinished [][]*Op
	// Unmatched are the sends and receives that have no partner, done or not.
	Unmatched []*Op
	// Incomplete are the collectives that some member never entered or never left, oldest first on each communicator.
	Incomplete []*Meeting
	// Mismatched are the first collectives that all members left although they disagreed.
	Mismatched []*Meeting
}

// Open returns a rank's unfinished request, or nil.
func (l *Leftover) Open(rank int32, id RequestID) *Op {
	if i := slices.IndexFunc(l.Unfinished[rank], func(op *Op) bool { return op.ID == id }); i >= 0 {
		return l.Unfinished[rank][i]
	}
	return nil
}

// Paired returns the other end of a send or receive in a Leftover, or nil.
func (op *Op) Paired() *Op { return op.partner }

func byOrder(a, b *Op) int { return cmp.Compare(a.Order, b.Order) }

func (w *Walk) leftover() *Leftover {
	left := &w.left
	left.Threads, left.Unfinished = w.Threads, make([][]*Op, len(w.ranks))
	w.pairTheRest()
	var open []*Op // pairs that the visitor has not seen, by their sends
	for rank := range w.ranks {
		o := &w.ranks[rank]
		ops := slices.DeleteFunc(slices.AppendSeq(slices.Clone(o.recent[:]), maps.Values(o.older)), func(op *Op) bool { return op == nil })
		slices.SortFunc(ops, byOrder)
		left.Unfinished[rank] = slices.Clone(ops)
		left.Unmatched = append(left.Unmatched, o.wildcards...)
		for _, op := range ops {
			if op.Sends() && op.partner != nil {
				open = append(open, op)
			}
		}
	}
	for _, l := range w.lines {
		for send, receive := l.sends.at(0), l.receives.at(0); send != nil && receive != nil; send, receive = l.sends.at(0), l.receives.at(0) {
			l.sends.remove(send)
			l.receives.remove(receive)
			send.partner, receive.partner = receive, send
			open = append(open, send)
		}
		left.Unmatched = append(append(left.Unmatched, l.sends.all()...), l.receives.all()...)
	}
	slices.SortFunc(open, byOrder)
	for _, send := range open {
		w.visitor.Message(send, send.partner)
	}
	slices.SortFunc(left.Unmatched, byOrder)
	for _, g := range w.groups {
		if g != nil {
			left.Incomplete = append(left.Incomplete, slices.DeleteFunc(g.open, func(m *Meeting) bool { return m == nil || m.Entered == 0 })...)
		}
	}
	return left
}

// pairTheRest ends the wait for the open wildcard receives. Each takes the oldest
// send that no other receive claims.
func (w *Walk) pairTheRest() {
	unclaimed := map[int32][]*Op{}
	for _, l := range w.lines {
		for ; l.dropped > 0 && l.receives.at(0) != nil; l.dropped-- {
			receive := l.receives.at(0)
			l.receives.remove(receive)
			w.visitor.Message(nil, receive)
		}
		if sends, claimed := l.sends.all(), len(l.receives.all()); len(sends) > claimed && len(w.ranks[l.to].wildcards) > 0 {
			unclaimed[l.to] = append(unclaimed[l.to], sends[claimed:]...)
		}
	}
	for rank, sends := range unclaimed {
		o := &w.ranks[rank]
		slices.SortFunc(sends, byOrder)
		for _, send := range sends {
			if receive := w.wildcard(send.line); receive != nil {
				o.wildcards = slices.DeleteFunc(o.wildcards, func(op *Op) bool { return op == receive })
				receive.line = send.line
				send.line.receives.insert(receive)
			}
		}
	}
}

// restoreDropped sets the lines as the dropped calls left them.
func (w *Walk) restoreDropped() {
	for rank, r := range w.program.Ranks {
		if r.Dropped == nil {
			continue
		}
		for _, f := range r.Dropped.Messages {
			if w.isRank(f.Peer) {
				w.line(envelope{f.Comm, int32(rank), f.Peer, f.Tag}).dropped += f.Sent
				w.line(envelope{f.Comm, f.Peer, int32(rank), f.Tag}).dropped -= f.Received
			}
		}
		before := &Thread{Rank: int32(rank), Call: &Call{Enter: r.Start, Exit: r.Start, Site: None}}
		for i := range r.Dropped.Open {
			op := w.newOp(before, &r.Dropped.Open[i])
			op.Unrecorded = true
			if w.ranks[rank].add(op); op.Kind == Receive { // the sends are counted already
				w.queue(op)
			}
		}
	}
}

// Pass returns the messages whose receive ended in [from, to), in the order of
// their sends. With to at Never it also has those that never ended, and the lone
// requests. A message's Subtype is its communicator.
func (p *Program) Pass(from, to Time) (*Pass, error) {
	pass := &Pass{Stop: Never}
	err := p.EachMessage(from, to, func(m *Message, lone bool) {
		if lone {
			pass.Lone = append(pass.Lone, *m)
		} else {
			pass.Messages = append(pass.Messages, *m)
		}
	})
	slices.SortFunc(pass.Messages, func(a, b Message) int {
		return cmp.Or(cmp.Compare(a.Send.Posted, b.Send.Posted), cmp.Compare(a.SendOrder, b.SendOrder))
	})
	return pass, err
}

// Transit is Message.Transit for a pair that a Visitor is given, if the records show it.
func Transit(send, receive *Op) (transit Time, known bool) {
	if send == nil || receive.Done == Never || receive.Freed || receive.Unrecorded {
		return 0, false
	}
	return max(0, receive.Done-max(send.Posted, receive.Posted)), true
}

// MessageOf joins two ends, of which one may be nil.
func MessageOf(send, receive *Op) Message {
	m := Message{Send: End{Never, Never}, Recv: End{Never, Never}}
	if receive != nil {
		m.Recv, m.RecvOrder = End{receive.Posted, receive.Done}, int32(receive.Order)
		m.Src, m.Dst, m.Tag, m.Subtype, m.Size = receive.Peer, receive.Rank, receive.Tag, uint16(receive.Comm), receive.Size
	}
	if send != nil {
		m.Send, m.SendOrder, m.Sync = End{send.Posted, send.Done}, int32(send.Order), send.Kind == SynchronousSend
		m.Src, m.Dst, m.Tag, m.Subtype = send.Rank, send.Peer, send.Tag, uint16(send.Comm)
		if m.Recv.Done == Never {
			m.Size = send.Size
		}
	}
	return m
}
