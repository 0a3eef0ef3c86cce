package analysis

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestPercentilesAreNearestRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := make([]traffic.Time, rapid.IntRange(1, 500).Draw(t, "n"))
		values := rapid.Int64Range(0, rapid.Int64Range(0, 1000).Draw(t, "most"))
		for i := range v {
			v[i] = traffic.Time(values.Draw(t, "value"))
		}
		sorted := slices.Sorted(slices.Values(v))
		at := func(percent int) traffic.Time {
			for i, value := range sorted {
				if 100*(i+1) >= percent*len(sorted) {
					return value
				}
			}
			return -1
		}
		if got, want := percentiles(v), (Percentiles{at(50), at(90), at(99), at(100)}); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAReplaysOwnLatenessIsNotTheApplications(t *testing.T) {
	s, passes := replayed(2, "log", []traffic.Message{message(0, 1, 50*ms, 0, 50*ms)})
	passes[0].Details[0].Send.Due = 0
	r := analyze(t, s)
	if slices.ContainsFunc(r.Findings, isLate) || r.Replay.Lateness.Max != 50*ms {
		t.Errorf("findings %v, lateness %v", r.Findings, r.Replay.Lateness)
	}

	s, _ = replayed(2, "asap", []traffic.Message{message(0, 1, 50*ms, 0, 50*ms)})
	if r = analyze(t, s); slices.ContainsFunc(r.Findings, isLate) || r.Replay.Lateness != nil {
		t.Errorf("unpaced: findings %v, lateness %v", r.Findings, r.Replay.Lateness)
	}
}

func TestPassesKeepTheirWorst(t *testing.T) {
	taking := func(d traffic.Time) []traffic.Message { return []traffic.Message{message(0, 1, 0, 0, d)} }
	s, _ := replayed(2, "log", taking(5*ms), taking(20*ms), taking(10*us))
	r := analyze(t, s)
	wantFirst(t, r, finding.PollDelay, 1, 20*ms) // the receive's first test came only then
	if f := r.Findings[0]; f.Pass != 1 || f.Passes != 2 || r.Shown != 1 || r.Worst[0].Pass != 1 || len(r.Worst) != 2 {
		t.Errorf("finding %+v, shown %d, worst %v", f, r.Shown, r.Worst)
	}
	if r.Messages != 1 || r.Span != 5*ms || r.Transit.P50 != 5*ms || r.Stalls != (Stalls{Count: 1, Max: 20 * ms, Time: 20 * ms}) {
		t.Errorf("%+v", r)
	}
}

func TestAFailedPassGivesLowerBounds(t *testing.T) {
	s, passes := replayed(2, "log", []traffic.Message{message(0, 1, ms, 0, never), message(1, 0, never, never, never)})
	passes[0].Stop = 31 * ms
	s.Replay.Processes[1].State = traffic.Hung
	r := analyze(t, s)
	if r.Complete || r.Incomplete != 4 || r.Stalls != (Stalls{Count: 1, Max: 30 * ms, Time: 30 * ms}) || !r.Worst[0].Unfinished || len(r.Waiting) != 2 {
		t.Errorf("%+v", r)
	}
	checkJSON(t, r)
}

func TestReproduced(t *testing.T) {
	pass := func(first, second traffic.Time) []traffic.Message {
		return []traffic.Message{message(0, 1, 0, 0, first), message(0, 1, 0, 0, second)}
	}
	for _, c := range []struct {
		replay []traffic.Message
		want   bool
	}{{pass(18*ms, us), true}, {pass(2*ms, us), false}, {pass(us, 20*ms), false}} {
		s, _ := replayed(2, "log", c.replay)
		s.Original = func() (*traffic.Step, error) { return logged(t, 2, pass(20*ms, us)), nil }
		if o := analyze(t, s).Replay.Original; o.Reproduced != c.want || o.Stalls.Count != 1 {
			t.Errorf("got %+v, want reproduced %v", o, c.want)
		}
	}
}

func TestTheThresholdInTicksAssumesARate(t *testing.T) {
	s := logged(t, 2, []traffic.Message{message(0, 1, 0, 0, 2_000_000), message(0, 1, 0, 0, 3_000_000)})
	s.Unit = traffic.Ticks
	if r := analyze(t, s); r.Threshold != 2_500_000 || r.Stalls.Count != 1 {
		t.Errorf("%+v", r)
	}
}

func TestAReplayFindsTheSameRanksLateAsItsLog(t *testing.T) {
	// Rank 1 sends late only because a message took 30 ms to reach it in the log.
	log := []traffic.Message{message(0, 1, 10*ms, 0, 40*ms), message(1, 2, 42*ms, 0, 42*ms)}
	s, _ := replayed(3, "log", []traffic.Message{message(0, 1, 5*ms, 0, 5*ms), message(1, 2, 21*ms, 0, 21*ms)}) // at double speed
	s.Original = func() (*traffic.Step, error) { return logged(t, 3, log), nil }
	wantFirst(t, analyze(t, s), finding.LateSender, 0, 5*ms)
}
