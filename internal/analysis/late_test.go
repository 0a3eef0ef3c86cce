package analysis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestAPlantedDelayIsTheOnlyFinding(t *testing.T) {
	for seed := range seeds(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			ranks, rounds := []int{2, 3, 4, 8, 32}[seed%5], 2+random.IntN(30)
			if seed < 2 {
				ranks, rounds = 1024, 10
			}
			p := plant{[]finding.Cause{finding.LateSender, finding.LateReceiver}[seed%2],
				random.IntN(ranks), random.IntN(rounds), between(random, 3*ms, 20*ms) << random.IntN(6)}
			skew := make([]traffic.Time, ranks)
			for r := range skew {
				skew[r] = between(random, 0, 3*ms)
			}
			messages := exchange(random, ranks, rounds, p)
			log := logged(t, ranks, messages, skew...)
			replay, _ := replayed(ranks, "log", messages)
			for _, s := range []*traffic.Step{log, replay} {
				r := analyze(t, s)
				wantFirst(t, r, p.cause, p.rank, p.delay)
				if len(r.Findings) > 1 || len(r.Outliers) > 0 {
					t.Errorf("also found %v and %v", r.Findings[1:], r.Outliers)
				}
				if began := r.Chain.Hops[0]; began.Rank != p.rank || began.Cause != p.cause {
					t.Errorf("the chain began with %+v", began)
				}
				if !r.Findings[0].StandsOut {
					t.Errorf("rank %d does not stand out", p.rank)
				}
			}
		})
	}
}

func TestAChainAmidOtherTrafficIsChargedToItsRoot(t *testing.T) {
	for seed := range seeds(50) {
		random := rand.New(rand.NewPCG(seed, 2))
		ranks, delay := 3+random.IntN(6), between(random, 5*ms, 100*ms)
		messages, order, at := chatter(random, ranks, 50, 2*delay, noDelay), random.Perm(ranks), delay
		for i := range ranks - 1 {
			messages = append(messages, message(order[i], order[i+1], at, 0, at+10*us))
			at += between(random, 10*us, 200*us)
		}
		r := analyze(t, logged(t, ranks, messages))
		wantFirst(t, r, finding.LateSender, order[0], delay)
		if c := r.Chain; len(r.Findings) != 1 || c.Length != ranks-1 || c.Hops[0].Rank != order[0] || c.Costliest() != c.Hops[0] {
			t.Fatalf("seed %d: findings %v, chain %+v", seed, r.Findings, c)
		}
	}
}

func TestEachLinkOfAChainPaysForWhatItAdds(t *testing.T) {
	s := logged(t, 4, []traffic.Message{
		message(1, 2, 30*ms, 0, 30*ms),
		message(2, 3, 40*ms, 0, 45*ms), // 10 ms of its own, then 5 ms in transit
		message(3, 0, 45*ms, 0, 45*ms),
	})
	r := analyze(t, s)
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprintf("%s %d %d", f.Cause, f.Rank, f.Time/ms))
	}
	if want := "[late-sender 1 30 late-sender 2 10 unexplained 3 5]"; fmt.Sprint(got) != want || r.Lost != 45*ms {
		t.Errorf("got %v and %d lost, want %s", got, r.Lost, want)
	}
	p, _ := s.Pass(0)
	if f := r.Causes.OfStall(&p.Messages[1]); f == nil || f.Cause != finding.Unexplained {
		t.Errorf("the second transit is put down to %v", f)
	}
}

func TestTimeBeforeARankBeganToWaitIsItsOwn(t *testing.T) {
	r := analyze(t, logged(t, 3, []traffic.Message{message(1, 2, 30*ms, 20*ms, 30*ms), message(2, 0, 30*ms, 0, 30*ms)}))
	wantFirst(t, r, finding.LateSender, 2, 20*ms)
}

func TestOverlappingWaitsCountOnce(t *testing.T) {
	var messages []traffic.Message
	for i := range traffic.Time(1000) {
		messages = append(messages, message(0, 1, 10*ms+i, i, 10*ms+i))
	}
	wantFirst(t, analyze(t, logged(t, 2, messages)), finding.LateSender, 0, 10*ms)
}

func TestABufferedSendWaitsForNobody(t *testing.T) {
	m := message(0, 1, 0, 50*ms, 50*ms)
	m.Send.Done = 3 * ms
	if r := analyze(t, logged(t, 2, []traffic.Message{m})); len(r.Findings) > 0 {
		t.Errorf("found %v", r.Findings)
	}
}

func TestQuietLogsGiveNothing(t *testing.T) {
	for seed := range seeds(50) {
		random := rand.New(rand.NewPCG(seed, 3))
		ranks := 2 + random.IntN(10)
		r := analyze(t, logged(t, ranks, append(exchange(random, ranks, 20, plant{}), chatter(random, ranks, 10, 50*ms, noDelay)...)))
		if len(r.Findings)+len(r.Outliers)+len(r.Worst) > 0 || r.Chain != nil || !r.Complete {
			t.Fatalf("seed %d: %+v", seed, r)
		}
	}
}

func TestLongWaitsSortAndSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ends := rapid.SliceOf(rapid.Int64Range(-1<<40, 1<<60)).Draw(t, "ends")
		var list, spare longWaits
		for _, end := range ends {
			list = append(list, longWait{end: traffic.Time(end)})
		}
		list.sort(&spare)
		slices.Sort(ends)
		near := rapid.IntRange(-1, len(ends)+1).Draw(t, "near")
		for i, end := range ends {
			before, _ := slices.BinarySearch(ends, end)
			if got := list.before(traffic.Time(end-1), near); list[i].end != traffic.Time(end) || got != before-1 {
				t.Fatalf("%v: wait %d is out of order, or comes after %d and not %d", list, i, got, before-1)
			}
		}
	})
}
