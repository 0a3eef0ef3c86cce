package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// survivors lists the live processes whose command line holds a word.
func survivors(word string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), word) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

const launchers = -1 // A launcher has its own exit code for a rank that was killed.

var failures = []struct {
	fault, cause, evidence string
	exit                   int
}{
	{"drop", "hang", "never arrived", 3},
	{"stuck", "hang", "inside one MPI call", 3},
	{"stop", "hang", "showed no life", 3},
	{"flip", "corrupt", "offset 5999 of 6000", 3},
	{"swap", "corrupt", "wrong byte at offset", 3},
	{"short", "corrupt", "5999 bytes, not 6000", 3},
	{"error", "incomplete", `subtype "xv"`, 3},
	{"kill", "incomplete", "killed", launchers},
}

func TestFailuresKeepTheEvidence(t *testing.T) {
	log, cases := exchange(100, 20_000, 6000).save(t), failures
	rounds := 1
	if mpitest.Long() {
		rounds = 20
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		for i := range rounds * len(cases) {
			c, rank := cases[i%len(cases)], (i+i/len(cases)+len(m.Name)/2)%2
			fault := fmt.Sprintf("%s:%d:%d:0", c.fault, rank, 20+i*53%360) // in the warm-up or in the timed pass
			t.Run(fault, func(t *testing.T) {
				t.Parallel()
				dir := freshDir(t)
				o := job{mpi: m, ranks: 2, fault: fault}.start(t, dir, log, "--timeout", "500ms").Wait()
				if o.Exit == 0 || c.exit != launchers && o.Exit != c.exit {
					t.Errorf("want exit %d, got %s", c.exit, o)
				}
				r := analysisOf(t, dir)
				if got, want := firstFinding(r), fmt.Sprintf("%s on rank %d", c.cause, rank); got != want {
					t.Fatalf("got %s, want %s; %s", got, want, o)
				}
				wantText(t, r.Findings[0].Evidence, c.evidence)
				if c.cause == "hang" && (r.Complete || r.Incomplete == 0 || len(r.Waiting) == 0 || strings.Count(o.Stdout, "The result is in") != 1) {
					t.Errorf("want one report of who waits for whom, got %s", o)
				}
				eventually(t, "no process was left", func() bool { return len(survivors(dir)) == 0 })
			})
		}
	})
}

// slowLog has a message at the start, and one whose send comes much later.
func slowLog(t *testing.T, gap time.Duration) string {
	log := newLoggedStep(3, "xv")
	log.add(0, mpiuse.Request{Posted: 1, Peer: 2, Size: 8}, 1)
	log.add(0, mpiuse.Request{Posted: mpiuse.Ticks(gap), Peer: 1, Size: 8}, 1)
	return log.save(t)
}

func TestAGapInTheScheduleIsNoHang(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		wantWhole(t, job{mpi: m, ranks: 3}.replay(t, 0, slowLog(t, 2*time.Second), "--timeout", "800ms", "--warmup", "0"), 2, 16)
	})
}

func TestSignalsShowAndKeepWhatIsPending(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		dir := freshDir(t)
		p := mpitest.Start(t, mpitest.Binary(t), "replay", slowLog(t, time.Minute), "-o", dir, "--warmup", "0", "--launcher", m.Name)
		eventually(t, "rank 1 had posted", func() bool {
			h, err := tracefile.ReadHeader(filepath.Join(dir, tracefile.Name(1)))
			return err == nil && h.Threads[0].Progress > 0
		})
		for _, s := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGINT} {
			if err := p.Process.Signal(s); err != nil {
				t.Fatal(err)
			}
			time.Sleep(700 * time.Millisecond)
		}
		o := p.Wait()
		wantText(t, o.Stderr, "rank 0: 0 sends to it, 1 receives from it")
		if r := analysisOf(t, dir); o.Exit != 3 || r.Complete || r.Incomplete == 0 || r.Findings[0].Cause != "incomplete" {
			t.Errorf("got %s and %s", firstFinding(r), o)
		}
		eventually(t, "no process was left", func() bool { return len(survivors(dir)) == 0 })
	})
}

func TestHangInInitEndsTheJob(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("set MPISTALLS_LONG; MPI_Init gets 5 s beyond the timeout")
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		o := job{mpi: m, ranks: 2, fault: "stuck-init:1:0:0"}.start(t, freshDir(t), slowLog(t, 1), "--timeout", "200ms").Wait()
		if wantText(t, o.Stderr, "no progress", "MPI_Init"); o.Exit != 3 {
			t.Error(o)
		}
	})
}
