package engine

import (
	"math"
	"sync/atomic"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

// wakeEvery is how long a worker with nothing to do sleeps.
const wakeEvery = 1_000_000

// A worker is a SWIFT runner. Its queue holds its compute tasks and, for workers
// 0 and 1, the pending sends and receives. It posts its share of the envelopes.
type worker struct {
	*thread
	in     *inject.Injector
	number int
	all    []*worker
	taken  atomic.Int64 // compute tasks of its queue that some worker has run
	victim int          // where it last stole

	firstTask, busyUntil, asleepUntil int64
}

func (p *pass) addWorkers(next func() *thread) {
	all := make([]*worker, len(p.injectors))
	for i, in := range p.injectors {
		t := next()
		all[i] = &worker{thread: t, in: t.adopt(in), number: i, all: all, victim: i}
		_, phase := math.Modf(float64(p.config.Process*len(all)+i) * math.Phi)
		all[i].firstTask = int64(phase * float64(p.config.Compute))
		t.add(all[i])
	}
}

func (w *worker) wake() int64 { return max(w.busyUntil, min(w.asleepUntil, w.in.Due())) }

func (w *worker) turn() bool {
	w.asleep, w.asleepUntil = false, 0
	w.Now()
	posted := w.post(w.in)
	found, moved := w.visit(w, posted)
	for range len(w.all) - 1 {
		if found || posted {
			break
		}
		if w.victim = (w.victim + 1) % len(w.all); w.victim == w.number {
			w.victim = (w.victim + 1) % len(w.all)
		}
		if found, moved = w.visit(w.all[w.victim], false); found {
			w.out.Count(tracefile.Steals, 1)
		}
	}
	if !found && !posted && w.number > recvs {
		w.asleep, w.asleepUntil = len(w.roles) == 1, w.now+wakeEvery
		w.out.Count(tracefile.Sleeps, 1)
	}
	return posted || moved
}

// visit takes work from the owner's queue. Communication comes first, as its
// weight does in SWIFT: a compute task starts only when that has got nowhere.
func (w *worker) visit(owner *worker, busy bool) (found, moved bool) {
	for s := range w.sides {
		if s%len(w.all) == owner.number && w.pollable(s) != transport.Never {
			found, moved = true, w.sweep(s) || moved
		}
	}
	if !moved && !busy && owner.takeTask(w.now) {
		w.busyUntil = w.now + int64(w.config.Compute)
		w.note(tracefile.Event{Kind: tracefile.Compute, Start: w.now, End: w.busyUntil})
		found = true
	}
	return found, moved
}

// takeTask claims a compute task from w's queue, which fills at a steady rate.
// Any worker may call it.
func (w *worker) takeTask(now int64) bool {
	c := &w.config
	elapsed := now - w.start.Load() - w.firstTask
	if c.Compute == 0 || elapsed < 0 {
		return false
	}
	arrived := 1 + int64(float64(elapsed)*c.ComputeShare/float64(c.Compute))
	taken := w.taken.Load()
	w.out.Raise(tracefile.PeakTaskQueue, arrived-taken)
	return taken < arrived && w.taken.CompareAndSwap(taken, taken+1)
}
