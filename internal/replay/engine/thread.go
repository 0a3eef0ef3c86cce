package engine

import (
	"iter"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/poll"
	"github.com/mpistalls/mpistalls/transport"
)

const (
	// A thread that may sleep wakes this long before it is needed, since waking takes time.
	wakeEarly  = 200_000
	longestNap = 2_000_000
)

// A role is the work of one goroutine.
type role interface {
	// wake says when the role next has something to do.
	wake() int64
	// turn does a bounded piece of it, and reports whether that moved the pass on.
	turn() bool
}

// A thread is an OS thread and the roles that take turns on it. It is also the
// port through which they call MPI, so that it sees where its time goes.
type thread struct {
	*pass
	port  transport.Port
	slot  *tracefile.Thread
	index int32
	main  bool // runs the hooks

	roles     []role
	injectors []*inject.Injector
	poller    poll.Poller

	now     int64 // the latest reading of the clock
	nextDue int64 // of its injectors, at which a sweep should end
	asleep  bool  // its only role has gone to sleep
	timer
}

func newThread(p *pass, port transport.Port, slot *tracefile.Thread, index int32, main bool) *thread {
	t := &thread{pass: p, port: port, slot: slot, index: index, main: main}
	t.poller = poll.Poller{Port: t, Records: p.out.Records, Mode: p.config.Poll, FirstOnly: p.config.Model == Steal}
	return t
}

func (t *thread) add(r role) { t.roles = append(t.roles, r) }

func (t *thread) adopt(in *inject.Injector) *inject.Injector {
	in.Prepare(t, t.out.Records)
	t.injectors = append(t.injectors, in)
	return in
}

// serve runs the thread's roles through the pass. It calls ready once it needs nothing more.
func (t *thread) serve(ready func()) {
	turns := make([]func() (bool, bool), len(t.roles))
	for i, r := range t.roles {
		turns[i] = func() (bool, bool) { return r.turn(), true }
		if len(t.roles) > 1 && t.config.Model != Single {
			// The goroutines hand the thread to each other directly, so that
			// neither Go's scheduler nor the kernel's is part of the measurement.
			next, stop := iter.Pull(func(yield func(bool) bool) {
				for moved := false; yield(moved); {
					moved = r.turn()
				}
			})
			defer stop()
			next()
			turns[i] = next
		}
	}
	t.meter.open()
	defer t.meter.close()

	ready()
	for t.start.Load() == 0 && !t.stopped.Load() {
		host.Yield()
		t.port.Now() // Go cannot preempt a bare yield, so without a call the runtime could not stop the world.
	}
	t.startTiming()
	for !t.drained() && !t.stopped.Load() {
		t.round(turns)
	}
	t.stopTiming()
	if t.main && t.hooks.Finish != nil {
		t.hooks.Finish()
	}
}

// round gives a turn to each role that has something to do.
func (t *thread) round(turns []func() (bool, bool)) {
	ran, moved, earliest := false, false, transport.Never
	for i, r := range t.roles {
		if wake := r.wake(); wake > t.now {
			earliest = min(earliest, wake)
			continue
		}
		t.lookAhead()
		progress, _ := turns[i]()
		ran, moved = true, moved || progress
	}
	if t.main && t.nudged.Load() {
		t.nudged.Store(false)
		t.hooks.Chore()
	}
	if !ran {
		t.lookAhead()
		t.idle(earliest)
	} else if !moved && t.config.Crowded {
		host.Yield()
		t.Now()
	}
}

// lookAhead tells the pollers, and the watchdog, when the next post is due.
func (t *thread) lookAhead() {
	t.nextDue = transport.Never
	for _, in := range t.injectors {
		t.nextDue = min(t.nextDue, in.Due())
	}
	t.slot.NextDue = t.nextDue
}

// idle passes a little of the time until a role has something to do. A thread
// that waits for another's work does not know for how long, so it stays awake.
func (t *thread) idle(until int64) {
	nap := min(until-wakeEarly-t.now, longestNap)
	switch {
	case nap > 0 && (t.asleep || t.config.Crowded && until != transport.Never):
		t.sleep(nap)
	case t.config.Crowded:
		host.Yield()
	}
	t.Now()
}

// Now implements transport.Port.
func (t *thread) Now() int64 {
	now := t.port.Now()
	t.observe(transport.Call{Enter: now, Return: now}, tracefile.Gap, -1)
	return now
}

// Post implements transport.Port.
func (t *thread) Post(id transport.ID) (transport.Call, error) {
	t.slot.Inside = int64(tracefile.PostCall)
	call, err := t.port.Post(id)
	t.observe(call, tracefile.PostCall, id)
	return call, err
}

// Test implements transport.Port.
func (t *thread) Test(id transport.ID) (transport.Call, int64, error) {
	t.slot.Inside = int64(tracefile.TestCall)
	call, length, err := t.port.Test(id)
	t.observe(call, tracefile.TestCall, id)
	return call, length, err
}

// Testsome implements transport.Port.
func (t *thread) Testsome(ids []transport.ID, lengths []int64) (transport.Call, error) {
	t.slot.Inside = int64(tracefile.TestCall)
	call, err := t.port.Testsome(ids, lengths)
	t.observe(call, tracefile.TestCall, -1)
	return call, err
}
