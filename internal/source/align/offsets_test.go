package align

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestOffsets(t *testing.T) {
	for _, c := range []struct {
		name        string
		ranks       int
		bounds      []Bound
		add         []int64
		uncertainty int64
	}{
		{"causal clocks stay", 2, []Bound{{0, 1, 10}, {1, 0, 30}}, []int64{0, 0}, 30},
		{"just far enough", 2, []Bound{{0, 1, -100}, {1, 0, 130}}, []int64{0, 100}, 30},
		{"one way", 2, []Bound{{0, 1, -5}}, []int64{0, 5}, unbounded},
		{"a ring holds one-way links", 3, []Bound{{0, 1, 1}, {1, 2, 2}, {2, 0, 4}}, []int64{0, 0, 0}, 6},
		{"one fast clock moves alone", 4, []Bound{{0, 1, -50}, {0, 2, -50}, {1, 0, 60}, {2, 0, 60}}, []int64{0, 50, 50, 50}, 10},
		{"a contradiction is shared", 2, []Bound{{0, 1, -100}, {1, 0, 20}}, []int64{0, 60}, 40},
		{"nothing to align", 1, []Bound{{0, 0, -9}}, []int64{0}, 0},
	} {
		add, uncertainty, _ := Offsets(c.ranks, c.bounds)
		if !slices.Equal(add, c.add) || uncertainty != c.uncertainty {
			t.Errorf("%s: got %v ± %d, want %v ± %d", c.name, add, uncertainty, c.add, c.uncertainty)
		}
	}
}

// skewed returns bounds between random ranks whose clocks are ahead by skew.
func skewed(random *rand.Rand, ranks, links int) (bounds []Bound, skew []int64) {
	for range ranks {
		skew = append(skew, random.Int64N(5000))
	}
	for range links {
		from, to := random.Int32N(int32(ranks)), random.Int32N(int32(ranks))
		bounds = append(bounds, Bound{from, to, random.Int64N(300) + skew[to] - skew[from]})
	}
	return bounds, skew
}

func TestTruthLiesWithinTheUncertainty(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		ranks := 2 + random.IntN(12)
		if seed == 0 {
			ranks = 1024
		}
		bounds, skew := skewed(random, ranks, ranks*(1+random.IntN(30)))
		add, uncertainty, _ := Offsets(ranks, bounds)
		for _, b := range bounds {
			if b.Slack+add[b.To]-add[b.From] < 0 {
				t.Fatalf("seed %d: %v is still violated", seed, b)
			}
			if wrong := skew[b.To] + add[b.To] - skew[b.From] - add[b.From]; max(wrong, -wrong) > uncertainty {
				t.Fatalf("seed %d: ranks %d and %d are %d apart, beyond %d", seed, b.From, b.To, wrong, uncertainty)
			}
		}
	}
}

func TestContradictionsEndWithTheLeastTolerance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rank := rapid.Int32Range(0, 5)
		bounds := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Bound {
			return Bound{rank.Draw(t, "from"), rank.Draw(t, "to"), rapid.Int64Range(-1e12, 1e12).Draw(t, "slack")}
		})).Draw(t, "bounds")
		add, _, tolerance := Offsets(6, bounds)
		for _, b := range bounds {
			if b.From != b.To && b.Slack+add[b.To]-add[b.From] < -tolerance {
				t.Fatalf("%v is violated by more than %d", b, tolerance)
			}
		}
		forward, _ := newGraphs(6, bounds)
		if less, _ := forward.lift(tolerance - 1); tolerance > 0 && less != nil {
			t.Fatalf("a tolerance under %d would do", tolerance)
		}
	})
}

func BenchmarkContradictoryAllToAll(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	bounds, _ := skewed(random, 1024, 1<<20)
	for i := range bounds {
		bounds[i].Slack -= random.Int64N(200)
	}
	for b.Loop() {
		Offsets(1024, bounds)
	}
}
