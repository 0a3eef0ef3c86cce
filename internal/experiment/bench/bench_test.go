package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

func TestPercentilesAreNearestRanks(t *testing.T) {
	var odd, even []traffic.Time
	for t := traffic.Time(2000); t > 0; t -= 2 {
		even, odd = append(even, t), append(odd, t-1)
	}
	var r Row
	r.SetTimes(odd, even)
	if got := fmt.Sprint(r.Samples, r.P50, r.P99, r.P999, r.Max, r.Mean, r.Passes); got != "2000 1000 1980 1998 2000 1000 [{999 1979} {1000 1980}]" {
		t.Error(got)
	}
}

func cluster(hosts int, cores float64, test string, took func(from, to int) float64) *Result {
	r, t := New(traffic.Setup{}), Test{Name: test}
	for a := range hosts {
		r.Setup.Processes = append(r.Setup.Processes, traffic.Process{Host: fmt.Sprint(a), Cores: cores, Threads: 1})
		for b := range hosts {
			if a != b {
				t.Rows = append(t.Rows, Row{Hosts: []string{fmt.Sprint(a), fmt.Sprint(b)}, P50: traffic.Time(took(a, b))})
			}
		}
	}
	r.Add(t)
	return r
}

func TestWhatStandsOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	slowIf := func(factor float64, slow func(a, b int) bool) func(a, b int) float64 {
		return func(a, b int) float64 {
			return 1200 * (1 + 0.1*random.Float64()) * map[bool]float64{false: 1, true: factor}[slow(a, b)]
		}
	}
	fromFive := func(a, _ int) bool { return a == 5 }
	for name, c := range map[string]struct {
		r    *Result
		want string
	}{
		"three more switches":       {cluster(64, 1, PairLatency, slowIf(2, func(a, b int) bool { return a/16 != b/16 })), ""},
		"half the lanes, one way":   {cluster(64, 1, PairBandwidth, slowIf(2, fromFive)), "slow-host[5]"},
		"the same, on shared cores": {cluster(64, 0.5, PairBandwidth, slowIf(2, fromFive)), ""},
		"two hosts":                 {cluster(16, 1, PairLatency, slowIf(9, func(a, _ int) bool { return a == 5 || a == 9 })), "slow-host[5]slow-host[9]"},
		"one of three":              {cluster(3, 1, PairLatency, slowIf(9, func(a, _ int) bool { return a == 0 })), "slow-host[0]"},
		"a link":                    {cluster(8, 1, PairLatency, slowIf(5, func(a, b int) bool { return a == 6 && b == 2 })), "slow-link[2 6]"},
		"a lone link":               {cluster(2, 1, PairLatency, slowIf(50, func(a, _ int) bool { return a == 0 })), ""},
	} {
		var got string
		for _, f := range c.r.Outliers(&c.r.Tests[0]) {
			got += fmt.Sprint(f.Kind) + fmt.Sprint(f.Hosts)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEachRunOfNoIsAFinding(t *testing.T) {
	for answers, want := range map[string]string{"yyy": "", "nnn": "0-0 ", "ynn": "1-0 ", "nyy": "0-2 ", "ynnyn": "1-4 4-0 "} {
		var rows []Row
		for i, answer := range answers {
			rows = append(rows, Row{Size: int64(i + 1), Moves: new(answer == 'y')})
		}
		var got string
		for _, f := range refusals(NoProgress, rows) {
			got += fmt.Sprintf("%d-%d ", f.Over, f.Under)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", answers, got, want)
		}
	}
}
