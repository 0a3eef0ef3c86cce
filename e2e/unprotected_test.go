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

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// need returns the finding of a cause on a rank. How long it is depends on the
// machine's load, so stored results pin that.
func need(t *testing.T, r *analysis.Report, cause finding.Cause, rank int) finding.Finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Cause == cause && f.Rank == rank })
	if i < 0 {
		t.Fatalf("want %s on rank %d, got %s", cause, rank, listFindings(r))
	}
	return r.Findings[i]
}

func TestShortCallsAreAddedUp(t *testing.T) {
	step := []string{mpitest.Testdata("gravity-2"), "--step", "6", "--warmup", "0", "--fail-if", "slow-call>20ms"}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, c := range []struct {
			fault, pace, evidence string
			rank                  int
		}{
			{"every-send:1:0:500", "log", "of rank 1's 403 send calls ran long", 1},
			{"every-send:1:0:500", "asap", "of rank 1's 403 send calls ran long", 1},
			{"every-test:0:0:200", "asap", "of rank 0's 654 successful tests ran long", 0},
		} {
			r := job{mpi: m, ranks: 2, fault: c.fault}.replay(t, 1, append(step, "--pace", c.pace)...)
			wantText(t, need(t, r, finding.SlowCall, c.rank).Evidence, c.evidence)
			if slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Rank != c.rank && strings.Contains(f.Evidence, "Added up") }) {
				t.Errorf("the healthy rank has slow calls too: %s", listFindings(r))
			}
		}
	})
}

func TestStallInAWarmupIsReported(t *testing.T) {
	step := []string{mpitest.Testdata("sedov-2"), "--step", "2", "--fail-if", "slow-call>250ms"}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		for warmup, fault := range []string{"asleep:0:10:300000", "asleep:1:120:300000"} { // A pass has 96 posts a rank.
			r := job{mpi: m, ranks: 2, fault: fault}.replay(t, 1, append(step, "--warmup", fmt.Sprint(warmup+1))...)
			if f := need(t, r, finding.SlowCall, warmup); !f.Warmup || f.Pass != 1+warmup || len(r.Passes) != 1 {
				t.Errorf("want a finding of warm-up %d and one timed pass, got %+v and %d", warmup+1, f, len(r.Passes))
			}
		}
	})
}

// Without single copy, the logged message could not move while its sender computed. The
// logged wait and the threshold are long, so that no load on the machine comes near them.
func TestAReplayThatPollsMoreDoesNotClearMPI(t *testing.T) {
	step := newLoggedStep(2, "xv")
	step.add(0, mpiuse.Request{Peer: 1, Size: 1 << 20}, 0)
	for _, requests := range step.Requests {
		requests[0].Done = mpiuse.Ticks(time.Hour)
	}
	log := step.save(t)
	t.Setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none")
	t.Setenv("UCX_TLS", "posix,self")
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		o := job{mpi: m, ranks: 2}.start(t, freshDir(t), log, "--threshold", "1m").Wait()
		wantText(t, o.Stdout, "1 message, 1.0 MB", "MPI keeps up with this traffic here if it is polled all the time",
			"The log's stalls did not come back. That does not clear MPI")
	})
}

// MPICH aborts once its requests run out, whether sends or receives hold them. Open MPI
// crawls for minutes before it hangs.
func TestFloodPastAKnownLimitIsTheFinding(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("set MPISTALLS_LONG; Open MPI takes minutes over this flood")
	}
	const messages = 300_000
	flood, posted := synthLog(t, "flood", "--messages", fmt.Sprint(messages), "--size", "256"), newLoggedStep(2, "xv")
	for i := range int32(messages) {
		posted.add(0, mpiuse.Request{Posted: 1e9 + mpiuse.Ticks(i), Peer: 1, Tag: i, Size: 8}, 1)
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for rank, log := range []string{flood, posted.save(t)} {
			if m == mpitest.OpenMPI && log != flood {
				continue
			}
			dir, j := freshDir(t), job{mpi: m, ranks: 2}
			o := j.start(t, dir, log, "--sync-limit", "0", "--timeout", "5s").Wait()
			r := analysisOf(t, dir)
			if o.Exit == 0 || !r.Failed() || r.Findings[0].Rank != rank {
				t.Fatalf("want a failure on rank %d, got %s and %s", rank, listFindings(r), o)
			}
			wantText(t, r.Verdict, "known limit", "--window 16384")
			if r := j.replay(t, 0, log, "--sync-limit", "0", "--window", "16384", "--warmup", "0"); r.Messages != messages || r.Failed() {
				t.Errorf("with a window: %s", r.Verdict)
			}
		}
	})
}

func TestReplaysAtOnceGetTheirOwnFolders(t *testing.T) {
	mpitest.Need(t, "mpirun")
	dir, log := t.TempDir(), exchange(5, 1000, 8).save(t)
	var started []*mpitest.Process
	for range 2 {
		started = append(started, mpitest.Start(t, "env", "-C", dir, mpitest.Binary(t), "replay", log))
	}
	for _, p := range started {
		if o := p.Wait(); o.Exit != 0 {
			t.Error(o)
		}
	}
	if results, _ := filepath.Glob(filepath.Join(dir, "results", "*", "run.json")); len(results) != 2 {
		t.Errorf("got the results %q", results)
	}
}

// sharedMemory lists the files in /dev/shm that some processes have mapped.
func sharedMemory(pids []int) (files []string) {
	for _, pid := range pids {
		maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
		for word := range strings.FieldsSeq(string(maps)) {
			if strings.HasPrefix(word, "/dev/shm/") {
				files = append(files, word)
			}
		}
	}
	return files
}

func TestClosedTerminalLeavesNothingBehind(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		for _, nohup := range []bool{false, true} {
			dir, start, gap, exit := freshDir(t), []string{"env", "--default-signal=HUP"}, time.Minute, 3
			if nohup {
				start, gap, exit = []string{"nohup"}, time.Second, 0
			}
			p := mpitest.Start(t, append(start, mpitest.Binary(t), "replay", slowLog(t, gap), "-o", dir, "--warmup", "0", "--launcher", m.Name)...)
			eventually(t, "rank 1 had posted", func() bool {
				h, err := tracefile.ReadHeader(filepath.Join(dir, tracefile.Name(1)))
				return err == nil && h.Threads[0].Progress > 0
			})
			mapped := sharedMemory(survivors(dir))
			if err := p.Process.Signal(syscall.SIGHUP); err != nil || len(mapped) == 0 && !nohup {
				t.Fatalf("%d files were mapped; %v", len(mapped), err)
			}
			if o := p.Wait(); o.Exit != exit {
				t.Errorf("want exit %d, got %s", exit, o)
			}
			eventually(t, "no process was left", func() bool { return len(survivors(dir)) == 0 })
			for _, file := range mapped {
				if _, err := os.Stat(file); err == nil {
					t.Errorf("%s was left", file)
				}
			}
		}
	})
}
