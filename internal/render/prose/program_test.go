package prose

import (
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestTheVerdictOnAProgram(t *testing.T) {
	for name, c := range map[string]struct {
		cause                   finding.Cause
		lost, own, gain, excess traffic.Time
		wire, has, lacks        string
	}{
		"TCP costs more than any wait": {finding.Starved, 20, 100, 70, 0, "TCP",
			"MPI itself took 100 ns of 1 µs (10%), above all in MPI_Test. That is more than the largest finding (starved, 20 ns). " +
				"A perfect MPI could save at most 70 ns (7.0%). Ranks of one host talk through TCP", "not MPI's"},
		"TCP costs nothing":    {finding.LateSender, 20, 30, 10, 0, "TCP", "not MPI's", "TCP"},
		"no core inside calls": {finding.Starved, 900, 1, 990, 0, "", "the machine's doing", "perfect MPI"},
		"more work":            {finding.LateReceiver, 800, 1, 1, 400, "", "Rank 0 computed for 400 ns longer than the average rank. Move work", "earlier"},
		"equal work":           {finding.LateReceiver, 800, 1, 1, 10, "", "post it earlier", "average"},
	} {
		s := &traffic.Step{Program: &traffic.Program{Ranks: make([]traffic.Rank, 2),
			Setup: traffic.Setup{Wire: traffic.Wire{Local: c.wire}, Processes: make([]traffic.Process, 2)}}}
		r := &analysis.Report{Unit: traffic.Nanoseconds, Span: 1000, Budget: analysis.Budget{MPI: c.own},
			Findings: []finding.Finding{{Cause: c.cause, Time: c.lost, StandsOut: true, Facts: &finding.Recorded{}}},
			Recording: &waits.Result{Gain: c.gain, Functions: []waits.Row{{Function: "MPI_Test"}},
				Ranks: []waits.RankBudget{{Budget: waits.Budget{Compute: c.excess}}}}}
		w := writer{s, r}
		w.explainAll()
		if got := join(w.programVerdict()...); !strings.Contains(got, c.has) || strings.Contains(got, c.lacks) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestARunningJobIsClearedOnlyAsFarAsItsRecordsGo(t *testing.T) {
	w := writer{&traffic.Step{}, &analysis.Report{Unit: traffic.Nanoseconds, Span: 13}}
	got := join(w.ended(finding.Ended{Ranks: []int{0}, Ending: traffic.Ending{State: traffic.Running}}))
	if !strings.Contains(got, "no deadlock shows in its first 13 ns. Its records can lag") {
		t.Error(got)
	}
}
