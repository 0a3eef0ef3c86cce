package waits

import (
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// leastWait is the shortest wait. A shorter one is within a message's latency, and so MPI's own time.
	leastWait = microsecond
	// traced is the shortest wait whose root cause is sought. Shorter ones go to the rank that was waited for.
	traced = 20 * microsecond
)

var testall, _ = traffic.Lookup("MPI_Testall")

// A need is the post of another rank that a request had to wait for.
type need struct {
	kind     kind
	peer     int32
	ready    traffic.Time // Never if it has not come
	note     traffic.Note
	site     int32
	function traffic.Function
	op       *traffic.Op // that waited
	partner  *traffic.Op
	unknown  bool // the peer's records are missing
}

// explain finds why a stretch lasted, and returns how much of it was waiting for
// another rank or for a core. That is negative if the records cannot tell.
func (a *analyzer) explain(th *thread) (waited traffic.Time) {
	s := &th.stretch
	n := need{peer: traffic.None, ready: s.from}
	ops := s.Done
	switch {
	case s.spin && s.Call.Function != testall:
		ops = a.firstNeed(th, &n)
	case s.spin && len(ops) == 0:
		ops = a.awaited(th)
		fallthrough
	case s.spin || s.Call.Function.Class() != traffic.Testing:
		a.lastNeed(s, ops, &n)
	}
	ready := min(n.ready, s.to)
	switch {
	case n.unknown || s.to < a.result.Kept:
		waited = -1
	case s.spin && a.neverEnds(th):
		a.showWait(s, traffic.None)
		return s.to - s.from
	case waitsForNobody(s.Call):
		if s.to-s.from > slowCall {
			a.slowAlone(s)
			waited, n.kind, n.peer = min(s.system, s.to-s.from), starved, s.Rank
		}
	default:
		if ready-s.from >= leastWait {
			a.late(s, &n, ready)
			waited = ready - s.from
		}
		if s.to-ready > slowCall {
			waited += a.slowAfter(s, ops, ready, &n)
		}
	}
	if a.States != nil {
		state := State{s.Rank, s.Index, s.from, s.from, s.to, s.Call.Function, s.Call.Site, traffic.None, ""}
		if waited > 0 {
			state.Ready, state.Peer, state.Cause = s.from+waited, n.peer, causes[n.kind]
		}
		a.States(state)
	}
	return waited
}

// neverEnds reports whether the records end in a thread's spin. Like a call that never
// returns, that is waiting with no finding of its own: the hang or the death is the finding.
func (a *analyzer) neverEnds(th *thread) bool {
	if state := a.program.Ranks[th.Rank].Ending.State; state == traffic.Finished || state == "" || len(th.Done) > 0 {
		return false
	}
	if th.lastMoved == nil {
		th.lastMoved = new(traffic.Time)
		for c, err := range a.program.Calls(int(th.Rank), int(th.Index)) {
			if err == nil && (c.Function.Class() != traffic.Testing || len(c.Done) > 0) { // The walk reports an error.
				*th.lastMoved = c.Enter
			}
		}
	}
	return th.from > *th.lastMoved
}

// lastNeed is for a call that waits for all of its requests. A late peer posts its
// receive and its send together, and the send may not have needed the receive. So a
// send counts only if its need came clearly last.
func (a *analyzer) lastNeed(s *stretch, ops []*traffic.Op, last *need) {
	var n, ofSend need
	for _, op := range ops {
		switch {
		case !a.needOf(s, op, &n):
		case n.unknown:
			*last = n
			return
		case op.Sends() && n.ready > max(s.from, ofSend.ready):
			ofSend = n
		case !op.Sends() && n.ready > last.ready:
			*last = n
		}
	}
	if ofSend.op != nil && (last.op == nil || min(ofSend.ready, s.to)-slowCall > last.ready) {
		*last = ofSend
	}
}

func (a *analyzer) awaited(th *thread) []*traffic.Op {
	a.ops = append(a.ops[:0], th.Done...)
	for _, id := range th.awaited {
		if op := a.walk.Open(th.Rank, id); op != nil {
			a.ops = append(a.ops, op)
		}
	}
	return a.ops
}

