package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

func openRecording(t *testing.T, dirs ...string) *traffic.Step {
	t.Helper()
	s, err := record.Open(dirs...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// callsOf returns copies of the calls of a rank's first thread.
func callsOf(t *testing.T, s *traffic.Step, rank int) (calls []traffic.Call) {
	t.Helper()
	for c, err := range s.Program.Calls(rank, 0) {
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, *c)
	}
	return calls
}

// wantCalls counts the calls of one function at one site.
func wantCalls(t *testing.T, s *traffic.Step, rank int, what string, want int) {
	t.Helper()
	counts := map[string]int{}
	for _, c := range callsOf(t, s, rank) {
		counts[fmt.Sprint(c.Function, " in ", s.Program.Sites[c.Site])]++
	}
	if counts[what] != want {
		t.Errorf("rank %d made %v, want %d of %s", rank, counts, want, what)
	}
}

func wantStates(t *testing.T, s *traffic.Step, want ...traffic.State) {
	t.Helper()
	for rank, r := range s.Program.Ranks {
		if state := want[min(rank, len(want)-1)]; r.Ending.State != state {
			t.Errorf("rank %d ended as %+v, want %s", rank, r.Ending, state)
		}
	}
}

// wantNoSpool looks for what a recording's job left in shared memory.
func wantNoSpool(t *testing.T, dir string) {
	t.Helper()
	if left := spoolsOf(t, dir); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func spoolsOf(t *testing.T, dir string) []string {
	t.Helper()
	var m record.Manifest
	data, err := os.ReadFile(filepath.Join(dir, "recording.json"))
	if err != nil || json.Unmarshal(data, &m) != nil {
		t.Fatalf("%v: %s", err, data)
	}
	spools, _ := filepath.Glob("/dev/shm/mpistalls-spool-*" + m.Job + "*")
	return spools
}

const sumSite = "MPI_Allreduce in sum, cases.c:27"

func TestRecordBehindAScript(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := filepath.Join(t.TempDir(), "cases")
		if o := mpitest.Start(t, "cp", m.Program(t, "cases.c"), program).Wait(); o.Exit != 0 {
			t.Fatal(o)
		}
		o, dir := m.Record(t, 2, "--", "sh", "-c", `MY_TOKEN=hunter2 UCX_LOG_LEVEL=error "$0" balanced 3; true`, program, "--key=hunter2")
		if o.Exit != 0 || o.Stderr != "" || !strings.HasSuffix(o.Stdout, " ms\n") {
			t.Fatal(o)
		}
		wantNoSpool(t, dir)
		if err := os.Remove(program); err != nil { // as on a laptop
			t.Fatal(err)
		}
		s := openRecording(t, dir)
		wantStates(t, s, traffic.Finished)
		wantCalls(t, s, 0, sumSite, 3)
		wantCalls(t, s, 1, sumSite, 3)
		setup := s.Program.Setup
		if setup.MPI.Family != m.Name || !strings.Contains(setup.MPI.Path, "libmpi") || setup.Environment["UCX_LOG_LEVEL"] != "error" ||
			setup.Environment["LD_PRELOAD"] != "" || setup.Processes[1].CPUs == "" || !strings.HasSuffix(setup.Carrier(), ", shared memory") {
			t.Errorf("the set-up is %+v", setup)
		}
		if s.ClockError != 0 || len(prose.Notes(s)) > 0 || min(s.Program.Ranks[0].Start, s.Program.Ranks[1].Start) != 0 {
			t.Errorf("clock error %d, notes %q, ranks %+v", s.ClockError, prose.Notes(s), s.Program.Ranks)
		}
		if found := mpitest.Start(t, "grep", "-r", "hunter2", dir).Wait(); found.Exit != 1 {
			t.Errorf("a secret is stored: %s", found)
		}
	})
}

func TestRecordStartsALauncherAndNeverReusesAFolder(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, program := filepath.Join(t.TempDir(), "run"), m.Program(t, "cases.c")
		line := mpitest.Recorder(t, dir, "-n", "2", "--launcher", m.Name, program, "balanced", "1")
		if o := mpitest.Start(t, line...).Wait(); o.Exit != 0 {
			t.Fatal(o)
		}
		for _, again := range [][]string{line, m.Launch(1, mpitest.Recorder(t, dir, program, "balanced", "2")...)} {
			if o := mpitest.Start(t, again...).Wait(); o.Exit != 2 || o.Stdout != "" || strings.Count(o.Stderr, "is not empty") != 1 {
				t.Errorf("a second run into the folder gave %s", o)
			}
		}
		wantCalls(t, openRecording(t, dir), 1, sumSite, 1)
	})
}

func TestRecordingKeepsTotalsPastItsSizeLimit(t *testing.T) {
	const rounds, limit = 300_000, 200_000
	m := mpitest.OpenMPI // One will do: the limit is kept outside the probe.
	mpitest.Need(t, m.Launcher, m.CC)
	o, dir := m.Record(t, 2, "--max-size", fmt.Sprint(limit), m.Program(t, "busy.c"), "ping-pong", fmt.Sprint(rounds))
	if o.Exit != 0 || o.Stdout != "done\n" || strings.Count(o.Stderr, "--max-size") != 1 {
		t.Fatal(o)
	}
	s := openRecording(t, dir)
	for rank, r := range s.Program.Ranks {
		kept := callsOf(t, s, rank)
		calls := int64(len(kept))
		if r.Dropped == nil || r.Calls != calls || kept[0].Enter < r.Dropped.Until {
			t.Fatalf("rank %d holds %d calls from %d on: %+v", rank, calls, kept[0].Enter, r)
		}
		for _, total := range r.Dropped.Totals {
			calls += total.Calls
		}
		if calls != 2*rounds+1 { // with MPI_Finalize
			t.Errorf("rank %d accounts for %d calls of %d", rank, calls, 2*rounds+1)
		}
		parts, _ := filepath.Glob(filepath.Join(dir, fmt.Sprintf("rank-%d.*.zst", rank)))
		var size int64
		for _, part := range parts {
			info, _ := os.Stat(part)
			size += info.Size()
		}
		if size > limit && len(parts) > 1 {
			t.Errorf("rank %d keeps %d bytes in %v", rank, size, parts)
		}
	}
}

func TestRanksThatAreNotRecordedAreNamed(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, program := filepath.Join(t.TempDir(), "run"), []string{m.Program(t, "cases.c"), "balanced", "1"}
		o := mpitest.Start(t, slices.Concat(m.Launch(1, mpitest.Recorder(t, dir, program...)...), []string{":", "-np", "1"}, program)...).Wait()
		if o.Exit != 0 {
			t.Fatal(o)
		}
		s := openRecording(t, dir)
		wantStates(t, s, traffic.Finished, traffic.Missing)
		if !slices.Equal(s.Silent, []int{1}) || len(prose.Notes(s)) != 1 || !strings.Contains(prose.Notes(s)[0], "lacks rank 1") {
			t.Errorf("silent ranks %v, notes %q", s.Silent, prose.Notes(s))
		}
	})
}
