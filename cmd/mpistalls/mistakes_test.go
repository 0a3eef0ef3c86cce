package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

// mistake runs a command line in which TESTDATA stands for that folder.
func mistake(line string) (exit int, stdout, stderr string) {
	var out, errs strings.Builder
	exit = run(strings.Fields(strings.ReplaceAll(line, "TESTDATA", "../../testdata")), nil, &out, &errs)
	return exit, out.String(), errs.String()
}

func wantRefusal(t *testing.T, line, want string) {
	t.Helper()
	if exit, _, errs := mistake(line); exit != exitUsage || !strings.Contains(errs, want) || strings.Count(errs, "mpistalls: ") != 1 {
		t.Errorf("%s: exit %d and %q; want one message with %q", line, exit, errs, want)
	}
}

func TestAMistakeSaysWhatToDo(t *testing.T) {
	for line, want := range map[string]string{
		"export --format c TESTDATA/restart-4 --step 2":   "a restart of SWIFT overwrote",
		"reduce TESTDATA/restart-4 --step 2 --while hang": "a restart of SWIFT overwrote",
		"--json analyze TESTDATA/rt-4":                    "Put a command first",
		"TESTDATA/rt-4":                                   "Put a command first",
		"analyze TESTDATA/rt-4 --step two":                "give a whole number",
		"replay TESTDATA/rt-4 --speed 2x":                 "give a number",
		"analyze TESTDATA/none":                           "check the path",
	} {
		wantRefusal(t, line, want)
	}
}

func TestATimeoutHidesNoOtherFlagOfARecordingsProgram(t *testing.T) {
	const export = "export --format c ../../internal/record/testdata/format-1 --timeout 1s "
	wantRefusal(t, export+"--pace asap", "leave out --pace")
	wantRefusal(t, export+"--step 0", "leave out --step")
}

func TestAResultIsNotTakenForALog(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "old")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "run.json"), []byte("{}"), 0o666); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, "reduce --while hang "+mpitest.Stored(t, mpitest.StoredNames()[0]), "is a replay's result, not a log")
	wantRefusal(t, "analyze "+parent, "such as "+dir)
}

func TestALauncherInFrontOfOtherCommands(t *testing.T) {
	t.Setenv("PMI_RANK", "0")
	t.Setenv("PMI_SIZE", "2")
	wantRefusal(t, "sweep TESTDATA/sedov-2 --step 1", "sweep starts the launcher itself")
	wantRefusal(t, "reduce TESTDATA/sedov-2 --step 1 --while hang", "reduce starts the launcher itself")
	if exit, out, errs := mistake("analyze TESTDATA/sedov-2 --step 1"); exit != exitOK || out == "" || !strings.Contains(errs, "leave out mpirun") {
		t.Errorf("exit %d, %q, %q", exit, out, errs)
	}
}

func TestPlaceNeedsOnlyALog(t *testing.T) {
	if exit, out, errs := mistake("place TESTDATA/rt-4"); exit != exitOK || !strings.Contains(out, "on 2 nodes") {
		t.Errorf("exit %d, %q, %q", exit, out, errs)
	}
	wantRefusal(t, "place TESTDATA/rt-4 --nodes 0", "--nodes 4")
}

func TestAStepDoesNotGetAnotherRunsWallClock(t *testing.T) {
	_, alone, _ := mistake("analyze --step 2 TESTDATA/rt-4")
	_, mixed, _ := mistake("analyze --step 2 TESTDATA/rt-4 TESTDATA/gravity-8")
	if !strings.Contains(alone, "wall clock") || strings.Contains(mixed, "wall clock") || !strings.Contains(mixed, "different runs") {
		t.Errorf("alone:\n%s\nwith another run:\n%s", alone, mixed)
	}
}
