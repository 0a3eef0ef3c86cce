package engine

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/replay/balance"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

// Random steps run until what is particular to the model has happened in one.
func TestEachRequestCompletesOnce(t *testing.T) {
	least, seed := 2, uint64(0)
	if mpitest.Long() {
		least = 30
	}
	eachConfig(t, func(t *testing.T, c Config) {
		var unseen []tracefile.Counter
		switch {
		case c.Model == Steal:
			unseen = []tracefile.Counter{tracefile.Steals, tracefile.Sleeps}
		case c.Balance != balance.None:
			unseen = []tracefile.Counter{tracefile.Moves}
		case c.Model == Pool:
			unseen = []tracefile.Counter{tracefile.Resizes}
		}
		for n := 0; n < least || len(unseen) > 0; n++ {
			if seed++; n > 200 {
				t.Fatalf("counters %v stayed at 0", unseen)
			}
			for _, r := range runRandomStep(t, c, seed) {
				unseen = slices.DeleteFunc(unseen, func(c tracefile.Counter) bool { return r.count(c) > 0 })
			}
		}
	})
}

// runRandomStep makes two passes, since an engine serves many, and returns the second.
func runRandomStep(t *testing.T, c Config, seed uint64) (rigs [2]*rig) {
	random, l := rand.New(rand.NewPCG(seed, 0)), &traffic{}
	for burst := range 3 {
		for range 3 {
			l.add(random.IntN(40), random.Int32N(2), random.Int32N(6), time.Duration(burst)*1500*time.Microsecond)
		}
	}
	c.Window = []int{0, 0, 16, 64}[random.IntN(4)]
	pace := []inject.Pace{inject.Log, inject.Causal, inject.ASAP}[random.IntN(3)]
	engines := l.engines(t, c, pace)
	for pass := range 2 {
		rigs = connect(engines)
		other := make(chan error)
		go func() { other <- rigs[1].drain() }()
		if err := errors.Join(rigs[0].drain(), <-other); err != nil {
			t.Fatalf("seed %d, pace %s, window %d, pass %d: %v", seed, pace, c.Window, pass, err)
		}
	}
	return rigs
}

func TestStop(t *testing.T) {
	eachConfig(t, func(t *testing.T, c Config) {
		engines := new(traffic).add(50, 0, 0, 0).add(50, 1, 0, 0).add(1, 0, 0, time.Hour).engines(t, c, inject.Log)
		r := alone(t, engines)
		var atStop atomic.Int64
		r.held = func(transport.ID) bool {
			if r.calls.Load() > 300 && !r.engine.stopped.Load() {
				r.engine.Stop()
				atStop.Store(r.calls.Load())
			}
			return true
		}
		must(t, r.run())
		if late := r.calls.Load() - atStop.Load(); r.out.Finished != 0 || late > int64(c.Roles())*transport.MaxBatch {
			t.Errorf("finished is %d, and %d calls came after Stop; want no more than a turn of each role", r.out.Finished, late)
		}
		r = alone(t, engines)
		if must(t, r.run()); r.calls.Load() != 0 {
			t.Errorf("the next pass made %d calls", r.calls.Load())
		}
	})
}

func TestErrorsEndThePass(t *testing.T) {
	eachConfig(t, func(t *testing.T, c Config) {
		l, broken := new(traffic).add(5, 0, 0, 0), errors.New("no start")
		r := alone(t, l.engines(t, c, inject.ASAP))
		r.hooks.Start = func() (int64, error) { return 0, broken }
		if err := r.run(); !errors.Is(err, broken) || r.calls.Load() != 0 || r.out.Start != 0 {
			t.Errorf("a failed start gave %v after %d calls", err, r.calls.Load())
		}
		r = alone(t, l.engines(t, c, inject.ASAP))
		_, _ = r.Port.Post(3)
		if err := r.run(); err == nil || err.Error() != "request 3 was posted twice" || r.out.Finished != 0 {
			t.Errorf("a failed post gave %v", err)
		}
	})
}

func TestNudge(t *testing.T) {
	eachMode(t, Config{Model: Pollers}, func(t *testing.T, c Config) {
		r := alone(t, new(traffic).add(1, 0, 0, 0).engines(t, c, inject.ASAP))
		var chores atomic.Int64
		r.hooks.Chore = func() { chores.Add(1) }
		r.held = func(transport.ID) bool { return chores.Load() == 0 }
		r.engine.Nudge()
		if must(t, r.drain()); chores.Load() != 1 {
			t.Errorf("%d chores for one nudge", chores.Load())
		}
	})
}

// The runtime allocates now and then for itself, so one clean pass in several is
// the test. What the engine allocates shows in every pass.
func TestTimedSectionDoesNotAllocate(t *testing.T) {
	eachConfig(t, func(t *testing.T, c Config) {
		c.Window = 64
		engines := new(traffic).add(100, 0, 0, 0).add(100, 1, 1, 0).add(100, 1, 2, 2*time.Millisecond).engines(t, c, inject.Causal)
		var counts []uint64
		for !slices.Contains(counts, 0) {
			if len(counts) == 30 {
				t.Fatalf("the passes allocated %v times", counts)
			}
			var before, after runtime.MemStats
			r := alone(t, engines)
			r.hooks.Start = func() (int64, error) { runtime.ReadMemStats(&before); return r.Now(), nil }
			r.hooks.Finish = func() { runtime.ReadMemStats(&after) }
			must(t, r.drain())
			counts = append(counts, after.Mallocs-before.Mallocs)
		}
	})
}

// A poller can find a queue empty, because another has just taken its requests.
func TestAnEmptySideIsNotUnpolled(t *testing.T) {
	r := alone(t, new(traffic).add(1, 0, 0, 0).engines(t, Config{Model: Single}, inject.ASAP))
	own := newThread(newPass(r.engine, r.out, r.hooks), r, &tracefile.Thread{}, 0, true)
	own.now = r.Now()
	if own.sweep(sends); len(r.events(tracefile.SendsUnpolled)) != 0 {
		t.Error("sends went unpolled while there were none")
	}
	own.sides[sends].queue.Put(0)
	own.now += 2 * unpolledAfter
	if own.sweep(sends); len(r.events(tracefile.SendsUnpolled)) != 1 {
		t.Error("a send that waited for its test was not recorded")
	}
}
