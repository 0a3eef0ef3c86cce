package probe_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// wantStopped checks a run of `habits harmless` whose recording could not go on.
func wantStopped(t *testing.T, j *job, problem string) {
	t.Helper()
	if p := j.processes[0]; p.Stopped == traffic.Never || !strings.Contains(p.Problem, problem) {
		t.Errorf("stopped at %d for %q, want %q", p.Stopped, p.Problem, problem)
	}
	if j.outcome.Stdout != "unharmed\n" || j.outcome.Stderr != "" {
		t.Errorf("the program said %v", j.outcome)
	}
	calls := j.calls(t, 0, 0)
	if len(calls) < 1000 || len(calls) >= 100000 {
		t.Errorf("%d calls were kept", len(calls))
	}
	for i, c := range calls {
		if int(c.Level) != i || c.Exit == traffic.Never {
			t.Fatalf("call %d is %+v", i, c)
		}
	}
}

func TestALimitStopsOnlyTheRecording(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.Launcher)
	wantStopped(t, record(t, m, 1, habits(t, m), "limited"), "file too large")
	wantStopped(t, record(t, m, 1, probe.BacklogVariable+"=2", habits(t, m), "harmless"), "not collected")
}

func TestAFullDiskStopsOnlyTheRecording(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.Launcher, "unshare")
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil {
		t.Skip("a small file system needs a mount namespace")
	}
	small, kept := t.TempDir(), t.TempDir()
	script := `small=$1 kept=$2; shift 2; mount -t tmpfs -o size=150k tmpfs "$small" && "$@" && cp -r "$small"/* "$kept"`
	line := append([]string{"unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", small, kept},
		m.Launch(1, "env", "LD_PRELOAD="+library(t), probe.SpoolVariable+"="+small, habits(t, m), "harmless")...)
	outcome := mpitest.Start(t, line...).Wait()
	j := read(kept, 1)
	if j == nil {
		t.Fatal(outcome)
	}
	j.outcome = outcome
	wantStopped(t, j, "no space left")
}

func TestAForkedChildLeavesTheRecordsAlone(t *testing.T) {
	m := mpitest.MPICH
	calls := record(t, m, 1, habits(t, m), "forks").calls(t, 0, 0)
	if len(calls) != 3 || calls[0].Level != 1 || calls[1].Level != 3 {
		t.Errorf("%+v", calls)
	}
}

func TestAProgramWithoutMPIIsLeftAlone(t *testing.T) {
	spool := t.TempDir()
	outcome := mpitest.Start(t, "env", "LD_PRELOAD="+library(t), probe.SpoolVariable+"="+spool, "sh", "-c", "echo out; exit 7").Wait()
	if outcome != (mpitest.Outcome{Exit: 7, Stdout: "out\n"}) || len(must(os.ReadDir(spool))) > 0 {
		t.Error(outcome)
	}
}

func TestFunctionsThatTheLibraryLacksStayAbsent(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		want := mpitest.Start(t, m.Launch(1, habits(t, m), "asks")...).Wait()
		if got := record(t, m, 1, habits(t, m), "asks").outcome; got != want {
			t.Errorf("recorded: %v\nunrecorded: %v", got, want)
		}
	})
}

func TestALaterToolKeepsWorkingAndCountsAsMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		tool := m.Library(t, filepath.Join("testdata", "tool.c"))
		j := record(t, m, 1, "LD_PRELOAD="+library(t)+":"+tool, habits(t, m), "echo")
		calls := j.calls(t, 0, 0)
		if j.outcome.Stdout != "50000\n" || len(calls) != 50001 {
			t.Fatalf("the tool saw %q, and the probe %d calls", j.outcome.Stdout, len(calls))
		}
		if c := calls[100]; c.Inside < 30e6 {
			t.Errorf("the tool's 30 ms are not in %+v", c)
		}
		var counted int64
		for _, segment := range j.segments[0][0] {
			counted += probe.CountCalls(segment)
		}
		if size := len(bytes.Join(j.segments[0][0], nil)); counted != 50001 || size > 8*len(calls) {
			t.Errorf("%d calls are counted, in %d bytes", counted, size)
		}
	})
}
