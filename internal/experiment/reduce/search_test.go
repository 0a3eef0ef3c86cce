package reduce

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

const ms = traffic.Time(1e6)

// background is n messages between 8 ranks. A message's tag is its number.
func background(r *rand.Rand, n int) candidate {
	t := make(candidate, n)
	for i := range t {
		at, src := traffic.Time(i)*50_000, r.Int32N(8)
		t[i] = operation{traffic.Message{Send: traffic.End{Posted: at, Done: at + 9000}, Recv: traffic.End{Posted: at - 500, Done: at + 9000},
			Src: src, Dst: (src + 1 + r.Int32N(7)) % 8, SendOrder: int32(i), RecvOrder: int32(i),
			Size: 100 * (1 + r.Int64N(200)), Tag: int32(i), Subtype: uint16(r.IntN(6))}, recorded{group: int32(i)}}
	}
	return t
}

func has(t candidate, tags ...int32) bool {
	return len(t.where(func(_ int, m *operation) bool { return slices.Contains(tags, m.Tag) })) == len(tags)
}

// noisy is a machine on which the fault, when it strikes, costs lost. Large logs
// starve and have small slow calls, and any log has a large one now and then.
func noisy(r *rand.Rand, t candidate, cause finding.Cause, lost traffic.Time) outcome {
	o := outcome{Lost: map[finding.Cause]traffic.Time{}}
	if r.IntN(2000) < 200+len(t) {
		o.Lost[finding.Starved] = 200 * ms
	}
	if r.IntN(3000) < 60+len(t) {
		o.Lost[finding.SlowCall] = 2 * ms
	}
	if r.IntN(100) == 0 {
		o.Lost[finding.SlowCall] = 30 * ms
	}
	if lost > 0 {
		o.Lost[cause] += lost
	}
	o.Crossed = len(o.Lost) > 0
	return o
}

func simulate(full candidate, oracle func(candidate) outcome) (s *search, trials int, err error) {
	s = &search{}
	s.changed = func(Change) {}
	s.replay = func(t candidate) (outcome, error) {
		trials++
		return oracle(t), nil
	}
	err = s.run(full)
	return s, trials, err
}

// scale gives the number of seeds, and the size of the log.
func scale() (seeds, messages int) {
	if os.Getenv("MPISTALLS_LONG") != "" {
		return 200, 20_000
	}
	return 20, 3000
}

func TestFlakyFaults(t *testing.T) {
	seeds, n := scale()
	for _, c := range []struct {
		rate                float64
		needles             int
		percent, mostTrials int
	}{{1, 2, 100, 200}, {0.5, 2, 90, 450}, {1, 6, 100, 600}} {
		var counts []int
		good := 0
		for seed := range seeds {
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			var tags []int32
			for _, i := range r.Perm(n)[:c.needles] {
				tags = append(tags, int32(i))
			}
			s, trials, err := simulate(background(r, n), func(t candidate) outcome {
				if has(t, tags...) && r.Float64() < c.rate {
					return noisy(r, t, finding.SlowCall, 50*ms)
				}
				return noisy(r, t, finding.SlowCall, 0)
			})
			if err == nil && has(s.best(), tags...) && len(s.best()) <= 10 && s.target.cause == finding.SlowCall {
				good++
			} else {
				t.Log(seed, err, len(s.best()), has(s.best(), tags...), s.target, s.rate, trials)
			}
			counts = append(counts, trials)
		}
		slices.Sort(counts)
		median := counts[seeds/2]
		t.Logf("%d messages at rate %g: found in %d of %d searches; trials: median %d, most %d", c.needles, c.rate, good, seeds, median, counts[seeds-1])
		if 100*good < c.percent*seeds || median > c.mostTrials {
			t.Errorf("want %d%% found, with a median of at most %d trials", c.percent, c.mostTrials)
		}
	}
}

