package poll

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/transport"
)

// A script is a port on which call n runs from 10n to 10n+1, and chosen requests are complete.
type script struct {
	transport.Port
	complete []transport.ID
	calls    int64
}

func (s *script) Test(id transport.ID) (transport.Call, int64, error) {
	var length [1]int64
	call, err := s.Testsome([]transport.ID{id}, length[:])
	return call, length[0], err
}

func (s *script) Testsome(ids []transport.ID, lengths []int64) (transport.Call, error) {
	for i, id := range ids {
		if lengths[i] = transport.Pending; slices.Contains(s.complete, id) {
			lengths[i] = int64(100 + id)
		}
	}
	s.calls++
	return transport.Call{Enter: 10 * s.calls, Return: 10*s.calls + 1}, nil
}

func span(from, to transport.ID) (ids []transport.ID) {
	for id := from; id < to; id++ {
		ids = append(ids, id)
	}
	return ids
}

func TestSweepIsBounded(t *testing.T) {
	const n = 200
	for _, c := range []struct {
		name      string
		mode      Mode
		firstOnly bool
		until     int64
		calls     int64
		tested    transport.ID
	}{
		{"a slice of tests", Test, false, transport.Never, testSlice, testSlice},
		{"one batch", Testsome, false, 0, 1, transport.MaxBatch},
		{"the first success", Test, true, transport.Never, 3, 3},
		{"a deadline", Test, false, 21, 2, 2},
		{"successes go on past a deadline", Test, false, 31, 5, 5},
	} {
		port, q := &script{complete: span(2, 4)}, NewQueue(n)
		q.Put(span(0, n)...)
		p := Poller{Port: port, Records: make([]transport.Record, n), Mode: c.mode, FirstOnly: c.firstOnly}
		completed, err := p.Sweep(q, c.until)

		// The untested requests keep their turn, and those that failed go to the back.
		want := slices.Concat(span(c.tested, n), span(0, 2), span(4, c.tested))
		left := make([]transport.ID, n)
		if left = left[:q.take(left)]; err != nil || port.calls != c.calls || completed != n-len(want) || !slices.Equal(left, want) {
			t.Errorf("%s: %d calls completed %d (%v), and left %v", c.name, port.calls, completed, err, left)
		}
	}
}

func TestRecord(t *testing.T) {
	for _, mode := range []Mode{Test, Testsome} {
		port, q := &script{}, NewQueue(1)
		q.Put(0)
		p := Poller{Port: port, Records: make([]transport.Record, 1), Mode: mode}
		for sweep := range 4 { // The last finds the queue empty.
			if sweep == 2 {
				port.complete = span(0, 1)
			}
			_, _ = p.Sweep(q, transport.Never)
		}
		if want := (transport.Record{Missed: 21, Tested: 30, Done: 31, Length: 100, Tests: 3}); p.Records[0] != want || port.calls != 3 {
			t.Errorf("%s: %d calls gave %+v, want %+v", mode, port.calls, p.Records[0], want)
		}
	}
}

func TestQueueWrapsAround(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacity := rapid.IntRange(1, 9).Draw(t, "capacity")
		q, model, next, peak := NewQueue(capacity), []transport.ID{}, transport.ID(0), 0
		fresh := func(most int) []transport.ID {
			from := next
			next += rapid.Int32Range(0, int32(most)).Draw(t, "n")
			return span(from, next)
		}
		for range 20 {
			front := fresh(capacity - len(model))
			back := fresh(capacity - len(model) - len(front))
			q.restore(front, back)
			model = slices.Concat(front, model, back)
			peak = max(peak, len(model))

			got := fresh(capacity + 1)
			want := model[:min(len(got), len(model))]
			if got, model = got[:q.take(got)], model[len(want):]; !slices.Equal(got, want) || q.Len() != len(model) || q.Peak() != peak {
				t.Fatalf("took %v, want %v; length %d, peak %d", got, want, q.Len(), q.Peak())
			}
		}
	})
}

// The loopback refuses a request that is tested after it has completed.
func TestPollersShareAQueue(t *testing.T) {
	const n = 2000
	requests := make([]transport.Request, n)
	for id := range requests {
		requests[id] = transport.Request{Op: transport.Op(id / (n / 2)), Tag: int32(id % (n / 2)), Size: int64(id)}
	}
	port, q, records := transport.NewLoopback(requests).Port(0), NewQueue(n), make([]transport.Record, n)
	var completed atomic.Int64
	var pollers sync.WaitGroup
	for _, mode := range []Mode{Test, Test, Testsome, Testsome} {
		pollers.Go(func() {
			for p := (Poller{Port: port, Records: records, Mode: mode}); completed.Load() < n && !t.Failed(); runtime.Gosched() {
				done, err := p.Sweep(q, transport.Never)
				if completed.Add(int64(done)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for id := range transport.ID(n) {
		if _, err := port.Post(id); err != nil {
			t.Error(err)
		}
		q.Put(id)
	}
	pollers.Wait()
	for id, r := range records[:n/2] {
		if r.Done == 0 || r.Length != int64(id+n/2) {
			t.Fatalf("receive %d has %+v", id, r)
		}
	}
}
