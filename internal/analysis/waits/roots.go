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
// the peer's setbacks. Only the rest is the peer's own doing.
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
	if b := a.pairs[pair]; b.epoch == s.rank.epoch {
		owed -= sign * b.difference
	}
	if starving := a.starving(peer); n.ready == traffic.Never && starving > 0 {
		part := min(starving, ready-from)
		a.inherit(s, &setback{account: a.rankAccount(starved, peer), unbooked: true}, from, from+part, where)
		from += part
	}
	for i := 0; owed > 0 && from < ready; i++ {
		back := peer.setbacks.back(i)
		if back == nil {
			back = peer.setbacks.back(i - 1) // the oldest stands for those that the ring has dropped
			if back != nil {
				a.inherit(s, back, from, from+min(owed, ready-from), where)
				from += min(owed, ready-from)
			}
			break
		}
		if back.from < ready {
			part := min(owed, ready-from, back.time)
			a.inherit(s, back, from, from+part, where)
			owed, from = owed-part, from+part
		}
	}
	if from < ready {
		a.lose(s, own, from, ready, where)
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

// starving is how long a rank is kept from its core in the call or gap that it is now in.
func (a *analyzer) starving(r *rank) (most traffic.Time) {
	for _, t := range a.walk.Threads[r.id] {
		if t.Inside {
			most = max(most, t.Call.Starved)
		} else if !t.Finished {
			most = max(most, t.Call.StarvedBefore)
		}
	}
	return most
}

// inherit charges a part of a wait to the cause of the peer's setback.
func (a *analyzer) inherit(s *stretch, back *setback, from, to traffic.Time, where place) {
	if back.unbooked {
		a.lose(s, back.account, from, to, where)
	} else {
		a.follow(s, back.account, from, to)
	}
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
