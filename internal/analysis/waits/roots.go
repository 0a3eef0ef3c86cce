package waits

import (
	"github.com/mpistalls/mpistalls/traffic"
)

// A setback is time that a rank lost, and that makes it late for others.
type setback struct {
	account        *account
	from, to, time traffic.Time
	// unbooked says that the rank itself was not idle, so the time is lost only if another waits for it.
	unbooked bool
}

func (b *setback) during(from, to traffic.Time) traffic.Time {
	return min(b.to, to) - max(b.from, from)
}

func (r *rank) suffer(account *account, from, to, time traffic.Time, unbooked bool) {
	r.debt += time
	r.setbacks.add(setback{account, from, to, time, unbooked})
}

// A balance is the difference between two ranks' debts when one last waited for the other's own work.
type balance struct {
	epoch      int64
	difference traffic.Time // the lower rank's less the higher's
}

func pairOf(r, peer int32) (pair [2]int32, sign traffic.Time) {
	if peer < r {
		return [2]int32{peer, r}, 1
	}
	return [2]int32{r, peer}, -1
}

// late charges a wait for a post. Since two ranks were last in step, the peer may
// have lost more time than the waiting rank. That much of the wait follows from
// the peer's setbacks. Only the rest is the peer's own doing. At a collective, the
// peer is excused for all that it lost since the last one, even to the waiting rank.
func (a *analyzer) late(s *stretch, n *need, ready traffic.Time) {
	from := s.from
	if n.peer == traffic.None {
		a.charge(s, a.rankAccount(unexplained, s.rank), from, ready, place{site: s.Call.Site, function: s.Call.Function})
		return
	}
	peer := &a.ranks[n.peer]
	if n.ready == traffic.Never || n.op == nil {
		a.foretell(peer, s.rank, n)
	}
	own, where := a.rankAccount(n.kind, peer), place{site: n.site, function: n.function}
	if ready-from < traced || peer == s.rank {
		a.charge(s, own, from, ready, where)
		return
	}
	if s.exposure > 0.5 {
		a.hop(s, peer.id, ready, n.site)
	}
	if p := n.partner; p != nil && p.By == send && ready-max(from, p.Posted) > slowCall {
		// The peer's slow send may not have returned yet, so its setback is unknown.
		posted := max(from, p.Posted)
		defer a.follow(s, a.rankAccount(slowInside, peer), posted, ready)
		ready = posted
	}
	pair, sign := pairOf(s.Rank, peer.id)
	owed := n.note[noteDebt] - s.rank.debt
	if b := a.pairs[pair]; b.epoch == s.rank.epoch && n.kind != lateCollective {
		owed -= sign * b.difference
	}
	from = a.inherit(s, a.setbacksBehind(s.rank, peer, n, owed, from, ready), from, ready, where)
	if from < ready {
		if a.lose(s, own, from, ready, where); n.op != nil && n.op.Kind == traffic.StandardSend && n.op.Size > alwaysEager {
			own.rendezvous, own.bytes = own.rendezvous+ready-from, max(own.bytes, n.op.Size)
		}
		if n.op == nil || !a.joinsAll(n.op) {
			a.pairs[pair] = balance{s.rank.epoch, sign * (n.note[noteDebt] - s.rank.debt)}
		}
	}
}

// foretell fills in a post that has not come, from the peer's present state and next calls.
func (a *analyzer) foretell(peer, waiter *rank, n *need) {
	n.note[noteDebt] = peer.debt
	for _, t := range a.walk.Threads[peer.id] {
		if t.Finished || t.Inside {
			continue
		}
		for i := range t.Call.Posted {
			if r := &t.Call.Posted[i]; r.Peer == waiter.id && r.Sends() == (n.kind == lateSender) {
				n.site, n.function = t.Call.Site, t.Call.Function
			}
		}
	}
}

