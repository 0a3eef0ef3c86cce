package engine

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/replay/balance"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/poll"
	"github.com/mpistalls/mpistalls/transport"
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(32) // A thread of the engine never gives its place in Go's scheduler up.
	m.Run()
}

// eachConfig runs a test for every model, with each way to poll and to use threads.
func eachConfig(t *testing.T, test func(*testing.T, Config)) {
	limits := [2]balance.Limits{{Min: 1, Max: 3, Step: 1}, {Min: 1, Max: 3, Step: 1}}
	for _, c := range []Config{
		{Model: Pollers}, {Model: Single},
		{Model: Steal, Workers: 4, Compute: 20 * time.Microsecond, ComputeShare: 0.2},
		{Model: Pool, Injectors: 2, Pollers: 3, MinPollers: 1},
		{Model: Pool, Injectors: 1, Pollers: 4, MinPollers: 1, Balance: balance.Idle, Limits: limits},
		{Model: Pool, Injectors: 1, Pollers: 4, MinPollers: 1, Balance: balance.Rate, Limits: limits},
	} {
		eachMode(t, c, test)
	}
}

func eachMode(t *testing.T, c Config, test func(*testing.T, Config)) {
	c.Crowded = true
	for _, c.Poll = range []poll.Mode{poll.Test, poll.Testsome} {
		for _, c.OwnThreads = range []bool{false, true} {
			if !c.OwnThreads || c.Model != Single {
				t.Run(fmt.Sprintf("%s,%s,%s,own=%v", c.Model, c.Balance, c.Poll, c.OwnThreads), func(t *testing.T) { test(t, c) })
			}
		}
	}
}

// traffic is a log of two ranks that ticks once a nanosecond. Messages must be added in order of time.
type traffic [2][]mpiuse.Request

// add logs n messages that are posted at one time, and received a tick later.
func (l *traffic) add(n int, src, tag int32, at time.Duration) *traffic {
	for range n {
		r := mpiuse.Request{Posted: mpiuse.Ticks(at), Done: mpiuse.Ticks(at + 1), Size: int64(1 + len(l[0])), Tag: tag, Peer: src}
		l[1-src] = append(l[1-src], r)
		r.Peer, r.Send = 1-src, true
		l[src] = append(l[src], r)
	}
	return l
}

func (l *traffic) engines(t *testing.T, c Config, pace inject.Pace) (engines [2]*Engine) {
	t.Helper()
	must(t, c.Check())
	step := &mpiuse.Step{Requests: l[:], Subtypes: []mpiuse.Subtype{{Name: "xv"}}}
	pairs, _, err := mpiuse.Match(step)
	must(t, err)
	for i := range engines {
		plan, err := inject.NewPlan(step, pairs, inject.Options{Process: int32(i), Pace: pace, TickRate: 1e9})
		must(t, err)
		engines[i] = New(c, plan)
	}
	return engines
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is one pass of one engine, and its port. The loopback behind it refuses
// a request that is posted or completed twice.
type rig struct {
	transport.Port
	engine *Engine
	out    *tracefile.Pass
	hooks  Hooks
	// held keeps a request pending, so that a test need not depend on timing.
	held func(transport.ID) bool

	calls, inFlight atomic.Int64
}

func connect(engines [2]*Engine) (rigs [2]*rig) {
	network := transport.NewLoopback(engines[0].requests, engines[1].requests)
	for i, e := range engines {
		port := network.Port(i)
		rigs[i] = &rig{Port: port, engine: e, held: func(transport.ID) bool { return false },
			out:   &tracefile.Pass{PassHeader: &tracefile.PassHeader{}, Records: make([]transport.Record, len(e.requests)), Room: make([]tracefile.Event, 1<<14)},
			hooks: Hooks{Start: func() (int64, error) { return port.Now(), nil }}}
	}
	return rigs
}

// alone returns the rig of process 0, whose peer has posted everything.
func alone(t *testing.T, engines [2]*Engine) *rig {
	rigs := connect(engines)
	for id := range engines[1].requests {
		_, err := rigs[1].Port.Post(transport.ID(id))
		must(t, err)
	}
	return rigs[0]
}

func (r *rig) Post(id transport.ID) (transport.Call, error) {
	r.calls.Add(1)
	if window := int64(r.engine.config.Window); r.engine.side(id) == sends && r.inFlight.Add(1) > window && window > 0 {
		return transport.Call{}, fmt.Errorf("send %d overfills a window of %d", id, window)
	}
	return r.Port.Post(id)
}

func (r *rig) Test(id transport.ID) (transport.Call, int64, error) {
	if r.calls.Add(1); r.held(id) {
		return transport.Call{Enter: r.Now(), Return: r.Now()}, transport.Pending, nil
	}
	call, length, err := r.Port.Test(id)
	if length != transport.Pending && r.engine.side(id) == sends {
		r.inFlight.Add(-1)
	}
	return call, length, err
}

func (r *rig) Testsome(ids []transport.ID, lengths []int64) (call transport.Call, err error) {
	call.Enter = r.Now()
	for i := 0; i < len(ids) && err == nil; i++ {
		_, lengths[i], err = r.Test(ids[i])
	}
	call.Return = r.Now()
	return call, err
}

func (r *rig) count(c tracefile.Counter) int64 { return atomic.LoadInt64(&r.out.Counters[c]) }

func (r *rig) run() error {
	deadline := time.AfterFunc(time.Minute, r.engine.Stop)
	err := r.engine.Run(r, r.out, make([]tracefile.Thread, tracefile.MaxThreads), r.hooks)
	if !deadline.Stop() {
		return fmt.Errorf("the pass hung, with counters %v", r.out.Counters)
	}
	return err
}

// drain runs the pass, and checks every record.
func (r *rig) drain() error {
	if err := r.run(); err != nil || r.out.Finished != 1 {
		return fmt.Errorf("the pass did not finish: %w", err)
	}
	for id, got := range r.out.Records {
		request := r.engine.requests[id]
		inOrder := r.out.Start <= got.Due && got.Due <= got.Enter && got.Enter <= got.Posted &&
			max(got.Posted, got.Missed) <= got.Tested && got.Tested <= got.Done
		if !inOrder || (got.Tests > 1) != (got.Missed != 0) || request.Op == transport.Irecv && got.Length != request.Size {
			return fmt.Errorf("request %d, %+v, has the record %+v", id, request, got)
		}
	}
	return nil
}

func (r *rig) events(kinds ...tracefile.EventKind) []tracefile.Event {
	return slices.DeleteFunc(slices.Clone(r.out.Room), func(e tracefile.Event) bool { return !slices.Contains(kinds, e.Kind) })
}
