package report

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/render/view/viewtest"
	"github.com/mpistalls/mpistalls/traffic"
)

func pageOf(t *testing.T, s *traffic.Step) []byte {
	t.Helper()
	var page bytes.Buffer
	if err := WriteRun(&page, view.RunOf(s, viewtest.Analyze(t, s))); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

func everyMessage(*traffic.Message) bool { return true }

// count works a summary out the plain way, without its bins.
func count(s *traffic.Step, r *analysis.Report, chosen func(*traffic.Message) bool) (sum summary) {
	var transits []traffic.Time
	for _, m := range viewtest.Pass(s, r.Shown).Messages {
		if !chosen(&m) {
			continue
		}
		sum.Messages, sum.Bytes = sum.Messages+1, sum.Bytes+m.Size
		if m.Delivered() {
			transits, sum.Worst = append(transits, m.Transit()), max(sum.Worst, s.Stall(&m))
			if s.Stall(&m) > r.Threshold {
				sum.Stalled++
			}
		} else if stop := viewtest.Pass(s, r.Shown).Stop; stop != traffic.Never && m.Ready() != traffic.Never {
			if sum.Worst = max(sum.Worst, stop-m.Ready()-s.Idle(&m)); stop-m.Ready()-s.Idle(&m) > r.Threshold {
				sum.Stalled++
			}
		}
	}
	slices.Sort(transits)
	sum.Delivered = len(transits)
	for i, transit := range slices.Backward(transits) {
		for j, percent := range percentiles {
			if 100*(i+1) >= percent*len(transits) {
				sum.Transit[j] = transit
			}
		}
	}
	return sum
}

func TestLargePageIsSmallAndTrue(t *testing.T) {
	messages := 100_000
	if os.Getenv("MPISTALLS_LONG") != "" {
		messages = 1_000_000
	}
	s := viewtest.Replay(1024, 36, messages)
	s.Passes = 1
	r, page := viewtest.Analyze(t, s), pageOf(t, s)
	if len(page) >= 5_000_000 || !bytes.Contains(page, []byte("Permission is hereby granted")) {
		t.Errorf("the page has %d bytes, or lacks uPlot's licence", len(page))
	}
	var whole struct {
		Parts []struct {
			Exact map[string]summary
			Rows  [][]int64
		}
	}
	if err := json.Unmarshal(regexp.MustCompile(`"application/json">(.*)</script>`).FindSubmatch(page)[1], &whole); err != nil {
		t.Fatal(err)
	}
	d := whole.Parts[0]

	for name, chosen := range map[string]func(*traffic.Message) bool{
		"all": everyMessage, "rank1": onRank1,
		"subtype35": func(m *traffic.Message) bool { return m.Subtype == 35 },
		"size2":     func(m *traffic.Message) bool { return m.Size > 512 && m.Size <= 4096 },
	} {
		if diff := cmp.Diff(count(s, r, chosen), d.Exact[name], cmpopts.IgnoreFields(summary{}, "Bins", "Zero"), cmpopts.IgnoreUnexported(summary{})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	all := d.Exact["all"]
	if int64(all.Stalled) != r.Stalls.Count || all.Transit != [4]traffic.Time{r.Transit.P50, r.Transit.P90, r.Transit.P99, r.Transit.Max} {
		t.Errorf("the page has %+v, and the analysis %+v and %+v", all, r.Stalls, r.Transit)
	}

	held := map[int]bool{}
	for _, row := range d.Rows {
		held[int(row[0])] = true
	}
	var stalls []traffic.Time
	for _, m := range viewtest.Pass(s, 0).Messages {
		stalls = append(stalls, s.Stall(&m))
	}
	cut := slices.Sorted(slices.Values(stalls))[messages-3000]
	for i, stall := range stalls {
		if stall > cut && !held[i] {
			t.Fatalf("message %d, one of the 3,000 worst, is not on the page", i)
		}
	}
}
