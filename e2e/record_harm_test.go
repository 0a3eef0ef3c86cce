package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestTheProgramSeesNothingOfItsRecorder(t *testing.T) {
	const look = `cat; ls /proc/$$/fd; grep -E '^(SigBlk|SigIgn|Cpus_allowed):' /proc/$$/status; ulimit -n; echo "${LD_PRELOAD##*:}"; exit 7`
	const setting = `trap '' USR1 PIPE HUP; ulimit -S -n 300; exec 9</dev/null; echo input | LD_PRELOAD=libm.so.6 taskset 1 "$@"`
	program := []string{"bash", "-c", look}
	plain := mpitest.Start(t, slices.Concat([]string{"sh", "-c", setting, "sh"}, program)...).Wait()
	recorded := mpitest.Start(t, slices.Concat([]string{"sh", "-c", setting, "sh"}, mpitest.Recorder(t, t.TempDir(), program...))...).Wait()
	if plain.Exit != 7 || recorded.Exit != 7 || recorded.Stdout != plain.Stdout {
		t.Errorf("alone: %s\nrecorded: %s", plain, recorded)
	}
}

func TestRecordEndsByTheProgramsSignal(t *testing.T) {
	for _, s := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGTERM, syscall.SIGKILL} {
		p := mpitest.Start(t, mpitest.Recorder(t, t.TempDir(), "sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", s))...)
		if o := p.Wait(); p.ProcessState.Sys().(syscall.WaitStatus).Signal() != s || strings.Count(o.Stderr, "\n") != 1 {
			t.Errorf("after %v: %v, %s", s, p.ProcessState, o)
		}
	}
}

func TestEachSignalArrivesOnce(t *testing.T) {
	ready := filepath.Join(t.TempDir(), "ready")
	const program = `trap 'echo group' USR1; trap 'echo alone; last=1' USR2; touch "$0"; until [ "$last" ]; do read -t 0.05; done <> <(:)`
	p := mpitest.Start(t, append([]string{"setsid"}, mpitest.Recorder(t, t.TempDir(), "bash", "-c", program, ready)...)...)
	eventually(t, "the program runs", func() bool { _, err := os.Stat(ready); return err == nil })
	_ = syscall.Kill(-p.Process.Pid, syscall.SIGUSR1)
	time.Sleep(100 * time.Millisecond)
	_ = p.Process.Signal(syscall.SIGUSR2)
	if o := p.Wait(); o.Stdout != "group\nalone\n" {
		t.Error(o)
	}
}

// wantUnrecorded checks that a job ran to its end, with one message that analyze repeats.
func wantUnrecorded(t *testing.T, o mpitest.Outcome, dir, why string) {
	t.Helper()
	if o.Exit != 0 || strings.Count(o.Stderr, "\n") != 1 || !strings.Contains(o.Stderr, why) {
		t.Errorf("want one message with %q, got %s", why, o)
	}
	if _, err := record.Open(dir); err == nil || !strings.Contains(err.Error(), why) {
		t.Errorf("opening it gave %v, want %q", err, why)
	}
	wantNoSpool(t, dir)
}

func TestAProgramThatCannotBeRecordedStillRuns(t *testing.T) {
	static := filepath.Join(t.TempDir(), "static")
	if o := mpitest.Start(t, "sh", "-c", `echo 'int main(void) { return 0; }' | cc -static -xc -o "$0" -`, static).Wait(); o.Exit != 0 {
		t.Fatal(o)
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		o, dir := m.Record(t, 2, "true")
		wantUnrecorded(t, o, dir, "true never called MPI_Init")
		o, dir = m.Record(t, 2, static)
		wantUnrecorded(t, o, dir, "linked statically")

		dir = filepath.Join(t.TempDir(), "run")
		o = mpitest.Start(t, m.Launch(2, "env", "XDG_CACHE_HOME="+t.TempDir(), "TMPDIR="+t.TempDir(), "CC=false", mpitest.Binary(t), "record", "-o", dir,
			m.Program(t, "busy.c"), "ping-pong", "1")...).Wait()
		if wantUnrecorded(t, o, dir, "cannot build the probe"); o.Stdout != "done\n" {
			t.Error(o)
		}
	})
}

func TestAFullDiskStopsOnlyTheRecording(t *testing.T) {
	needNamespaces(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		small, kept := t.TempDir(), t.TempDir()
		const script = `mount -t tmpfs -o size=200k small "$0" && kept=$1 && shift && "$@" && cp -r "$0/run" "$kept"`
		job := m.Launch(2, mpitest.Recorder(t, filepath.Join(small, "run"), m.Program(t, "busy.c"), "ping-pong", "200000")...)
		o := mpitest.Start(t, slices.Concat([]string{"unshare", "--mount", "sh", "-c", script, small, kept}, job)...).Wait()
		if o.Exit != 0 || o.Stdout != "done\n" || strings.Count(o.Stderr, "\n") != 1 || !strings.Contains(o.Stderr, "no space left") {
			t.Fatal(o)
		}
		dir := filepath.Join(kept, "run")
		wantNoSpool(t, dir)
		// What was saved in time depends on the machine. It must never pass for the whole run.
		s, err := record.Open(dir)
		if err == nil && (!strings.Contains(strings.Join(prose.Notes(s), " "), "no space left") || s.Program.Ranks[0].Ending.State == traffic.Finished) ||
			err != nil && !strings.Contains(err.Error(), "no space left") {
			t.Errorf("opening it gave %+v, %v", s, err)
		}
	})
}
