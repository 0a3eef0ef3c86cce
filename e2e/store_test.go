package e2e

import (
	"archive/zip"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result"
)

// TestStoreResults makes those stored results that are missing. Run it on an idle machine.
// Each cause is planted on rank 1 for 30 ms, but for a burst, which takes as long as it does.
func TestStoreResults(t *testing.T) {
	if os.Getenv("MPISTALLS_STORE") == "" {
		t.Skip("set MPISTALLS_STORE to make a stored result that you have removed or added")
	}
	makers := map[string]func(*plant) string{
		"match-queue": func(p *plant) string { return p.burst(3000, 8, true) },
		"slow-calls": func(p *plant) string { // 60 sends of 500 µs
			return p.run(exchange(60, 10*plantGap, p.size), "every-send:1:0:500")
		},
		"slow-warm-up": func(p *plant) string { return p.run(p.steady(), "slow-send:1:20:30000") },
		"slow-call":    byLibrary("slow-send"),
	}
	for cause, plant := range plants {
		if makers[string(cause)] == nil {
			makers[string(cause)] = plant
		}
	}
	for _, c := range failures {
		makers[c.cause+"-"+c.fault] = func(p *plant) string {
			dir := freshDir(t)
			job{mpi: p.mpi, ranks: 2, fault: c.fault + ":1:100:0"}.start(t, dir, exchange(30, plantGap, 6000).save(t), "--timeout", "500ms").Wait()
			return dir
		}
	}
	for name, run := range makers {
		if _, err := os.Stat(mpitest.StoredPath(name)); err != nil {
			p := newPlant(t, []mpitest.MPI{mpitest.OpenMPI, mpitest.MPICH}[len(name)%2], 0)
			p.rank, p.size, p.length, p.messages = 1, 1000, 30*time.Millisecond, 40
			if err := store(run(p), mpitest.StoredPath(name)); err != nil {
				t.Error(name, err)
			}
		}
	}
}

// store archives a result, less what tells of the machine.
func store(dir, path string) error {
	m, err := result.ReadManifest(dir)
	if err != nil {
		return err
	}
	m.Setup.Command, m.Setup.Environment, m.Setup.Version, m.Setup.MPI.Path = []string{"mpistalls", "replay", "log.dat"}, nil, "test", "libmpi.so"
	for i := range m.Setup.Processes {
		m.Setup.Processes[i].Host = "node1"
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	return errors.Join(m.Save(dir, 0), archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close())
}
