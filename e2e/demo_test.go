package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

// Which setting wins depends on timing, so only the long form asks for a winner.
func TestDemoReplaysExplainsAndSweeps(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, left := freshDir(t), []string{"report.html", "plots/budget.png"}
		line := []string{mpitest.Binary(t), "demo", "-o", dir, "--launcher", m.Name}
		if m == mpitest.MPICH || mpitest.Long() {
			left = append(left, "sweep/sweep.json")
		} else { // Under a launcher there is no sweep.
			line = []string{m.Launcher, "-n", "2", "--oversubscribe", mpitest.Binary(t), "demo", "-o", dir}
		}
		o := mpitest.Start(t, line...).Wait()
		if o.Exit != 0 {
			t.Fatal(o)
		}
		wantText(t, o.Stdout, "8 messages, 197 kB, 8 collectives", "late-receiver: rank 1", "pipeline.c:14")
		if mpitest.Long() {
			wantText(t, o.Stdout, "Winner: ", "export ")
		}
		for _, file := range left {
			if info, err := os.Stat(filepath.Join(dir, file)); err != nil || info.Size() == 0 {
				t.Errorf("%s: %v", file, err)
			}
		}
	})
}
