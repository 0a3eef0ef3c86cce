package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

// family lists the children of processes, and then the processes.
func family(pids []int) (all []int) {
	for _, pid := range pids {
		lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			for word := range strings.FieldsSeq(string(text)) {
				child, _ := strconv.Atoi(word)
				all = append(all, child)
			}
		}
	}
	return append(all, pids...)
}

// A batch system kills every process of a job at once, so none can save another's records.
func TestAKillOfTheWholeJobKeepsThePassUnderWay(t *testing.T) {
	const ext4, xfs, tmpfs, overlay = 0xef53, 0x58465342, 0x01021994, 0x794c7630
	var fs syscall.Statfs_t
	if syscall.Statfs(t.TempDir(), &fs) != nil || !slices.Contains([]int{ext4, xfs, tmpfs, overlay}, int(fs.Type)) {
		t.Skip("set TMPDIR to a local file system, on which a replay records in place")
	}
	log := exchange(3000, 10_000_000, 8).save(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		dir := freshDir(t)
		p := job{mpi: m, ranks: 2}.start(t, dir, log, "--warmup", "0")
		path, made := filepath.Join(dir, tracefile.Name(1)), int64(0)
		eventually(t, "rank 1 was under way", func() bool {
			if h, err := tracefile.ReadHeader(path); err == nil {
				made = h.Progress() - h.Control.Progress
			}
			return made >= 40
		})
		pids := family(survivors(dir))
		for _, s := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range pids {
				_ = syscall.Kill(pid, s)
			}
		}
		p.Wait()

		f, err := tracefile.Open(path)
		if err != nil || len(f.Summaries) != 1 {
			t.Fatalf("the pass is not in the file: %v", err)
		}
		var kept int64
		_, err = f.Pass(0, func(_ int, records []transport.Record) {
			for _, r := range records {
				kept += min(1, r.Posted) + min(1, r.Done)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		if r := analysisOf(t, dir); kept < made || r.Complete || r.Findings[0].Cause != "incomplete" {
			t.Errorf("%d posts and completions were kept of at least %d, with the finding %s", kept, made, firstFinding(r))
		}
	})
}
