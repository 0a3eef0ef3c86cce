package engine

import (
	"sync/atomic"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/poll"
	"github.com/mpistalls/mpistalls/transport"
)

const (
	// injectorTurn is how long an injector that is behind keeps a shared thread.
	injectorTurn = 150_000
	// Cold posts take about four times as long. With as many in a turn, a warm-up has as many requests
	// pending as a timed pass, so MPI's pools have their full size by then.
	warmupTurn = 4 * injectorTurn
	// unpolledAfter is how long a side may go untested before that is recorded.
	unpolledAfter = 250_000
)

// A pass is what the roles share while they run.
type pass struct {
	*Engine
	out   *tracefile.Pass
	hooks Hooks
	sides [2]side
	start atomic.Int64 // 0 until the schedule has begun
	err   atomic.Pointer[error]
}

type side struct {
	queue     *poll.Queue
	remaining atomic.Int64
	// polled is when a request was last tested, or the queue stopped being empty.
	polled atomic.Int64
	_      [64]byte // The two sides are written by different threads.
}

func newPass(e *Engine, out *tracefile.Pass, hooks Hooks) *pass {
	p := &pass{Engine: e, out: out, hooks: hooks}
	for i, total := range e.totals {
		p.sides[i].queue = poll.NewQueue(total)
		p.sides[i].remaining.Store(int64(total))
	}
	return p
}

// threads builds the model's roles and gives them to threads.
func (p *pass) threads(port transport.Port, slots []tracefile.Thread) []*thread {
	threads := make([]*thread, p.config.Threads())
	for i := range threads {
		threads[i] = newThread(p, port, &slots[i], int32(i), i == len(threads)-1)
	}
	given := 0
	next := func() *thread {
		given++
		return threads[min(given, len(threads))-1]
	}
	if p.config.Model == Steal {
		p.addWorkers(next)
		return threads
	}
	for _, in := range p.injectors {
		t := next()
		t.add(&injector{t, t.adopt(in)})
	}
	if p.config.Model == Pool {
		p.addPool(next)
		return threads
	}
	for s := range p.sides {
		t := next()
		t.add(&poller{t, s})
	}
	return threads
}

func (p *pass) begin() {
	start, err := p.hooks.Start()
	if err != nil {
		p.fail(err)
		return
	}
	for _, in := range p.injectors {
		in.Start(start)
	}
	p.out.Start = start
	p.start.Store(start)
}

func (p *pass) drained() bool {
	return p.sides[recvs].remaining.Load() == 0 && p.sides[sends].remaining.Load() == 0
}

func (p *pass) fail(err error) {
	p.err.CompareAndSwap(nil, &err)
	p.Stop()
}

func (p *pass) end() error {
	p.out.Raise(tracefile.PeakSendQueue, int64(p.sides[sends].queue.Peak()))
	p.out.Raise(tracefile.PeakRecvQueue, int64(p.sides[recvs].queue.Peak()))
	if err := p.err.Load(); err != nil {
		return *err
	}
	if p.drained() {
		p.out.Finished = 1
	}
	return nil
}

// post makes the posts that are due and hands them to the pollers.
func (t *thread) post(in *inject.Injector) bool {
	if t.config.OwnThreads { // A poller is waiting for each one.
		return t.postBurst(in, 1) > 0
	}
	const burst = 16
	until := t.now + injectorTurn
	if t.out.Warmup != 0 {
		until = t.now + warmupTurn
	}
	n := t.postBurst(in, burst)
	for last := n; last == burst && t.now < until; {
		last = t.postBurst(in, burst)
	}
	return n > 0
}

func (t *thread) postBurst(in *inject.Injector, limit int) int {
	if most := t.config.MaxPending; most > 0 && t.sides[sends].queue.Len()+t.sides[recvs].queue.Len() >= most {
		return 0
	}
	ids, err := in.Post(t.now, limit)
	if err != nil {
		t.fail(err)
	}
	for rest := ids; len(rest) > 0; {
		s, run := t.side(rest[0]), 1
		for run < len(rest) && t.side(rest[run]) == s {
			run++
		}
		if t.sides[s].queue.Len() == 0 {
			t.sides[s].polled.Store(t.now)
		}
		t.sides[s].queue.Put(rest[:run]...)
		rest = rest[run:]
	}
	t.slot.Progress += int64(len(ids))
	return len(ids)
}

// sweep tests a slice of one side, and reports whether anything completed.
func (t *thread) sweep(s int) bool {
	side := &t.sides[s]
	if side.queue.Len() == 0 { // Another poller came first.
		return false
	}
	if since := side.polled.Load(); t.now-since > unpolledAfter {
		t.note(tracefile.Event{Kind: tracefile.SendsUnpolled + tracefile.EventKind(s), Start: since, End: t.now})
	}
	n, err := t.poller.Sweep(side.queue, t.nextDue)
	if err != nil {
		t.fail(err)
	}
	side.polled.Store(t.now)
	if n == 0 {
		return false
	}
	if s == sends {
		t.window.Release(n)
	}
	t.slot.Progress += int64(n)
	side.remaining.Add(int64(-n))
	return true
}

// pollable is 0, meaning now, when a side has requests to test, and otherwise Never.
func (p *pass) pollable(s int) int64 {
	if p.sides[s].queue.Len() > 0 {
		return 0
	}
	return transport.Never
}

// An injector is the role that only posts.
type injector struct {
	*thread
	in *inject.Injector
}

func (r *injector) wake() int64 { return r.in.Due() }
func (r *injector) turn() bool  { return r.post(r.in) }

// A poller is the role that only tests one side.
type poller struct {
	*thread
	own int
}

func (r *poller) wake() int64 { return r.pollable(r.own) }
func (r *poller) turn() bool  { return r.sweep(r.own) }
