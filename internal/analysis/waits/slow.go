package waits

import (
	"math/bits"

	"github.com/mpistalls/mpistalls/traffic"
)

// What a healthy MPI may take. Each is several times what Open MPI and MPICH take
// over TCP, so that only a fault or a network slower than 4 Gbit/s exceeds it.
const (
	slowCall     = 50 * microsecond  // for a call that waits for nobody
	slowTransfer = 100 * microsecond // for a message, or one round of a collective
	slowRequest  = 2 * microsecond   // for each further request of a call
	slowByte     = 2                 // nanoseconds
	slowOther    = 5 * millisecond   // for making a communicator, a window or a file

	// alwaysEager is the size up to which no MPI waits for the receive of a standard send.
	alwaysEager = 256
	// peersAsked bounds the ranks that are examined for one slow call.
	peersAsked = 32
)

var send, _ = traffic.Lookup("MPI_Send")

// excessAlone returns what a call that waits for nobody lost to the system, and to MPI.
func (s *stretch) excessAlone() (system, mpi traffic.Time) {
	c := s.Call
	bytes := c.Bytes
	for _, op := range s.Posted {
		bytes += op.Size
	}
	if c.Function.Class() == traffic.Testing {
		bytes += s.rank.inFlight // a test may move any message
	}
	system = min(c.Starved, c.Exit-c.Enter)
	requests := traffic.Time(len(c.Posted) + len(c.Done) + len(c.Awaited))
	if mpi = c.Exit - c.Enter - system; mpi <= slowCall+slowRequest*requests+slowByte*traffic.Time(bytes) {
		return system, 0
	}
	if prolongs(system, mpi) {
		return 0, system + mpi
	}
	return system, mpi
}

// prolongs reports whether time without a core only drew out a call that was slow anyway.
// A rank that shares its core with one other gets half of it.
func prolongs(system, mpi traffic.Time) bool { return system <= 2*mpi }

// foresee sets a rank back as it enters a slow call, because others may feel that before it returns.
func (a *analyzer) foresee(s *stretch) {
	c := s.Call
	if s.system, s.mpi = s.excessAlone(); s.system > 0 {
		s.rank.suffer(a.rankAccount(starved, s.rank), c.Enter, c.Enter+s.system, s.system, false)
	}
	if s.mpi > 0 {
		s.rank.suffer(a.rankAccount(slowInside, s.rank), c.Exit-s.mpi, c.Exit, s.mpi, false)
	}
}

// slowAlone charges what foresee found. A slow call counts in full even while another
// thread computes: it was meant to return at once, so its thread had other work.
func (a *analyzer) slowAlone(s *stretch) {
	c := s.Call
	here := place{site: c.Site, function: c.Function}
	if s.system > 0 {
		a.charge(s, a.rankAccount(starved, s.rank), s.from, s.from+s.system, here)
	}
	if s.mpi > 0 {
		whole := *s
		whole.exposure, whole.share = 1, 1
		a.charge(&whole, a.rankAccount(slowInside, s.rank), s.to-s.mpi, s.to, here)
		a.stall(s.to-s.mpi, s.to)
	}
}

// allowance is what the requests may take once all ends are posted, and what they move.
func (a *analyzer) allowance(s *stretch, ops []*traffic.Op) (allowed traffic.Time, bytes int64, k kind) {
	allowed, k = slowTransfer+a.ClockError, slowMessage
	if len(ops) == 0 && s.Call.Function.Class() == traffic.Timed {
		return slowOther + slowByte*traffic.Time(s.Call.Bytes), s.Call.Bytes, unexplained
	}
	for _, op := range ops {
		size := op.Size
		if op.Done == traffic.Never && op.Kind == traffic.Receive {
			if p := a.walk.Partner(op); p != nil {
				size = p.Size
			}
		}
		allowed += slowRequest
		switch m := op.Meeting; {
		case m != nil && op.Function.Class().Collective():
			rounds := traffic.Time(bits.Len(uint(len(m.Arrivals))))
			size, k = max(size, s.Call.Received), slowMeeting
			allowed += (rounds - 1) * (slowTransfer + slowByte*traffic.Time(size))
		case m != nil || op.Kind >= traffic.Collective:
			allowed, k = allowed+slowOther, unexplained
		}
		bytes += size
	}
	if s.spin { // its tests were all quick, so none moved other messages
		return allowed + slowByte*traffic.Time(bytes), bytes, k
	}
	return allowed + slowByte*traffic.Time(max(bytes, s.rank.inFlight)), bytes, k
}

