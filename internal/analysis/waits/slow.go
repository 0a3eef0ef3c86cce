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
		if c.Exit > s.rank.slow.to {
			s.rank.slow = *s.rank.setbacks.back(0)
		}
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
	allowed += longTest * traffic.Time(s.failed) // of one sweep over many requests
	return allowed + slowByte*traffic.Time(max(bytes, s.rank.inFlight)), bytes, k
}

// slowAfter explains a stretch from the time that nothing more had to be posted.
// It returns the part that was still waiting for another rank, and names that rank in n.
func (a *analyzer) slowAfter(s *stretch, ops []*traffic.Op, ready traffic.Time, n *need) (waited traffic.Time) {
	c, from, to := s.Call, ready, s.to
	allowed, bytes, k := a.allowance(s, ops)
	here := place{site: c.Site, function: c.Function}
	if to-from <= allowed {
		if held := (sample{length: s.to - s.from, slow: to - from, end: to, bytes: bytes}); c.Function == send && held.bulk() && s.starved == 0 {
			account := a.account(key{kind: k, function: send, rank: s.Rank, bulk: true, allowed: true})
			account.add(held)
			account.bytes += bytes
			a.charge(s, account, from, to, here)
		}
		return 0
	}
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
	// Another thread's slow call may hold the library's lock, or a post that the peer needs.
	if part := min(s.rank.slow.during(from, to), to-from); part > 0 {
		a.follow(s, s.rank.slow.account, from, from+part)
		from += part
	}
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
		account = a.account(key{kind: k, function: c.Function, rank: s.Rank, bulk: held.bulk()})
		account.add(held)
		account.bytes += bytes
	}
	a.lose(s, account, from, to, here)
	a.stall(from, to)
	return waited
}

func (a *analyzer) stall(from, to traffic.Time) {
	s := &a.steps.at(to).Stalls
	if s.Max = max(s.Max, to-from); to-from > a.Threshold {
		s.Count++
		s.Time += a.stalled.add(from, to)
	}
}
