package analysis

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	us    = traffic.Time(1000)
	ms    = 1000 * us
	never = traffic.Never
)

func seeds(short uint64) uint64 {
	if os.Getenv("MPISTALLS_LONG") == "1" {
		return 20 * short
	}
	return short
}

func between(random *rand.Rand, low, high traffic.Time) traffic.Time {
	return low + traffic.Time(random.Int64N(int64(high-low)))
}

// message is a synchronous one, whose ends both complete at done.
func message(from, to int, sent, received, done traffic.Time) traffic.Message {
	return traffic.Message{Src: int32(from), Dst: int32(to), Size: 64,
		Send: traffic.End{Posted: sent, Done: done}, Recv: traffic.End{Posted: received, Done: done}}
}

// logged returns messages as the analysis would get them from a log whose
// ranks' clocks are ahead by skew.
func logged(t *testing.T, ranks int, messages []traffic.Message, skew ...traffic.Time) *traffic.Step {
	t.Helper()
	s := &mpiuse.Step{Number: 1, Requests: make([][]mpiuse.Request, ranks), Subtypes: []mpiuse.Subtype{{Name: "xv"}}}
	skew = append(skew, make([]traffic.Time, ranks)...)
	for tag, m := range messages {
		add := func(rank, peer int32, e traffic.End, send bool) {
			r := mpiuse.Request{Posted: mpiuse.Ticks(e.Posted + skew[rank]), Done: mpiuse.Never,
				Size: m.Size, Peer: peer, Tag: int32(tag), Send: send}
			if e.Done != never {
				r.Done = mpiuse.Ticks(e.Done + skew[rank])
			}
			if e.Posted != never {
				s.Requests[rank] = append(s.Requests[rank], r)
			}
		}
		add(m.Src, m.Dst, m.Send, true)
		add(m.Dst, m.Src, m.Recv, false)
	}
	for _, requests := range s.Requests {
		slices.SortStableFunc(requests, func(a, b mpiuse.Request) int { return cmp.Compare(a.Posted, b.Posted) })
	}
	step, err := align.Trace(s, 1e9)
	if err != nil {
		t.Fatal(err)
	}
	return step
}

func analyze(t *testing.T, s *traffic.Step) *Report {
	t.Helper()
	r, err := Analyze(s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// A plant is a delay before one rank posts its sends, or its receives, in one round.
type plant struct {
	cause       finding.Cause
	rank, round int
	delay       traffic.Time
}

// exchange simulates rounds in which each rank swaps messages with its neighbours
// on a ring and waits for them all, so that a delay spreads from rank to rank.
func exchange(random *rand.Rand, ranks, rounds int, p plant) (all []traffic.Message) {
	now := make([]traffic.Time, ranks)
	for round := range rounds {
		sent, received := make([]traffic.Time, ranks), make([]traffic.Time, ranks)
		for r := range ranks {
			received[r], sent[r] = now[r]+between(random, us, 20*us), now[r]+between(random, 10*us, 100*us)
		}
		if round == p.round && p.cause == finding.LateSender {
			sent[p.rank] += p.delay
		}
		if round == p.round && p.cause == finding.LateReceiver {
			received[p.rank] += p.delay
		}
		for from := range ranks {
			for _, to := range []int{(from + 1) % ranks, (from + ranks - 1) % ranks} {
				done := max(sent[from], received[to]) + between(random, 2*us, 40*us)
				all = append(all, message(from, to, sent[from], received[to], done))
				now[from], now[to] = max(now[from], done), max(now[to], done)
			}
		}
	}
	return all
}

// chatter is quick messages between all pairs of ranks, with a delay on some paths.
func chatter(random *rand.Rand, ranks, each int, until traffic.Time, delay func(from, to int) traffic.Time) (all []traffic.Message) {
	for from := range ranks {
		for to := range ranks {
			for i := 0; i < each && from != to; i++ {
				sent, received := between(random, 50*us, until), between(random, -50*us, 20*us)
				done := max(sent+delay(from, to), sent+received) + between(random, 2*us, 40*us)
				all = append(all, message(from, to, sent, sent+received, done))
			}
		}
	}
	return all
}

func noDelay(_, _ int) traffic.Time { return 0 }

// replayed makes a result whose posts all went out when they were due.
func replayed(ranks int, pace string, passes ...[]traffic.Message) (*traffic.Step, []*traffic.Pass) {
	var all []*traffic.Pass
	for _, messages := range passes {
		p := &traffic.Pass{Messages: messages, Stop: never}
		calls := func(e traffic.End) traffic.Calls {
			return traffic.Calls{Due: e.Posted, Returned: e.Posted, Missed: never, Tested: e.Done, Tests: 1}
		}
		for _, m := range messages {
			p.Details = append(p.Details, traffic.Detail{Send: calls(m.Send), Recv: calls(m.Recv)})
		}
		all = append(all, p)
	}
	all[len(all)-1].Last = true
	setup := traffic.Setup{Flags: map[string]string{"pace": pace}}
	replay := &traffic.Replay{Setup: setup}
	for r := range ranks {
		replay.Setup.Processes = append(replay.Setup.Processes, traffic.Process{Ranks: []int{r}, Cores: 1, Threads: 1})
		replay.Processes = append(replay.Processes, traffic.Ending{State: traffic.Finished})
	}
	return &traffic.Step{Ranks: ranks, Unit: traffic.Nanoseconds, Subtypes: []string{"xv"}, Passes: len(all), Replay: replay,
		Pass: func(i int) (*traffic.Pass, error) { return all[i], nil }}, all
}

func wantFirst(t *testing.T, r *Report, cause finding.Cause, rank int, time traffic.Time) {
	t.Helper()
	if len(r.Findings) == 0 {
		t.Fatalf("no finding, want %s on rank %d", cause, rank)
	}
	if f := r.Findings[0]; f.Cause != cause || f.Rank != rank || f.Time < time*8/10 || f.Time > time*12/10 {
		t.Fatalf("got %s on rank %d for %d, want %s on rank %d for %d", f.Cause, f.Rank, f.Time, cause, rank, time)
	}
}
