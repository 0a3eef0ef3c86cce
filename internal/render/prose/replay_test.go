package prose

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestSummedCallsGiveTheirKindCountAndTime(t *testing.T) {
	w := writer{Report: &analysis.Report{Unit: traffic.Nanoseconds, Replay: &analysis.Replay{}}, step: &traffic.Step{Unit: traffic.Nanoseconds, Replay: &traffic.Replay{}}}
	for want, facts := range map[string]finding.SlowCalls{
		"402 of rank 1's 403 send calls ran long. Added up, such calls took 201 ms.":          {Kind: finding.SendCalls, Slow: 402, All: 403, Time: 201e6},
		"50 of rank 1's 4,818 receive calls ran long. Added up, such calls took 15 ms.":       {Kind: finding.RecvCalls, Slow: 50, All: 4818, Time: 15e6},
		"2,000 of rank 1's 2,000 successful tests ran long. Added up, such calls took 1.5 s.": {Kind: finding.TestCalls, Slow: 2000, All: 2000, Time: 15e8},
	} {
		if got, _ := w.replayFacts(&finding.Finding{Cause: finding.SlowCall, Rank: 1, Facts: facts}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
