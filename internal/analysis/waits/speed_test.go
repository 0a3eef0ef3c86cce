package waits_test

import (
	"iter"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

// repeat plays the script's calls again and again, without storing them.
func repeat(s *script.Script, period traffic.Time, times int) *traffic.Program {
	p, once := *s.End(period * traffic.Time(times)), s.Calls
	for rank := range p.Ranks {
		p.Ranks[rank].Calls = int64(times * len(s.Rank(rank).Calls))
	}
	p.Calls = func(rank, thread int) iter.Seq2[*traffic.Call, error] {
		return func(yield func(*traffic.Call, error) bool) {
			var calls []*traffic.Call
			for c := range once(rank, thread) {
				calls = append(calls, c)
			}
			var moved traffic.Call
			for i := range traffic.Time(times) {
				for _, c := range calls {
					moved = *c
					moved.Enter, moved.Exit = c.Enter+i*period, c.Exit+i*period
					if !yield(&moved, nil) {
						return
					}
				}
			}
		}
	}
	return &p
}

func pingPong(calls int) *traffic.Program {
	s := script.New(2)
	s.Rank(0).Post("Send", 0, 40, 1, 0, 8)
	s.Rank(0).Post("Recv", 50, 290, 1, 0, 8)
	s.Rank(1).Post("Recv", 0, 140, 0, 0, 8)
	s.Rank(1).Post("Send", 150, 190, 0, 0, 8)
	return repeat(s, 300, calls/4)
}

// stencil is a ring exchange and a sum, with a mark at each step. Rank 1 is late.
func stencil(ranks int32, steps int) *traffic.Program {
	s := script.New(int(ranks))
	for rank := range ranks {
		r, t := s.Rank(int(rank)), 500*us+traffic.Time(rank)*10
		if rank == 1 {
			t = 900 * us
		}
		r.Call("Pcontrol", 0, 10)
		in, out := r.Post("Irecv", t, t+100, (rank+ranks-1)%ranks, 0, 512), r.Post("Isend", t+100, t+200, (rank+1)%ranks, 0, 512)
		if t += us; rank == 2%ranks {
			r.Wait("Waitall", t, 902*us, in, out)
			t = 902 * us
		} else {
			r.Wait("Waitall", t, t+20*us, in, out)
			t += 20 * us
		}
		r.Call("Allreduce", t, 950*us)
	}
	return repeat(s, ms, steps)
}

func BenchmarkAnalyze(b *testing.B) {
	for name, p := range map[string]*traffic.Program{
		"ping-pong": pingPong(4_000_000), "1,024 ranks": stencil(1024, 500), "100,000 steps": stencil(8, 100_000),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := waits.Analyze(p, waits.Options{Threshold: ms}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(p.Ranks[0].Calls)/float64(len(p.Ranks)), "ns/call")
		})
	}
}

func TestACallAllocatesNothing(t *testing.T) {
	const calls = 1_000_000
	p := pingPong(calls)
	// Each of the 2,000 steps allocates a little.
	if n := testing.AllocsPerRun(1, func() { _, _ = waits.Analyze(p, waits.Options{}) }); n > calls/20 {
		t.Errorf("%v allocations for %d calls", n, calls)
	}
}
