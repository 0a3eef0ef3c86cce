package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/traffic"
)

func wantInside(t *testing.T, s *traffic.Step, functions ...string) {
	t.Helper()
	for rank, function := range functions {
		calls := callsOf(t, s, rank)
		if last := calls[len(calls)-1]; last.Function.String() != function || last.Exit != traffic.Never || s.Program.Sites[last.Site].Line == 0 {
			t.Errorf("rank %d ends with %+v at %v, want an open %s", rank, last, s.Program.Sites[last.Site], function)
		}
	}
}

// killAtOnce spares a test the seconds that Open MPI waits before it ends a job's other ranks.
func killAtOnce(t *testing.T) { t.Setenv("OMPI_MCA_odls_base_sigkill_timeout", "0") }

func TestACrashKeepsEveryCall(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		o, dir := m.Record(t, 2, m.Program(t, "cases.c"), "crash")
		if o.Exit == 0 || strings.Contains(o.Stderr, "mpistalls:") {
			t.Fatal(o)
		}
		s := openRecording(t, dir)
		wantNoSpool(t, dir)
		wantCalls(t, s, 1, sumSite, 3)
		other, culprit := s.Program.Ranks[0].Ending, s.Program.Ranks[1].Ending
		if culprit.State != traffic.Failed || culprit.Error != "SIGABRT" || !culprit.DiedFirst || other.DiedFirst || other.State == traffic.Running {
			t.Errorf("the ranks ended as %+v and %+v", other, culprit)
		}
	})
}

func TestARanksExitCodeIsTheJobs(t *testing.T) {
	killAtOnce(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		o, dir := m.Record(t, 2, m.Program(t, "busy.c"), "exit", "5")
		if o.Exit != 5 {
			t.Error(o)
		}
		if e := openRecording(t, dir).Program.Ranks[1].Ending; !e.DiedFirst || e.Error != "exit status 5 without MPI_Finalize" {
			t.Errorf("rank 1 ended as %+v", e)
		}
	})
}

// below lists the processes under one, children first.
func below(pid int) (pids []int) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			pids = append(append(pids, below(child)...), child)
		}
	}
	return pids
}

// Open MPI's job is killed as a launcher does it, by groups. MPICH's goes whole, as a batch system does it.
func TestAStuckJobIsReadLiveAndAfterSIGKILL(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := filepath.Join(t.TempDir(), "run")
		job := mpitest.Start(t, m.Launch(2, mpitest.Recorder(t, dir, m.Program(t, "cases.c"), "wrong-tag")...)...)
		var s *traffic.Step
		eventually(t, "both ranks are seen stuck", func() bool {
			s, _ = record.Open(dir)
			return s != nil && !slices.ContainsFunc(s.Program.Ranks, func(r traffic.Rank) bool { return r.Ending.Stuck == 0 })
		})
		wantStates(t, s, traffic.Running)
		wantInside(t, s, "MPI_Recv", "MPI_Barrier")

		pids := below(job.Process.Pid)
		for _, pid := range pids {
			line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
			if m == mpitest.MPICH {
				_ = syscall.Kill(pid, syscall.SIGSTOP)
			} else if strings.Contains(string(line), "\x00record\x00") {
				_ = syscall.Kill(-pid, syscall.SIGKILL)
			}
		}
		for _, pid := range pids {
			if m == mpitest.MPICH {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		job.Wait()
		s = openRecording(t, dir)
		wantStates(t, s, traffic.Vanished)
		wantInside(t, s, "MPI_Recv", "MPI_Barrier")
		wantNoSpool(t, dir)
	})
}

func TestTimeoutEndsRanksThatSpin(t *testing.T) {
	killAtOnce(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, sleep := range []string{"0", "5"} {
			o, dir := m.Record(t, 2, "--timeout", "300ms", m.Program(t, "busy.c"), "spinning", sleep)
			if o.Exit != 3 || strings.Count(o.Stderr, "every rank has been stuck") != 1 || !strings.Contains(o.Stderr, "This is a deadlock") {
				t.Fatal(o)
			}
			wantStates(t, openRecording(t, dir), traffic.Hung)
			wantNoSpool(t, dir)
		}
	})
}

// A batch system may freeze one host for longer than the others wait for its replies.
func TestTimeoutOutlastsASuspension(t *testing.T) {
	needLong(t)
	m, dir := mpitest.MPICH, filepath.Join(t.TempDir(), "run")
	job := mpitest.Start(t, m.Launch(2, mpitest.Recorder(t, dir, "--timeout", "2s", m.Program(t, "cases.c"), "wrong-tag")...)...)
	eventually(t, "both ranks are recorded", func() bool { s, err := record.Open(dir); return err == nil && len(s.Silent) == 0 })
	var first []int
	for _, pid := range below(job.Process.Pid) {
		if env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ"); strings.Contains(string(env), "PMI_RANK=0\x00") {
			_, first = syscall.Kill(pid, syscall.SIGSTOP), append(first, pid)
		}
	}
	time.Sleep(6 * time.Second)
	for _, pid := range first {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	if o := job.Wait(); o.Exit != 3 || len(first) == 0 {
		t.Error(o)
	}
}

func TestTimeoutEndsWhatAScriptStarted(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.Launcher, m.CC)
	job := m.Launch(2, m.Program(t, "cases.c"), "wrong-tag")
	// Any rank that lived on would hold the output open, and Wait would fail.
	o := mpitest.Start(t, mpitest.Recorder(t, t.TempDir(), append([]string{"--timeout", "300ms", "sh", "-c", `"$@"; true`, "sh"}, job...)...)...).Wait()
	if o.Exit != 3 || !strings.Contains(o.Stderr, "tag 71") {
		t.Error(o)
	}
}

func TestTimeoutSparesAJobThatWorks(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, name := range []string{"asleep", "threads", "polling"} {
			if !mpitest.Long() && (name == "threads") != (m == mpitest.MPICH) {
				continue
			}
			if o, _ := m.Record(t, 2, "--timeout", "300ms", m.Program(t, "busy.c"), name, "1000"); o.Exit != 0 || o.Stdout != "done\n" || o.Stderr != "" {
				t.Errorf("%s: %s", name, o)
			}
		}
	})
}