// The cost of a pattern grows with the square of its length, and varies from run to run.
func TestBulkStallKeepsItsPatternAndItsRate(t *testing.T) {
	seeds, n := scale()
	var counts []int
	bad := 0
	for seed := range seeds / 4 {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		full := background(r, n)
		for i := n / 3; i < 2*n/3; i += 2 {
			full[i].Src, full[i].Dst, full[i].Subtype, full[i].Size, full[i].Tag = 2, 5, 1, 64, -1
		}
		oracle := func(t candidate) outcome {
			share := float64(len(t.where(func(_ int, m *operation) bool { return m.Tag < 0 }))) / float64(n/6)
			lost := traffic.Time(float64(30*ms) * share * share * (1 + 0.2*r.NormFloat64()))
			if lost < ms {
				return outcome{}
			}
			return noisy(r, t, finding.MatchQueue, lost)
		}
		s, trials, err := simulate(full, oracle)
		var runs []outcome
		for range 100 {
			runs = append(runs, oracle(s.best()))
		}
		foreign, hits := len(s.best().where(func(_ int, m *operation) bool { return m.Tag >= 0 })), s.target.tally(runs).Hits
		if err != nil || foreign > 0 || len(s.best()) > n/18 || hits < 50 {
			bad++
			t.Logf("seed %d: %d messages, %d of them foreign, stall in %d of 100 runs, error %v", seed, len(s.best()), foreign, hits, err)
		}
		counts = append(counts, trials)
	}
	slices.Sort(counts)
	t.Logf("trials: median %d, most %d", counts[len(counts)/2], counts[len(counts)-1])
	if 10*bad > len(counts) {
		t.Errorf("%d of %d searches went wrong", bad, len(counts))
	}
}

func TestSizesAndGapsShrinkOnlyAsFarAsTheStallAllows(t *testing.T) {
	full := background(rand.New(rand.NewPCG(1, 3)), 500)
	full[20].Size = 1 << 20
	s, _, err := simulate(full, func(t candidate) outcome {
		return outcome{Crossed: has(t, 20, 400) && slices.ContainsFunc(t, func(m operation) bool { return m.Tag == 20 && m.Size > 4096 }) &&
			t[len(t)-1].Send.Posted-t[0].Send.Posted > 100_000}
	})
	best := s.best()
	if err != nil || len(best) != 2 || best[0].Size != 8192 || best[1].Size != smallSize {
		t.Fatalf("got %+v, %v", best, err)
	}
	if gap := best[1].Send.Posted - best[0].Send.Posted; gap <= 100_000 || gap > 400_000 {
		t.Errorf("the gap is %d ticks", gap)
	}
}

func TestStallThatNeverShows(t *testing.T) {
	_, trials, err := simulate(background(rand.New(rand.NewPCG(1, 4)), 100), func(candidate) outcome { return outcome{} })
	if !errors.Is(err, errRare) || trials != 20 {
		t.Errorf("got %v after %d trials", err, trials)
	}
}

func TestSlowLogIsSpared(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	full := background(r, 500)
	for i := range full {
		for _, at := range full[i : i+1].times() {
			*at += traffic.Time(i/100) * 2e9
		}
	}
	// The fault pauses just when the faster log is being measured, or first tried.
	for _, pauses := range [][]int{{3, 4}, {1, 2, 3, 4}} {
		slow, fast := 0, 0
		s, _, err := simulate(full, func(t candidate) outcome {
			o := outcome{Crossed: true, Took: 15 * time.Second, Lost: map[finding.Cause]traffic.Time{finding.SlowCall: 2 * ms}}
			if t.span() > 1e9 {
				slow++
			} else {
				fast++
			}
			if has(t, 20, 400) && !slices.Contains(pauses, fast) {
				o.Lost[finding.SlowCall] = 90 * ms
			}
			o.Crossed = len(t) > 100 || has(t, 20, 400)
			return o
		})
		if err != nil || slow != 2 || len(s.best()) != 2 {
			t.Errorf("pauses %v: %d messages after %d slow runs; error %v", pauses, len(s.best()), slow, err)
		}
	}
}

func TestABulkStallStaysClearOfTheLimit(t *testing.T) {
	s := &search{limit: 10 * ms}
	s.changed = func(Change) {}
	s.replay = func(c candidate) (outcome, error) {
		lost := traffic.Time(len(c)) * ms
		return outcome{Crossed: lost > s.limit, Lost: map[finding.Cause]traffic.Time{finding.MatchQueue: lost}}, nil
	}
	if err := s.run(background(rand.New(rand.NewPCG(1, 7)), 100)); err != nil || len(s.best()) != 15 {
		t.Errorf("%d messages of 1 ms each for a limit of 10 ms; error %v", len(s.best()), err)
	}
}
