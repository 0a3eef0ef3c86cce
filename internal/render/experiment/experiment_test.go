package experiment

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/experiment/sweep"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestJobScriptSurvivesTheShell(t *testing.T) {
	const value = `it's "$HOME" * ; ^x`
	winner := sweep.Settings{{Kind: sweep.Env, Name: "A", Value: value}, {Kind: sweep.Flag, Name: "poll", Value: "x\nexit 1"}}
	script, _ := paste(winner, traffic.Setup{}, nil, nil)
	out, err := exec.Command("sh", "-c", strings.Join(script, "\n")+"\nprintenv A").Output()
	if err != nil || string(out) != value+"\n" {
		t.Errorf("%q gave %q, %v", script, out, err)
	}
}

func TestMessageLimit(t *testing.T) {
	for bytes, want := range map[string]string{"0": ": 0  # KiB", "5000": ": 4  # KiB; the nearest", "9999999999": ": 2097151  # KiB; "} {
		if got := messageLimit(bytes); !strings.Contains(got[1], want) {
			t.Errorf("%s bytes: %q", bytes, got)
		}
	}
}

func side(name string, passes int, span, transit traffic.Time, failure string) compare.Side {
	pass := analysis.PassSummary{Span: span, Transit: analysis.Percentiles{P50: transit}}
	return compare.Side{Name: name, Launches: []compare.Launch{{Passes: slices.Repeat([]analysis.PassSummary{pass}, passes),
		Failure: failure, Findings: []finding.Finding{{Cause: finding.SlowCall, Time: 7e6}}}}}
}

func TestComparisonVerdicts(t *testing.T) {
	good, hung := side("a", 5, 1e7, 1e6, ""), side("h", 5, 1e7, 1e6, "hang (rank 1)")
	for want, sides := range map[string][2]compare.Side{
		"shows between a and b. One could hide in the noise: the change in span is 1.00x (0.": {good, side("b", 5, 1e7, 1e6, "")},
		"Worse: b is behind a in span (2.00x).":                                               {good, side("b", 5, 2e7, 1e6, "")},
		"Worse: b is behind a in span (2000x).":                                               {good, side("b", 5, 2e10, 1e6, "")},
		"Better: b is ahead of a in span (0.50x).":                                            {good, side("b", 5, 5e6, 1e6, "")},
		"worse in span (3.00x), and better in transit.p50 (0.01x).":                           {good, side("b", 5, 3e7, 1e4, "")},
		"b has 1, and each needs at least 3":                                                  {good, side("b", 1, 9e7, 1e6, "")},
		"in 1 of 1 launch: hang (rank 1)":                                                     {good, hung},
		"cannot be compared":                                                                  {hung, good},
	} {
		if got := NewComparison(compare.Compare(sides[0], sides[1:], compare.Options{})).Comparisons[0].Verdict; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestABenchmarksLeastCertainMedianIsQuoted(t *testing.T) {
	c := compare.Comparison{Outcome: compare.Same, Base: compare.Summary{Passes: 5}, Interleaved: true}
	for i, name := range []string{"latency.p50", "barrier.p50", "latency.p99"} {
		c.Changes = append(c.Changes, compare.Change{Metric: name, Kind: compare.Ratio, Value: 1, Interval: &compare.Interval{Low: 0.5, High: 2 + float64(i)}})
	}
	if got := verdict(&c); !strings.HasSuffix(got, "barrier.p50 is 1.00x (0.50 to 3.00). To narrow that, add launches.") {
		t.Error(got)
	}
}

func TestNamesStayText(t *testing.T) {
	r := NewComparison(compare.Compare(side("a", 5, 1e7, 1e6, ""), []compare.Side{side("<b>|\x1b[2J", 5, 3e7, 1e6, "")}, compare.Options{}))
	for style, name := range map[Style]string{Text: "<b>|?[2J", Markdown: "\\<b\\>\\|?\\[2J"} {
		var out bytes.Buffer
		if err := r.Write(&out, style); err != nil {
			t.Fatal(err)
		}
		if s := out.String(); strings.Contains(s, "\x1b") || !strings.Contains(s, name) || !strings.Contains(s, "slow-call") {
			t.Errorf("got\n%s", s)
		}
	}
}
