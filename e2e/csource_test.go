package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/mpiuse"
)

func buildProgram(t *testing.T, m mpitest.MPI, source string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "stall")
	if text, err := exec.Command(m.CC, "-std=c11", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return program
}

func runProgram(t *testing.T, m mpitest.MPI, program string, ranks int, env ...string) mpitest.Outcome {
	t.Helper()
	return mpitest.Start(t, m.Launch(ranks, slices.Concat([]string{"env"}, env, []string{program})...)...).Wait()
}

// worstStall is in milliseconds.
func worstStall(t *testing.T, o mpitest.Outcome) float64 {
	t.Helper()
	found := regexp.MustCompile(`worst stall ([\d.]+) ms`).FindStringSubmatch(o.Stdout)
	if found == nil {
		t.Fatalf("no figures: %s", o)
	}
	ms, _ := strconv.ParseFloat(found[1], 64)
	return ms
}

func exportProgram(t *testing.T, args ...string) string {
	t.Helper()
	source := filepath.Join(t.TempDir(), "stall.c")
	if o := mpitest.Run(t, append([]string{"export", "--format", "c", "-o", source}, args...)...); o.Exit != 0 {
		t.Fatal(o)
	}
	return source
}

// listedPosts runs a job under the fault library, and returns each rank's posts
// without the thread that made them.
func listedPosts(t *testing.T, m mpitest.MPI, program ...string) (posts [2]string) {
	t.Helper()
	dir := t.TempDir()
	o := mpitest.Start(t, m.Launch(2, append([]string{"env", "LD_PRELOAD=" + m.Faults(t), "POSTS_DIR=" + dir}, program...)...)...).Wait()
	for rank := range posts {
		text, err := os.ReadFile(filepath.Join(dir, strconv.Itoa(rank)+".txt"))
		if err != nil || len(text) == 0 || o.Exit != 0 {
			t.Fatalf("%v: %s", err, o)
		}
		posts[rank] = regexp.MustCompile(`(?m) \d+$`).ReplaceAllString(string(text), "")
	}
	return posts
}

func TestProgramPostsWhatReplayPosts(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		flags := []string{mpitest.Testdata("sedov-2"), "--step", "16", "--pace", "asap", "--threshold", "1m"}
		if m == mpitest.MPICH {
			flags = append(flags, "--poll", "testsome", "--threads", "own")
		}
		want := listedPosts(t, m, append([]string{mpitest.Binary(t), "replay", "-o", filepath.Join(t.TempDir(), "result")}, flags...)...)
		if diff := cmp.Diff(want, listedPosts(t, m, buildProgram(t, m, exportProgram(t, flags...)))); diff != "" {
			t.Errorf("-replay +program:\n%s", diff)
		}
	})
}

func TestProgramWithOddTrafficAndFaults(t *testing.T) {
	const name = `*/"??/\%n`
	s := newLoggedStep(2, "unused", name)
	s.add(0, mpiuse.Request{Peer: 1, Subtype: 1, Tag: 1 << 29, Size: 100_000, Posted: 10}, 0)
	s.add(0, mpiuse.Request{Peer: 0, Subtype: 1, Tag: 5, Size: 3, Posted: 20}, 30)
	s.add(1, mpiuse.Request{Peer: 0, Subtype: 1, Tag: 0, Size: 0, Posted: 20}, 40)
	log := s.save(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		if m == mpitest.OpenMPI && !mpitest.Long() {
			t.Skip("Open MPI takes seconds to end a failed job; set MPISTALLS_LONG=1")
		}
		program := buildProgram(t, m, exportProgram(t, log, "--warmup", "0", "--threshold", "400ms", "--timeout", "1s"))
		first := "rank 0 to 1, subtype " + name + ", tag 536870912, 100000 bytes"
		for _, c := range []struct {
			ranks       int
			fault       string
			fails       bool
			wantPrinted string
		}{
			{3, "", false, "No stall"},
			{1, "", true, "needs 2 ranks and has 1"},
			{2, "slow-send:0:0:500000", true, "ms: " + first},
			{2, "flip:0:0:0", true, "CORRUPT: " + first},
			{2, "drop:0:0:0", true, "rank 1 waits for its receive: " + first},
		} {
			var env []string
			if c.fault != "" {
				env = []string{"LD_PRELOAD=" + m.Faults(t), "FAULT=" + c.fault}
			}
			if o := runProgram(t, m, program, c.ranks, env...); (o.Exit != 0) != c.fails || !strings.Contains(o.String(), c.wantPrinted) {
				t.Errorf("%+v: %s", c, o)
			}
		}
	})
}

