// Package engine runs one process's share of a pass. Every model is a set of
// roles over the same injectors, queues and records, and each role is a
// goroutine that either has an OS thread or takes turns on one.
package engine

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

// The two sides.
const (
	sends = 0
	recvs = 1
)

// Hooks are how the engine's owner takes part in a pass. All run on the
// goroutine that called Run.
type Hooks struct {
	// Start is called once everything is ready. It returns the time at which the
	// schedule begins. From its return to the last completion, nothing allocates.
	Start func() (int64, error)
	// Finish, if set, is called at the end of that timed section.
	Finish func()
	// Chore is called between turns after a Nudge.
	Chore func()
	// Sample, if set, is called about once a millisecond.
	Sample func()
}

// An Engine runs the passes of one plan.
type Engine struct {
	config    Config
	requests  []transport.Request
	injectors []*inject.Injector
	window    *inject.Window
	totals    [2]int

	stopped, nudged atomic.Bool
}

// New prepares an engine. The configuration must have passed its Check.
func New(c Config, plan *inject.Plan) *Engine {
	e := &Engine{config: c, requests: plan.Requests}
	if c.Window > 0 {
		e.window = inject.NewWindow(c.Window)
	}
	e.injectors = plan.Injectors(max(1, map[Model]int{Pool: c.Injectors, Steal: c.Workers}[c.Model]), e.window)
	for id := range plan.Requests {
		e.totals[e.side(transport.ID(id))]++
	}
	return e
}

func (e *Engine) side(id transport.ID) int {
	if e.requests[id].Op == transport.Irecv {
		return recvs
	}
	return sends
}

// Stop ends the pass at once, without draining, and every later one. Any goroutine may call it.
func (e *Engine) Stop() { e.stopped.Store(true) }

// Nudge asks for one call of the Chore hook. Any goroutine may call it.
func (e *Engine) Nudge() { e.nudged.Store(true) }

// Run makes one pass, and returns when it has drained or been stopped. The
// caller's OS thread is the last of the threads, and the only one if the roles
// take turns. slots has a place for each.
func (e *Engine) Run(port transport.Port, out *tracefile.Pass, slots []tracefile.Thread, hooks Hooks) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	p := newPass(e, out, hooks)
	threads := p.threads(port, slots)

	var ready, finished sync.WaitGroup
	ready.Add(len(threads) - 1)
	for _, t := range threads[:len(threads)-1] {
		finished.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			t.serve(ready.Done)
		})
	}
	threads[len(threads)-1].serve(func() {
		ready.Wait()
		p.begin()
	})
	finished.Wait()
	return p.end()
}