// slowAfter explains a stretch from the time that nothing more had to be posted.
// It returns the part that was still waiting for another rank, and names that rank in n.
func (a *analyzer) slowAfter(s *stretch, ops []*traffic.Op, ready traffic.Time, n *need) (waited traffic.Time) {
	c, from, to := s.Call, ready, s.to
	allowed, bytes, k := a.allowance(s, ops)
	if to-from <= allowed {
		return 0
	}
	here := place{site: c.Site, function: c.Function}
	h := a.holdUp(s, ops, ready)
	if h.absent > 0 && to-from-h.absent <= allowed+s.starved+s.slept {
		// The message moved as soon as the peer was back.
		if waited = h.absent; ready == s.from {
			n.kind, n.peer = noProgress, h.away.id
		}
		a.hop(s, h.away.id, h.returned, traffic.None)
		rest := a.blamePeer(s, h.away, from, from+h.absent, h.where)
		a.lose(s, a.rankAccount(noProgress, h.away), rest, from+h.absent, h.where)
		a.rankAccount(noProgress, h.away).bytes += bytes
		a.stall(rest, from+h.absent)
		if from += h.absent; to-from <= allowed {
			return waited
		}
	}
	// spend gives the next part of the stretch to a cause that is not MPI's.
	spend := func(k kind, r *rank, time traffic.Time) {
		if time = min(time, to-from); time > 0 {
			a.lose(s, a.rankAccount(k, r), from, from+time, here)
			if waited == 0 && ready == s.from {
				n.kind, n.peer = k, r.id
			}
			waited, from = waited+time, from+time
		}
	}
	spend(pollDelay, s.rank, s.slept)
	system := s.starved
	for _, peer := range h.needed {
		rest := a.blamePeer(s, peer, from, to, h.where)
		if rest > from && waited == 0 && ready == s.from {
			n.kind, n.peer = noProgress, peer.id
		}
		waited, from = waited+rest-from, rest
		system = max(system, peer.starvedSince(ready))
	}
	if rest := to - from - system; rest <= allowed || !prolongs(system, rest) {
		spend(starved, s.rank, s.starved)
		for _, peer := range h.needed {
			spend(starved, peer, peer.starvedSince(ready))
		}
	}
	if to-from <= allowed {
		return waited
	}
	var account *account
	switch held := (sample{s.to - s.from, to - from, s.to, bytes, s.rank.inFlight, s.spin, len(h.needed) == 0}); {
	case k == unexplained:
		account = a.rankAccount(k, s.rank)
	case c.Function == send && bytes <= alwaysEager && held.alone:
		account = a.rankAccount(slowInside, s.rank)
	default:
		account = a.account(key{k, c.Function, s.Rank, held.bulk()})
		account.add(held)
		account.bytes += bytes
	}
	a.lose(s, account, from, to, here)
	a.stall(from, to)
	return waited
}

// A holdUp is what the other ends of some requests did while both were posted.
type holdUp struct {
	needed           []*rank // whose calls the requests may have depended on
	away             *rank   // of those, the one that stayed out of MPI longest
	absent, returned traffic.Time
	where            place // of its post
}

func (a *analyzer) holdUp(s *stretch, ops []*traffic.Op, ready traffic.Time) holdUp {
	h := holdUp{needed: a.peers[:0], where: place{site: traffic.None}}
	ask := func(rank, site int32, function traffic.Function) {
		if rank == s.Rank || !a.isRank(rank) || len(h.needed) == peersAsked || len(h.needed) > 0 && h.needed[len(h.needed)-1].id == rank {
			return
		}
		peer := &a.ranks[rank]
		h.needed = append(h.needed, peer)
		if absent, returned := peer.absent(ready); h.away == nil || absent > h.absent {
			h.away, h.absent, h.returned, h.where = peer, absent, returned, place{site: site, function: function}
		}
	}
	for _, op := range ops {
		if m := op.Meeting; m != nil {
			for i := range min(len(m.Arrivals), 4*peersAsked) {
				if member := &m.Arrivals[i]; member.Entered != traffic.Never && (member.Op != nil || op.ID != 0 || a.ranks[member.Rank].awaySince > ready) {
					ask(member.Rank, member.Site, member.Function)
				}
			}
			continue
		}
		if op.Kind > traffic.Probe || op.Cancelled {
			continue
		}
		switch p := a.walk.Partner(op); {
		case op.Kind == traffic.StandardSend && op.Size <= alwaysEager && a.isRank(op.Peer):
			// It needs the receiver only when the queues are full, and then ends as that returns.
			if _, returned := a.ranks[op.Peer].absent(ready); s.to-returned < slowCall {
				ask(op.Peer, traffic.None, 0)
			}
		case p == nil:
			ask(op.Peer, traffic.None, 0)
		case p.Done > ready+slowCall:
			ask(op.Peer, p.Site, p.By)
		}
	}
	a.peers = h.needed
	return h
}

// blamePeer charges the time in which a peer had no core or was in a slow call of
// its own. It returns where the rest of the stretch begins.
func (a *analyzer) blamePeer(s *stretch, peer *rank, from, to traffic.Time, where place) traffic.Time {
	at := from
	for i := 0; at < to; i++ {
		back := peer.setbacks.back(i)
		if back == nil || back.to <= from && i > 1 {
			break
		}
		if k := back.account.kind; back.account.rank == peer.id && (k == starved || k == slowInside) {
			if part := min(min(back.to, to)-max(back.from, from), to-at); part > 0 {
				a.inherit(s, back, at, at+part, where)
				at += part
			}
		}
	}
	return at
}

// starvedSince is the time without a core in the rank's present or last stretches, if they reach past a time.
func (r *rank) starvedSince(t traffic.Time) (most traffic.Time) {
	for i := range r.threads {
		if th := &r.threads[i]; th.inside || th.to > t {
			most = max(most, th.starved)
		}
	}
	return most
}

func (a *analyzer) stall(from, to traffic.Time) {
	s := &a.steps.at(to).Stalls
	if s.Max = max(s.Max, to-from); to-from > a.Threshold {
		s.Count++
		s.Time += a.stalled.add(from, to)
	}
}
