package place

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/traffic"
)

// optimum finds the least largest load by dynamic programming over subsets,
// which shares nothing with the balancer's own search.
func optimum(p Problem) int64 {
	weight := make([]int64, 1<<len(p.Loads))
	for set := 1; set < len(weight); set++ {
		weight[set] = weight[set&(set-1)] + p.Loads[bits.TrailingZeros(uint(set))]
	}
	best := slices.Repeat([]int64{math.MaxInt64}, len(weight))
	best[0] = 0
	for range p.Nodes {
		for set := len(best) - 1; set > 0; set-- {
			for part := set; part > 0; part = (part - 1) & set {
				if p.Cap == 0 || bits.OnesCount(uint(part)) <= p.Cap {
					best[set] = min(best[set], max(weight[part], best[set^part]))
				}
			}
		}
	}
	return best[len(best)-1]
}

func drawProblem(t *rapid.T, maxRanks, maxNodes int) Problem {
	// Sizes come from the seed, because rapid's own draws favour trivial ones.
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))
	ranks := 1 + rng.IntN(maxRanks)
	p := randomProblem(rng, ranks, 1+rng.IntN(maxNodes), rng.IntN(4), shapes[rng.IntN(len(shapes))].load)
	if rapid.Bool().Draw(t, "capped") {
		p.Cap = (ranks+p.Nodes-1)/p.Nodes + rng.IntN(2)
	}
	return p
}

var shapes = []struct {
	name string
	load func(*rand.Rand) int64
}{
	{"uniform", func(r *rand.Rand) int64 { return r.Int64N(1e6) }},
	{"narrow", func(r *rand.Rand) int64 { return 1000 + r.Int64N(1000) }},
	{"ties", func(r *rand.Rand) int64 { return r.Int64N(6) }},
	{"skewed", func(r *rand.Rand) int64 { return int64(1e6 * math.Exp(r.NormFloat64())) }},
}

func randomProblem(rng *rand.Rand, ranks, nodes, degree int, load func(*rand.Rand) int64) Problem {
	p := Problem{Nodes: nodes}
	for r := range ranks {
		p.Loads = append(p.Loads, load(rng))
		for range degree {
			p.Links = append(p.Links, link(int32(r), int32((r+rng.IntN(2000))%ranks), rng.Int64N(1000)))
		}
	}
	return p
}

// solveAndCheck holds what Solve promises of any problem.
func solveAndCheck(t rapid.TB, p Problem) Score {
	node, err := p.Solve()
	if err != nil {
		t.Fatal(err)
	}
	got, block := p.Score(node), p.Score(Block(len(p.Loads), p.Nodes))
	if again, _ := p.Solve(); len(node) != len(p.Loads) || !slices.Equal(node, again) {
		t.Fatalf("%d ranks gave %v, then %v", len(p.Loads), node, again)
	}
	if got.Largest > block.Largest || got.Largest == block.Largest && got.Between > block.Between {
		t.Fatalf("%+v is worse than the block layout's %+v", got, block)
	}
	if p.Cap > 0 && got.MaxRanks > p.Cap || got.MinRanks == 0 && got.MaxRanks > 1 {
		t.Fatalf("nodes hold %d to %d ranks, with a cap of %d", got.MinRanks, got.MaxRanks, p.Cap)
	}
	return got
}

func TestNearTheOptimum(t *testing.T) {
	maxRanks, worst := 11, 1.0
	if os.Getenv("MPISTALLS_LONG") != "" {
		maxRanks = 15
	}
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t, maxRanks, 6)
		got, want := solveAndCheck(t, p).Largest, optimum(p)
		if float64(got) > 1.05*float64(want) {
			t.Fatalf("%+v: largest load %d, but %d is possible", p, got, want)
		}
		worst = max(worst, float64(got)/float64(max(1, want)))
	})
	t.Logf("at worst %.4f times the optimum", worst)
}

func TestLargerProblemsKeepThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t, 1500, 300)
		for len(p.Loads) <= annealRanks { // smaller ones take longer, and are tested above
			p.Loads, p.Cap = append(p.Loads, p.Loads...), 2*p.Cap
		}
		solveAndCheck(t, p)
	})
}

func TestTreeAloneBalancesAcrossBranches(t *testing.T) {
	p := Problem{Nodes: 100, Cap: 10_000}
	for r := range 10_000 {
		p.Loads = append(p.Loads, int64(1+r/100))
	}
	l := newLayout(p, Block(len(p.Loads), p.Nodes))
	l.spread(newGraph(len(p.Loads), nil), int64(tolerance*float64(sum(p.Loads))/100))
	if got := p.Score(l.node).Imbalance; got > 1.02 {
		t.Errorf("imbalance %.3f, from 1.98", got)
	}
}

func TestHeavyPartnersShareANode(t *testing.T) {
	p := Problem{Loads: slices.Repeat([]int64{10}, 16), Nodes: 4}
	for r := range int32(8) {
		p.Links = append(p.Links, link(r, r+8, 1000), link(r, r+1, 1))
	}
	node, err := p.Solve()
	if err != nil {
		t.Fatal(err)
	}
	for r := range 8 {
		if node[r] != node[r+8] {
			t.Errorf("ranks %d and %d are apart in %v", r, r+8, node)
		}
	}
	if got := p.Score(node).Imbalance; got != 1 {
		t.Errorf("imbalance %v", got)
	}
}

func TestTooFewPlaces(t *testing.T) {
	_, err := Problem{Loads: make([]int64, 9), Nodes: 2, Cap: 4}.Solve()
	if err == nil || !strings.Contains(err.Error(), "use 3 nodes, or allow 5") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSolve100000(b *testing.B) {
	const ranks = 100_000
	for _, nodes := range []int{2, 1000, 25_000} {
		for _, limit := range []int{0, ranks / nodes} {
			p := randomProblem(rand.New(rand.NewPCG(1, 2)), ranks, nodes, 13, shapes[3].load)
			p.Cap = limit
			b.Run(fmt.Sprintf("nodes=%d/cap=%d", nodes, limit), func(b *testing.B) {
				var node []int32
				for b.Loop() {
					node, _ = p.Solve()
				}
				after, before := p.Score(node), p.Score(Block(ranks, nodes))
				b.ReportMetric(after.Imbalance, "imbalance")
				b.ReportMetric(float64(after.Between)/float64(before.Between), "cut/block")
			})
		}
	}
}

func link(a, b int32, bytes int64) traffic.Volume {
	return traffic.Volume{Src: a, Dst: b, Bytes: bytes}
}
