package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
)

func analyzeWith(stdin string, args ...string) (exit int, stdout, stderr string) {
	var out, errs strings.Builder
	exit = run(append([]string{"analyze"}, args...), strings.NewReader(stdin), &out, &errs)
	return exit, out.String(), errs.String()
}

func decodeRun(t *testing.T, text string) (r analysis.Run) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &r); err != nil || r.Format != 1 || len(r.Steps) == 0 {
		t.Fatalf("%v in %q", err, text)
	}
	return r
}

// lateStep is one message whose send is posted late, by that many ticks.
func lateStep(step, late, receivedSize int) string {
	return fmt.Sprintf("%[2]d 0 0 %[1]d 0 1 send 23 xv 9 1 7 8 8\n%[2]d 0 0 %[1]d 0 1 send 23 xv 9 0 7 -8 0\n"+
		"0 0 0 %[1]d 1 0 recv 24 xv 9 1 7 %[3]d 8\n%[2]d 0 %[2]d %[1]d 1 0 recv 24 xv 9 0 7 -%[3]d 0\n", step, late, receivedSize)
}

func TestAnalyzeNamesThePausedRank(t *testing.T) {
	dumps, _ := filepath.Glob("../../testdata/dump-4/mpiuse-error-*")
	for _, paths := range [][]string{{"../../testdata/dump-4"}, dumps} {
		exit, out, _ := analyzeWith("", append(paths, "--json")...)
		r := decodeRun(t, out)
		if f := r.Steps[0].Findings[0]; exit != exitOK || f.Cause != finding.Hang || f.Rank != 3 || !strings.Contains(r.Verdict, "rank 3") {
			t.Errorf("%v: exit %d, %+v, %s", paths, exit, f, r.Verdict)
		}
	}
}

func TestAnalyzeReportsStaleFilesAndJoinsTimesteps(t *testing.T) {
	if _, out, _ := analyzeWith("", "../../testdata/restart-4"); !strings.Contains(out, "mpiuse_report-rank2-step2.dat") {
		t.Errorf("no stale file in:\n%s", out)
	}
	_, out, _ := analyzeWith("", "../../testdata/dump-4", "--step", "13", "--json")
	if ts := decodeRun(t, out).Steps[0].Timestep; ts == nil || ts.WallClock != 164.643 || *ts.Dead != 51.331 {
		t.Errorf("got %+v", ts)
	}
}

func TestAnalyzeRanksStepsPastABadOne(t *testing.T) {
	var log strings.Builder
	for step := 1; step <= 100; step++ {
		size := 8
		if step == 3 {
			size = 9
		}
		log.WriteString(lateStep(step, 2e6+step%50*1e6, size))
	}
	exit, out, errs := analyzeWith(log.String(), "-", "--json", "--tick-rate", "1GHz")
	r := decodeRun(t, out)
	if exit != exitUsage || len(r.Steps) != 99 || r.Steps[0].Step != 49 || r.Steps[0].Lost != 51e6 || r.Unreadable[0].Step != 3 {
		t.Errorf("exit %d, %d steps, first %+v, unreadable %v", exit, len(r.Steps), r.Steps[0], r.Unreadable)
	}
	if !strings.Contains(errs, "analysing steps: 100%") {
		t.Errorf("no progress in %q", errs)
	}
}

// A collection costs in proportion to the steps so far, so one a step is quadratic.
func TestSmallStepsForceNoCollection(t *testing.T) {
	var log strings.Builder
	for step := range 2000 {
		log.WriteString(lateStep(step, 5e6, 8))
	}
	var before, after runtime.MemStats
	earlierSteps := make([]byte, 64<<20)
	runtime.ReadMemStats(&before)
	_, out, _ := analyzeWith(log.String(), "-", "--json", "--tick-rate", "1GHz")
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(earlierSteps)
	if r := decodeRun(t, out); after.NumForcedGC != before.NumForcedGC || r.Total.Messages != 2000 || r.Total.Waited != 2000*5e6 {
		t.Errorf("%d collections; %+v", after.NumForcedGC-before.NumForcedGC, r.Total)
	}
}

func TestNoRealStepLosesMoreThanItsDeadTime(t *testing.T) {
	for _, folder := range []string{"gravity-2", "sedov-2", "rt-4"} {
		_, out, _ := analyzeWith("", "../../testdata/"+folder, "--json")
		steps := decodeRun(t, out).Steps
		for i, r := range steps {
			if dead := *r.Timestep.Dead; r.Lost > dead.Time()+1 || dead > *steps[max(0, i-1)].Timestep.Dead {
				t.Errorf("%s: step %d comes at %d, and lost %d ns of %s", folder, r.Step, i, r.Lost, dead)
			}
		}
	}
}

func TestFilesCutByHeadAreCutShort(t *testing.T) {
	for _, lines := range []int{100, 10} {
		dir := t.TempDir()
		for rank := range 2 {
			name := fmt.Sprintf("mpiuse_report-rank%d-step2.dat", rank)
			text, _ := os.ReadFile("../../testdata/sedov-2/" + name)
			head := strings.SplitAfter(string(text), "\n")[:lines]
			if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(head, "")), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if _, out, _ := analyzeWith("", dir); !strings.Contains(out, "cut short") || strings.Contains(out, "hung") {
			t.Error(out)
		}
	}
}

func TestAnalyzeExitCodes(t *testing.T) {
	for _, c := range []struct {
		args, want string
		exit       int
	}{
		{"- --tick-rate 1GHz --fail-if hang --fail-if late-sender>6ms", "", exitOK},
		{"- --tick-rate 1GHz --fail-if hang --fail-if late-sender>4ms", "late-sender is 5 ms", exitLimit},
		{"- --tick-rate 1GHz --threshold 6ms --fail-if late-sender", "", exitOK},
		{"- --fail-if span>1s", "--tick-rate", exitUsage},
		{"- --fail-if span>1", "unit", exitUsage},
		{"- --threshold 0s", "above 0", exitUsage},
		{"- --step 2", "no step 2", exitUsage},
		{"", "--help", exitUsage},
	} {
		exit, _, errs := analyzeWith(lateStep(1, 5e6, 8), strings.Fields(c.args)...)
		if exit != c.exit || !strings.Contains(errs, c.want) {
			t.Errorf("%s: exit %d and %q, want %d and %q", c.args, exit, errs, c.exit, c.want)
		}
	}
}

func TestJUnitReplacesOnlyItsOwnFile(t *testing.T) {
	path, log := filepath.Join(t.TempDir(), "new", "junit.xml"), lateStep(1, 5e6, 8)
	for limit, want := range map[string]string{"late-sender": `failures="1"`, "hang": `failures="0"`} {
		analyzeWith(log, "-", "--fail-if", limit, "--junit", path)
		if text, err := os.ReadFile(path); !strings.Contains(string(text), want) {
			t.Errorf("%s: %v, %s", limit, err, text)
		}
	}
	if err := os.WriteFile(path, []byte(log), 0o666); err != nil {
		t.Fatal(err)
	}
	exit, _, _ := analyzeWith("", path, "--junit", path)
	if text, _ := os.ReadFile(path); exit != exitUsage || string(text) != log {
		t.Errorf("exit %d, and the input now holds %s", exit, text)
	}
}

func TestAStepThatARestartOverwroteAsksForNoLostFiles(t *testing.T) {
	_, out, _ := analyzeWith("", "../../testdata/restart-4", "--step", "2", "--json")
	if got := decodeRun(t, out).Verdict; !strings.Contains(got, "restart overwrote") || strings.Contains(got, "Give the files") {
		t.Error(got)
	}
}
