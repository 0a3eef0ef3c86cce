package analysis

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

func slowIf(slow func(low, high int) bool) func(from, to int) traffic.Time {
	return func(from, to int) traffic.Time {
		if slow(min(from, to), max(from, to)) {
			return 5 * ms
		}
		return 0
	}
}

func outlierNames(r *Report) (names []string) {
	for _, o := range r.Outliers {
		names = append(names, fmt.Sprint(o.Kind, o.Ranks))
	}
	return names
}

func TestOutliersInLogs(t *testing.T) {
	for _, c := range []struct {
		hosts string
		slow  func(a, b int) bool
		want  string
	}{
		{"a a a a", func(a, b int) bool { return a == 1 && b == 3 }, "link[1 3]"},
		{"a a a", func(_, b int) bool { return b == 2 }, "rank[2]"},
		{"a a b b c c d d", func(a, b int) bool { return a == 5 || b == 5 }, "rank[5]"},
		{"a a b b c c d d", func(a, b int) bool { return a < 6 && b >= 6 }, "host[6 7]"},
		{"a a b b c c d d", func(a, b int) bool { return a < 2 && b/2 == 2 }, "link[0 1 4 5]"},
		{"a a b b c c", func(a, b int) bool { return a/2 != b/2 }, ""}, // a slow network is slow for all
	} {
		for seed := range seeds(5) {
			random, hosts := rand.New(rand.NewPCG(seed, 4)), strings.Fields(c.hosts)
			s := logged(t, len(hosts), chatter(random, len(hosts), 20, 100*ms, slowIf(c.slow)), between(random, 0, 2*ms))
			s.Hosts = hosts
			r := analyze(t, s)
			if got := strings.Join(outlierNames(r), "; "); got != c.want {
				t.Errorf("seed %d: got %q, want %q", seed, got, c.want)
			}
		}
	}
}

func TestASlowLinkShowsThroughANoisyReplay(t *testing.T) {
	for seed := range seeds(40) {
		random, planted := rand.New(rand.NewPCG(seed, 5)), seed%2 == 0
		messages := chatter(random, 4, 30, 100*ms, slowIf(func(a, b int) bool { return planted && a == 0 && b == 2 }))
		for i := range messages {
			if random.IntN(10) < 7 { // most messages meet a rank that is off the CPU
				messages[i].Recv.Done += between(random, 0, 20*ms)
			}
		}
		s, _ := replayed(4, "log", messages)
		s.Hosts = []string{"a", "b", "c", "d"}
		r, want := analyze(t, s), ""
		if planted {
			want = "link[0 2]"
		}
		if got := fmt.Sprint(outlierNames(r)); got != "["+want+"]" {
			t.Errorf("seed %d: got %s, want %q", seed, got, want)
		}
	}
}

func TestASlowLinkShowsInAnyOrderOfMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	messages := chatter(random, 4, 30, 100*ms, slowIf(func(a, b int) bool { return a == 0 && b == 2 }))
	for i := 0; i < len(messages); i += 2 {
		messages[i].Recv.Done += 10 * ms // The noise keeps the link from being glaring.
	}
	for _, direction := range []int{1, -1} {
		slices.SortFunc(messages, func(a, b traffic.Message) int { return direction * cmp.Compare(a.Send.Posted, b.Send.Posted) })
		s, _ := replayed(4, "log", messages)
		s.Hosts = []string{"a", "b", "c", "d"}
		if got := fmt.Sprint(outlierNames(analyze(t, s))); got != "[link[0 2]]" {
			t.Errorf("direction %d: got %s", direction, got)
		}
	}
}

func TestLateReceivesAreNoSlowLink(t *testing.T) {
	messages := chatter(rand.New(rand.NewPCG(1, 6)), 4, 30, 100*ms, noDelay)
	for i, m := range messages {
		if m.Src+m.Dst == 1 {
			messages[i] = message(int(m.Src), int(m.Dst), m.Send.Posted, m.Recv.Posted+20*ms, m.Recv.Done+20*ms)
		}
	}
	s, _ := replayed(4, "log", messages)
	s.Hosts = []string{"a", "b", "c", "d"}
	if r := analyze(t, s); len(r.Outliers) > 0 {
		t.Errorf("found %v", r.Outliers)
	}
}

func TestOneLateBurstOnANoisyMachineIsNoSlowLink(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	messages := chatter(random, 4, 30, 100*ms, noDelay)
	for i, m := range messages {
		messages[i].Recv.Done += between(random, 0, 2*ms)
		if m.Src+m.Dst == 1 {
			messages[i] = message(int(m.Src), int(m.Dst), traffic.Time(i), 0, 3*ms)
		}
	}
	s, _ := replayed(4, "asap", messages)
	s.Hosts = []string{"a", "b", "c", "d"}
	if r := analyze(t, s); len(r.Outliers) > 0 {
		t.Errorf("found %v", r.Outliers)
	}
}

func TestIdleLinksOutweighTheTraffic(t *testing.T) {
	s, _ := replayed(3, "log", chatter(rand.New(rand.NewPCG(1, 8)), 3, 30, 100*ms, slowIf(func(a, b int) bool { return a+b == 1 })))
	s.Hosts = []string{"a", "b", "c"}
	s.Replay.Idle.Links = []traffic.Link{{A: "a", B: "b", Time: ms / 50}, {A: "a", B: "c", Time: ms / 40}, {A: "c", B: "b", Time: 5 * ms}}
	if got := fmt.Sprint(outlierNames(analyze(t, s))); got != "[link[1 2]]" {
		t.Error(got)
	}
}
