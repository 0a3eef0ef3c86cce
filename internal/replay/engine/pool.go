package engine

import (
	"sync/atomic"

	"github.com/mpistalls/mpistalls/internal/replay/balance"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

// A pool poller works for one side, for both, or is parked.
const (
	both   = 2
	parked = 3
)

const (
	// superviseEvery lets the pool react within the default threshold of a stall.
	superviseEvery = 250_000
	// The pool grows when each poller has growAt requests to get through, two sweeps'
	// worth. It shrinks only far below that, so that it does not swing.
	growAt, shrinkAt = 64, 16
)

type poolPoller struct {
	*thread
	duty   atomic.Int32 // written by the supervisor
	worked atomic.Int64 // when it last had a request to test
	next   int          // the side to try first
}

func (r *poolPoller) wake() int64 {
	duty := int(r.duty.Load())
	r.asleep = duty == parked && len(r.roles) == 1
	switch duty {
	case parked:
		return r.now + wakeEarly + superviseEvery
	case both:
		return min(r.pollable(sends), r.pollable(recvs))
	}
	return r.pollable(duty)
}

func (r *poolPoller) turn() bool {
	s := int(r.duty.Load())
	if s >= both {
		if s = r.next; r.pollable(s) == transport.Never {
			s = 1 - s
		}
		r.next = 1 - s
	}
	moved := r.sweep(s)
	r.worked.Store(r.now)
	return moved
}

// A supervisor is the role that resizes or balances the pool. A poller holds no
// request between turns, so its duty can change at any moment.
type supervisor struct {
	*thread
	pollers  []*poolPoller
	active   int
	contexts [2]balance.Context
	last     int64
}

func (p *pass) addPool(next func() *thread) {
	c := &p.config
	s := &supervisor{active: c.Pollers}
	forSends := min(max(c.Pollers/2, c.Limits[sends].Min, c.Pollers-c.Limits[recvs].Max),
		c.Limits[sends].Max, c.Pollers-c.Limits[recvs].Min)
	for i := range c.Pollers {
		r := &poolPoller{thread: next(), next: i % 2}
		switch {
		case c.Balance == balance.None:
			r.duty.Store(both)
		case i >= forSends:
			r.duty.Store(recvs)
		}
		r.add(r)
		s.pollers = append(s.pollers, r)
	}
	for i, total := range p.totals {
		s.contexts[i] = balance.Context{Limits: c.Limits[i], Remaining: int64(total)}
	}
	s.thread = s.pollers[0].thread // which is never parked
	s.add(s)
}

func (s *supervisor) wake() int64 { return max(s.last, s.start.Load()) + superviseEvery }

func (s *supervisor) turn() bool {
	if s.config.Balance == balance.None {
		s.resize()
	} else {
		s.rebalance()
	}
	s.last = s.now
	return false
}

func (s *supervisor) idleFor(r *poolPoller) int64 {
	return s.now - max(r.worked.Load(), s.start.Load())
}

func (s *supervisor) resize() {
	pending := s.sides[sends].queue.Len() + s.sides[recvs].queue.Len()
	switch {
	case s.active < len(s.pollers) && pending > growAt*s.active:
		s.pollers[s.active].duty.Store(both)
		s.active++
	case s.active > s.config.MinPollers && pending < shrinkAt*(s.active-1):
		s.active--
		s.pollers[s.active].duty.Store(parked)
	default:
		return
	}
	s.out.Count(tracefile.Resizes, 1)
	s.note(tracefile.Event{Kind: tracefile.Resize, Start: s.now, End: s.now, Value: int32(s.active)})
}

func (s *supervisor) rebalance() {
	s.survey()
	from, n := s.config.Balance.Decide(&s.contexts)
	if n == 0 {
		return
	}
	to := 1 - from
	for range n {
		var idlest *poolPoller
		for _, r := range s.pollers {
			if int(r.duty.Load()) == from && (idlest == nil || s.idleFor(r) > s.idleFor(idlest)) {
				idlest = r
			}
		}
		idlest.duty.Store(int32(to))
		idlest.worked.Store(s.now)
	}
	s.out.Count(tracefile.Moves, int64(n))
	s.note(tracefile.Event{Kind: tracefile.MoveToSend + tracefile.EventKind(to), Start: s.now, End: s.now, Value: int32(s.contexts[to].Pollers + n)})
}

func (s *supervisor) survey() {
	const memory = 0.9 // the weight of earlier rounds in a rate
	elapsed := float64(s.now - max(s.last, s.start.Load()))
	for i := range s.contexts {
		c, remaining := &s.contexts[i], s.sides[i].remaining.Load()
		c.Rate = memory*c.Rate + (1-memory)*float64(c.Remaining-remaining)/elapsed
		c.Remaining, c.Pending, c.Pollers, c.Idle = remaining, s.sides[i].queue.Len(), 0, 0
	}
	for _, r := range s.pollers {
		c := &s.contexts[r.duty.Load()]
		if c.Pollers++; s.idleFor(r) > int64(balance.IdleLimit) {
			c.Idle++
		}
	}
}
