package e2e

import (
	"encoding/json"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

func TestAnalyzeTakesARecordingWholeOrByStep(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		_, dir := m.Record(t, 2, m.Program(t, "cases.c"), "balanced")
		var run analysis.Run
		if o := mpitest.Run(t, "analyze", dir, "--json"); json.Unmarshal([]byte(o.Stdout), &run) != nil {
			t.Fatal(o)
		}
		all, b := run.Total, run.Total.Budget
		if all.Messages != 50 || all.Bytes != 25_600 || all.Collectives != 27 || b.Compute+b.Waiting+b.MPI != all.Span || len(run.Steps) < 25 {
			t.Errorf("%d steps of %+v", len(run.Steps), all)
		}
		if step := analysisOf(t, dir, "--step", "3"); step.Step != 3 || step.Messages != 2 || step.Collectives != 1 {
			t.Errorf("%+v", step)
		}
		wantOneError(t, mpitest.Run(t, "analyze", dir, "--step", "300"), "no step 300")
		wantOneError(t, mpitest.Run(t, "analyze", dir, mpitest.Testdata("sedov-2")), "is a recording and")
	})
}