// firstNeed is for a spin, which any of its requests could have ended. Only a
// receive brings work, so sends count only if they came late or there is no receive.
func (a *analyzer) firstNeed(th *thread, first *need) []*traffic.Op {
	s := &th.stretch
	ops := th.Done
	if s.to-s.from > traced {
		ops = a.awaited(th)
	}
	var n, receive, other need
	for _, op := range ops {
		if !a.needOf(s, op, &n) {
			continue
		}
		best := &other
		if op.Kind == traffic.Receive || op.Kind == traffic.Probe {
			best = &receive
		}
		if best.op == nil || n.ready < best.ready {
			*best = n
		}
	}
	lateOther := other.op != nil && other.ready > s.from && other.op.Done != traffic.Never && receive.ready == traffic.Never
	switch {
	case receive.op != nil && !lateOther:
		*first = receive
	case other.op != nil:
		*first = other
	default:
		// It looked for a message from anywhere, or by probing, and none came.
		*first = need{kind: lateSender, peer: traffic.None, ready: s.to, site: traffic.None}
		if len(th.sought) > 0 && a.isRank(th.sought[0].Peer) {
			first.peer = th.sought[0].Peer
		} else if len(a.ranks) == 2 && len(th.sought)+len(th.awaited) > 0 {
			first.peer = 1 - s.Rank
		}
		first.unknown = first.peer != traffic.None && !a.isRank(first.peer)
		return nil
	}
	first.ready = max(first.ready, s.from)
	return append(a.ops[:0], first.op)
}

// needOf reports whether the request could have waited for another rank.
func (a *analyzer) needOf(s *stretch, op *traffic.Op, n *need) bool {
	*n = need{kind: lateSender, peer: op.Peer, ready: traffic.Never, site: traffic.None, op: op}
	if m := op.Meeting; m != nil {
		a.needOfMeeting(m, n)
		return true
	}
	if op.Cancelled || op.Freed || op.Kind > traffic.Probe || op.Kind == traffic.BufferedSend || op.Peer < 0 {
		return false
	}
	p := a.walk.Partner(op)
	n.unknown = op.Unrecorded || !a.isRank(op.Peer)
	if p != nil {
		n.partner, n.ready, n.note, n.site, n.function = p, p.Posted, p.Note, p.Site, p.By
		// What a call posts may not leave until it returns.
		if p.By.Class() == traffic.Posting || p.Sends() && p.Size <= alwaysEager && p.Kind == traffic.StandardSend && p.By == send {
			n.ready = min(p.Returned, s.to)
		}
	}
	if op.Sends() {
		// A standard send that ended with no receive posted was buffered. A small one never needs it.
		if n.kind = lateReceiver; op.Done != traffic.Never && op.Kind != traffic.SynchronousSend &&
			(p == nil || op.Size <= alwaysEager && s.to-n.ready > slowCall) {
			n.ready = s.from
		}
	}
	return true
}

// needOfMeeting takes the member that came last before the request ended. Which
// members a rank needs depends on the library's algorithm, not on the standard.
func (a *analyzer) needOfMeeting(m *traffic.Meeting, n *need) {
	last := m.Last
	n.kind, n.unknown = lateCollective, m.Expected < len(m.Arrivals) && a.result.Kept > 0
	n.peer, n.ready, n.note, n.site, n.function = last.Rank, last.Entered, last.Note, last.Site, last.Function
	// With clocks that differ, a rank can seem to leave before the last has come.
	if m.Entered < m.Expected && (n.op.Done == traffic.Never || a.ClockError > 0) {
		for i := range m.Arrivals {
			if missing := &m.Arrivals[i]; missing.Entered == traffic.Never && a.isRank(missing.Rank) {
				next := a.walk.Threads[missing.Rank][0]
				if n.op.Done == traffic.Never || !next.Finished && !next.Inside && next.Call.Comm == m.Comm && next.Call.Enter <= n.op.Done+a.ClockError {
					n.peer, n.ready = missing.Rank, traffic.Never
					return
				}
			}
		}
	}
	if last.Rank == n.op.Rank {
		n.ready = min(n.ready, n.op.Posted)
	}
}