func TestProgramSendsOver2GiB(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("takes 4 GiB; set MPISTALLS_LONG=1")
	}
	s := newLoggedStep(2, "gpart")
	s.add(0, mpiuse.Request{Peer: 1, Size: 1<<31 + 4096}, 0)
	source := exportProgram(t, s.save(t), "--warmup", "0", "--threshold", "1m")
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		o := runProgram(t, m, buildProgram(t, m, source), 2)
		if t.Log(o); o.Exit != 0 {
			t.Fail()
		}
	})
}

// The program's report is a function of its times, so these are made up: 100 messages
// that each take 1 ms alone.
func TestProgramTellsABacklogFromAStall(t *testing.T) {
	m := mpitest.MPICH
	mpitest.Need(t, m.CC)
	s := newLoggedStep(2, "xv")
	for tag := range int32(100) {
		s.add(0, mpiuse.Request{Peer: 1, Tag: tag, Size: 1000, Posted: mpiuse.Ticks(tag)}, mpiuse.Ticks(tag))
	}
	source := filepath.Join(t.TempDir(), "report.c")
	harness := `#define main exported_main
#include "` + exportProgram(t, s.save(t)) + `"
#undef main
int main(int argc, char **argv) {
  ns apart = atoll(argv[1]) * 1000000, each = atoll(argv[2]) * 1000000, last = atoll(argv[argc - 1]) * 1000000;
  ranks = 2, times = allocate(ROWS, sizeof *times);
  alone[size_class(1000)].send = table, alone[size_class(1000)].time = 1000000;
  for (int i = 0; i < ROWS; i++) {
    int n = table[i].tag;
    times[i] = (struct times){n * apart, n * apart + 1000000 + n * each + (n == 99) * last};
  }
  return report_pass(0) > THRESHOLD;
}
`
	if err := os.WriteFile(source, []byte(harness), 0o644); err != nil {
		t.Fatal(err)
	}
	program := buildProgram(t, m, source)
	// The arguments are in ms: between posts, between completions, and added to the last message.
	for args, want := range map[string]string{
		"0 1 0":   "backlog: 98 messages waited up to 99.000 ms",
		"0 3 0":   " 0 stalled",
		"0 10 0":  " 59 stalled",
		"0 1 500": " 98 stalled, worst stall 599.000 ms",
		"10 0 2":  " 1 stalled, worst stall 2.000 ms",
	} {
		if out, _ := exec.Command(program, strings.Fields(args)...).Output(); !strings.Contains(string(out), want) {
			t.Errorf("%s: want %q in\n%s", args, want, out)
		}
	}
}

func TestProgramFindsNoStallInARealBurst(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("needs two idle cores; set MPISTALLS_LONG=1")
	}
	for run, step := range map[string]string{"gravity-2": "14", "sedov-2": "24"} {
		source := exportProgram(t, mpitest.Testdata(run), "--step", step, "--pace", "asap")
		mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
			o := runProgram(t, m, buildProgram(t, m, source), 2)
			if t.Log(o); o.Exit != 0 || !strings.Contains(o.Stdout, "No stall") {
				t.Fail()
			}
		})
	}
}

func TestProgramOfARecordingMakesItsTraffic(t *testing.T) {
	seeds := 1
	if mpitest.Long() {
		seeds = 10
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for seed := range seeds {
			ranks := 2 + seed%2
			_, original := m.Record(t, ranks, m.Program(t, "random.c"), strconv.Itoa(seed))
			o, again := m.Record(t, ranks, "--timeout", "10s", buildProgram(t, m, exportProgram(t, original)))
			want, got := wholeRunOf(t, original), wholeRunOf(t, again)
			if o.Exit != 0 || got.Messages != want.Messages || got.Bytes != want.Bytes || want.Messages == 0 {
				t.Errorf("seed %d: %d messages of %d bytes, want %d of %d: %s", seed, got.Messages, got.Bytes, want.Messages, want.Bytes, o)
			}
		}
	})
}

func wholeRunOf(t *testing.T, dir string) *analysis.Report {
	t.Helper()
	var run analysis.Run
	if o := mpitest.Run(t, "analyze", "--json", dir); json.Unmarshal([]byte(o.Stdout), &run) != nil {
		t.Fatal(o)
	}
	return run.Total
}
