package synth

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// like returns a real step as SWIFT logged it, its tick rate, and a copy of it.
func like(t *testing.T, run string, step int, o Options) (logged *mpiuse.Step, rate float64, copied *mpiuse.Step) {
	t.Helper()
	src, err := source.Open([]string{"../../testdata/" + run}, mpiuse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s, err := src.Load(step)
	if err != nil {
		t.Fatal(err)
	}
	log, err := Like(s, o)
	if err != nil {
		t.Fatal(err)
	}
	if logged, err = src.Logs.Read(step); err != nil {
		t.Fatal(err)
	}
	return logged, src.Logs.Run.TickRate, log.Step()
}

// A shape holds sorted samples of what a copy must keep.
type shape map[string][]float64

func shapeOf(s *mpiuse.Step, tickRate float64) shape {
	sh := shape{}
	for _, requests := range s.Requests {
		sh["peers"] = append(sh["peers"], float64(peers(requests)))
		burst := 0.0
		for i, q := range requests {
			sh["sizes"] = append(sh["sizes"], float64(q.Size))
			if burst++; i+1 == len(requests) {
				break
			}
			gap := float64(requests[i+1].Posted-q.Posted) / tickRate
			sh["gaps"] = append(sh["gaps"], math.Round(4*math.Log2(gap*1e9+100)))
			if gap > 100e-6 {
				sh["bursts"], burst = append(sh["bursts"], burst), 0
			}
		}
	}
	for _, samples := range sh {
		slices.Sort(samples)
	}
	return sh
}

// distance is the largest difference between two cumulative distributions.
func (a shape) distance(b shape, of string) float64 {
	return stat.KolmogorovSmirnov(a[of], nil, b[of], nil)
}

func TestLikeKeepsSizesBurstsAndPeers(t *testing.T) {
	for _, c := range []struct {
		run         string
		step, ranks int
	}{{"gravity-8", 14, 0}, {"gravity-8", 14, 24}, {"gravity-32", 6, 0}, {"gravity-32", 6, 128}, {"rt-4", 2, 4}} {
		logged, rate, copied := like(t, c.run, c.step, Options{Ranks: c.ranks})
		pairUp(t, copied)
		want, got := shapeOf(logged, rate), shapeOf(copied, 1e9)
		for _, of := range []string{"sizes", "gaps", "bursts", "peers"} {
			if d := want.distance(got, of); !(d < 0.01) {
				t.Errorf("%+v: the %s differ by %.3f", c, of, d)
			}
		}
	}
}

func TestLikeAtAnyScale(t *testing.T) {
	for _, ranks := range []int{2, 3, 9, 21} {
		for _, messages := range []int{50, 3000} {
			_, _, s := like(t, "gravity-8", 14, Options{Ranks: ranks, Messages: messages})
			sent := make([]int, ranks)
			for _, p := range pairUp(t, s) {
				sent[p.Send.Rank]++
			}
			if slices.Min(sent) != messages || slices.Max(sent) != messages {
				t.Errorf("%d ranks sent %v messages, want %d each", ranks, sent, messages)
			}
		}
	}
}

func TestLikeKeepsSizesWithMoreMessages(t *testing.T) {
	logged, rate, s := like(t, "gravity-2", 14, Options{Ranks: 4, Messages: 6000})
	if d := shapeOf(logged, rate).distance(shapeOf(s, 1e9), "sizes"); d > 0.03 {
		t.Errorf("the sizes differ by %.3f", d)
	}
}

func TestLikeIsOneConnectedJob(t *testing.T) {
	_, _, s := like(t, "sedov-4", 4, Options{Ranks: 32, Seed: 1})
	reached := []int32{0}
	for i := 0; i < len(reached); i++ {
		for _, q := range s.Requests[reached[i]] {
			if !slices.Contains(reached, q.Peer) {
				reached = append(reached, q.Peer)
			}
		}
	}
	if len(reached) != 32 {
		t.Errorf("rank 0 reaches only %v", reached)
	}
}
