package e2e

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

func TestCausalPaceRepeatsTheLoggedSpan(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("needs two idle cores; set MPISTALLS_LONG=1")
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		share := func(fault, run, step string) float64 {
			log := []string{mpitest.Testdata(run), "--step", step}
			replayed := job{mpi: m, ranks: 2, fault: fault}.replay(t, 0, append(log, "--pace", "causal", "--warmup", "0")...)
			share := float64(replayed.Span) / float64(analysisOf(t, log...).Span)
			t.Logf("%s step %s %s: %.3f of the logged span", run, step, fault, share)
			return share
		}
		for run, steps := range map[string][]string{"gravity-2": {"2", "6", "14", "16"}, "sedov-2": {"0", "16", "24"}} {
			for _, step := range steps {
				if got := share("", run, step); got < 0.8 || got > 1.2 {
					t.Fail()
				}
			}
		}
		if share("every-post:1:0:500", "gravity-2", "6") < 1.2 {
			t.Error("slow posts did not lengthen the step")
		}
	})
}
