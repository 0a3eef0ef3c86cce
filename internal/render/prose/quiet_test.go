package prose

import (
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestMuchTimeInMPIIsNeverCalledNormal(t *testing.T) {
	r := &analysis.Report{Unit: traffic.Nanoseconds, Span: 1000, Recording: &waits.Result{Functions: []waits.Row{{Function: "MPI_Send", MPI: 350}}}}
	r.Budget.MPI = 350
	got := join(writer{&traffic.Step{}, r}.programVerdict()...)
	if strings.Contains(got, "Nothing stalled") || !strings.Contains(got, "(35%), above all in MPI_Send. The records do not show") {
		t.Error(got)
	}
}

func TestAReplaysNoiseIsNoHeadline(t *testing.T) {
	for span, want := range map[traffic.Time]string{1000: "Little stalled", 10: "Messages stalled"} {
		r := &analysis.Report{Unit: traffic.Nanoseconds, Span: span, Replay: &analysis.Replay{}, Passes: []analysis.PassSummary{{Span: span}},
			Findings: []finding.Finding{{Cause: finding.Starved, Time: 2}, {Cause: finding.Backlog, Time: 1}}}
		r.Stalls.Count = 1
		if got := join(writer{&traffic.Step{}, r}.replayVerdict()...); !strings.HasPrefix(got, want) {
			t.Errorf("of a span of %d: %s", span, got)
		}
	}
}
