//go:build linux && cgo

package inorder

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/traffic"
)

// An Executor runs a script. Set its fields before Run.
type Executor struct {
	// Sites gives the probe's number for each of the program's sites; nil for none.
	Sites []int32
	// Crowded says that there are more threads than cores, so each gives its core up while it waits.
	Crowded bool
	// SharedCore makes only time on the core count towards a gap.
	SharedCore bool
	// Progress, if set, is called all through every gap.
	Progress func()
	// Patience is how long a thread stays at an Await, or waits for a turn that does not move. The program had
	// a choice there, so its order may be impossible with another eager limit. 0 is for ever.
	Patience time.Duration
	// GaveUp counts the waits that ran out of patience.
	GaveUp atomic.Int64

	script  *Script
	threads []*thread
	turn    atomic.Int32
	overrun int64         // by which gaps have ended late; the thread whose turn it is owns it
	turned  atomic.Int64  // when it was last passed on
	moving  atomic.Int64  // when the gap before that turn ends, or ended
	busy    []atomic.Bool // by request, with several threads: one of them is in a call on it
}

type thread struct {
	*Executor
	*mpi.Caller
	wants    atomic.Int32 // the turn that it sleeps for, or 0
	finished atomic.Int64 // of its steps, with several threads
	needs    []need       // those still to come
	stamps   []int64
	deferred []int32
	began    int64 // its current wait, or 0 if that has not been timed yet
	err      error
}

// NewExecutor gives a script its memory, and touches it so that no page fault falls into a run.
func NewExecutor(w *mpi.World, s *Script) (*Executor, error) {
	s.List()
	calls := make([]mpi.Call, len(s.Actions))
	for i := range s.Actions {
		calls[i] = s.Actions[i].Call
	}
	callers, err := w.NewCallers(max(1, len(s.Threads)), s.Needs, calls)
	if err != nil {
		return nil, err
	}
	for offset, used := range s.Used {
		clear(callers[0].Buffers[offset:][:used])
	}
	e := &Executor{script: s}
	for _, c := range callers {
		e.threads = append(e.threads, &thread{Executor: e, Caller: c, deferred: make([]int32, 0, s.Requests)})
	}
	if len(callers) > 1 {
		e.busy = make([]atomic.Bool, s.Requests)
	}
	return e, nil
}

var epoch = time.Now()

// now is cheaper than mpi.Now, since it stays in Go.
func now() int64 { return int64(time.Since(epoch)) }

// Run goes through the script once, with its first thread on the caller's. Only
// failed is told of an error, at once and from any thread, since the others may never return.
func (e *Executor) Run(failed func(error)) {
	e.turn.Store(0)
	e.overrun = 0
	e.turned.Store(now())
	for i, needs := range e.script.needs {
		e.threads[i].needs = needs
		e.threads[i].finished.Store(0)
	}
	var others sync.WaitGroup
	for i, steps := range e.script.Threads {
		if i > 0 {
			others.Go(func() {
				runtime.LockOSThread()
				e.threads[i].run(steps, failed)
			})
		}
	}
	if len(e.script.Threads) > 0 {
		e.threads[0].run(e.script.Threads[0], failed)
	}
	others.Wait()
	for _, t := range e.threads {
		t.drain(failed)
	}
}

// Steps makes some steps of the script's actions on the caller's thread. It appends the
// clock to stamps at each Stamp, in nanoseconds, and allocates nothing if they have room.
func (e *Executor) Steps(steps []Step, stamps []int64) (_ []int64, err error) {
	t := e.threads[0]
	t.stamps, t.needs = stamps, nil
	t.run(steps, func(failure error) { err = failure })
	return t.stamps, err
}

func (t *thread) run(steps []Step, failed func(error)) {
	for i := 0; i < len(steps) && t.err == nil; i++ {
		s := &steps[i]
		if s.Enter != 0 {
			t.awaitTurn(s.Enter)
		}
		if t.awaitNeeds(i); s.Enter != 0 {
			t.moving.Store(t.turned.Load() + int64(s.Gap))
			t.compute(t.turned.Load(), s)
			t.passTurn(s.Enter)
		} else if s.Gap > 0 {
			t.compute(now(), s)
		}
		if t.act(&t.script.Actions[s.Action]); t.busy != nil {
			t.finished.Store(int64(i) + 1)
		}
		if s.Exit != 0 {
			t.awaitTurn(s.Exit)
			t.passTurn(s.Exit)
		}
	}
	if t.err != nil {
		failed(t.err)
	}
}

// descheduled is the least step of the clock, in a loop that reads it, which means that the core was taken.
const descheduled = 50_000

// timerSlack is by how much Linux lets a sleep run over.
const timerSlack = 50_000

func (t *thread) compute(from int64, s *Step) {
	repaid := min(t.overrun, int64(s.Starved))
	before, end := from, from+int64(s.Gap)-repaid
	// With a core of its own, spinning is as good and more exact.
	if t.Crowded && t.Progress == nil && s.Slept > timerSlack {
		host.Sleep(int64(s.Slept) - timerSlack)
		before = now()
		end = max(end, before+int64(s.Gap-s.Slept)-repaid)
	}
	for before < end {
		if t.Progress != nil {
			t.Progress()
		}
		after := now()
		if t.SharedCore && after-before > descheduled {
			end += after - before
		}
		before = after
	}
	if t.overrun -= repaid; before-end > descheduled {
		t.overrun += before - end
	}
}

func (t *thread) awaitTurn(turn int32) {
	const longestNap = 100_000_000 // so that patience can run out
	for t.began = 0; t.turn.Load() < turn-1; {
		// Its turn may be far off, so only the time in which the others stand still counts.
		if t.began = max(cmp.Or(t.began, now()), t.turned.Load(), t.moving.Load()); t.tired() {
			return
		}
		if !t.Crowded {
			continue
		}
		if t.wants.Store(turn); t.turn.Load() < turn-1 {
			host.SleepWhile(&t.wants, turn, longestNap)
		}
		t.wants.Store(0)
	}
}

// awaitNeeds waits for what a step cannot do without. The turns see to that, as long as they are kept.
func (t *thread) awaitNeeds(step int) {
	for ; len(t.needs) > 0 && t.needs[0].step <= step; t.needs = t.needs[1:] {
		for after := t.needs[0].after; (t.script.unordered || t.GaveUp.Load() > 0) && t.threads[after.thread].finished.Load() <= int64(after.step); {
			host.Yield()
		}
	}
}

func (t *thread) passTurn(turn int32) {
	t.turned.Store(now())
	for passed := t.turn.Load(); passed < turn && !t.turn.CompareAndSwap(passed, turn); {
		passed = t.turn.Load()
	}
	for _, other := range t.threads {
		if wants := other.wants.Load(); wants != 0 && wants <= turn+1 && other.wants.CompareAndSwap(wants, 0) {
			host.Wake(&other.wants)
		}
	}
}

// tired reports whether a wait has run out of patience, which halves each time.
func (t *thread) tired() bool {
	const shortest = 10 * time.Millisecond
	if t.began == 0 {
		t.began = now()
	}
	if t.Patience == 0 || now()-t.began < int64(max(t.Patience>>t.GaveUp.Load(), shortest)) {
		return false
	}
	t.GaveUp.Add(1)
	return true
}

func (t *thread) call(call *mpi.Call, site int32) bool {
	if site < 0 || t.Sites == nil {
		site = traffic.None
	} else {
		site = t.Sites[site]
	}
	succeeded, err := t.Do(call, site)
	if err != nil && t.err == nil {
		t.err = err
	}
	return succeeded || err != nil
}
