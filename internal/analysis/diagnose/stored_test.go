package diagnose_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
)

// Each fault was planted on rank 1, for 30 ms where it has a length. The starved
// thread got its core back early, and the bursts took as long as they did.
var stored = map[string]string{
	"quiet":            "",
	"late-sender":      "late-sender 1 30000000",
	"late-receiver":    "late-receiver 1 30000000",
	"slow-call":        "slow-call 1 30003065 finding.LongCall",
	"slow-calls":       "slow-call 1 29229526 finding.SlowCalls",
	"slow-warm-up":     "slow-call 1 30005570 finding.LongCall in a warm-up",
	"starved":          "starved 1 10642796 finding.Stretches",
	"poll-delay":       "poll-delay 1 29042006 finding.Unpolled",
	"match-queue":      "match-queue 1 20585616 finding.Search",
	"backlog":          "backlog 1 16297409 finding.Burst",
	"first-use":        "first-use 1 30018765 finding.Stretches",
	"unexplained":      "unexplained 1 30002039 finding.Stretches",
	"hang-drop":        "hang 1 593679529 finding.StuckMessages",
	"hang-stop":        "hang 1 511424274 finding.NoLife",
	"hang-stuck":       "hang 1 519347681 finding.StuckInCall",
	"corrupt-flip":     "corrupt 1 0 finding.WrongPayload",
	"corrupt-short":    "corrupt 1 0 finding.WrongPayload",
	"corrupt-swap":     "corrupt 1 0 finding.WrongPayload",
	"incomplete-error": "incomplete 1 364222325 finding.CallFailed",
	"incomplete-kill":  "incomplete 1 2564663 finding.Death",
}

func TestStoredResultsHaveTheirOneCause(t *testing.T) {
	if diff := cmp.Diff(slices.Sorted(maps.Keys(stored)), slices.Sorted(slices.Values(mpitest.StoredNames()))); diff != "" {
		t.Error(diff)
	}
	for name, want := range stored {
		step, err := result.Open(mpitest.Stored(t, name))
		if err != nil {
			t.Fatal(err)
		}
		r, err := analysis.Analyze(step, analysis.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, f := range r.Findings {
			if got += fmt.Sprint(f.Cause, " ", f.Rank, " ", int64(f.Time)); !f.Cause.Late() {
				got += fmt.Sprintf(" %T", f.Facts)
			}
			if f.Warmup {
				got += " in a warm-up"
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