// starving is the share of its present gap between calls for which a rank has no core.
func (a *analyzer) starving(r *rank) (most float64) {
	for i, t := range a.walk.Threads[r.id] {
		if !t.Inside && !t.Finished && t.Call.StarvedBefore > 0 {
			most = max(most, float64(t.Call.StarvedBefore)/float64(max(t.Call.StarvedBefore, t.Call.Enter-r.threads[i].to)))
		}
	}
	return most
}

// setbacksBehind returns the peer's latest setbacks, cut to what it owes and to the length of the wait.
func (a *analyzer) setbacksBehind(waiter, peer *rank, n *need, owed, from, to traffic.Time) []setback {
	parts, wait := a.parts[:0], to-from
	take := func(back setback, time traffic.Time) {
		if back.time = min(time, wait); back.time > 0 {
			parts, wait = append(parts, back), wait-back.time
		}
	}
	// While one thread is in a slow call, its rank's other threads and its peers run out of work in turn.
	if len(waiter.threads)+len(peer.threads) > 2 {
		take(peer.slow, peer.slow.during(from, to))
		take(waiter.slow, waiter.slow.during(from, to))
		owed -= to - from - wait
	}
	if n.ready == traffic.Never {
		take(setback{account: a.rankAccount(starved, peer), unbooked: true}, scale(wait, a.starving(peer)))
	}
	for i := 0; owed > 0 && wait > 0 && peer.setbacks.back(i) != nil; i++ {
		back := peer.setbacks.back(i)
		if peer.setbacks.back(i+1) == nil { // the oldest stands for those that the ring has dropped
			take(*back, owed)
		} else if back.from < n.ready {
			take(*back, min(owed, back.time))
			owed -= back.time
		}
	}
	a.parts = parts
	return parts
}

// leastStarved is the part of a wait, one in this many, from which the peer's time without
// a core is a cause. Every machine takes a little, and the wait would have come anyway.
const leastStarved = 3

// inherit charges the start of a wait to the causes of the peer's setbacks, and returns where the rest begins.
func (a *analyzer) inherit(s *stretch, parts []setback, from, to traffic.Time, where place) traffic.Time {
	system, rest := traffic.Time(0), to-from
	for _, back := range parts {
		if back.account.kind == starved {
			system += back.time
		} else {
			rest -= back.time
		}
	}
	matters := leastStarved*system > rest
	for _, back := range parts {
		switch {
		case back.account.kind == starved && !matters:
			continue
		case back.unbooked:
			a.lose(s, back.account, from, from+back.time, where)
		default:
			a.follow(s, back.account, from, from+back.time)
		}
		from += back.time
	}
	return from
}

// blamePeer charges the time in which a peer had no core or was in a slow call of
// its own. It returns where the rest of the stretch begins.
func (a *analyzer) blamePeer(s *stretch, peer *rank, from, to traffic.Time, where place) traffic.Time {
	a.parts = a.parts[:0]
	for i, left := 0, to-from; left > 0; i++ {
		back := peer.setbacks.back(i)
		if back == nil || back.to <= from && i > 1 {
			break
		}
		if k := back.account.kind; back.account.rank == peer.id && (k == starved || k == slowInside) {
			part := *back
			if part.time = min(back.during(from, to), left); part.time > 0 {
				a.parts, left = append(a.parts, part), left-part.time
			}
		}
	}
	return a.inherit(s, a.parts, from, to, where)
}

// lose charges time to its direct cause, and sets the rank back by it.
func (a *analyzer) lose(s *stretch, account *account, from, to traffic.Time, where place) {
	if to > from {
		a.charge(s, account, from, to, where)
		s.rank.suffer(account, from, to, scale(to-from, s.share), false)
	}
}

// follow charges time that was lost because another rank had lost some.
func (a *analyzer) follow(s *stretch, account *account, from, to traffic.Time) {
	if to <= from {
		return
	}
	time := scale(to-from, s.share)
	s.rank.suffer(account, from, to, time, false)
	from = to - scale(to-from, s.exposure)
	account.cost += time
	account.followed.add(from, to)
	a.addLost(from, to)
}
