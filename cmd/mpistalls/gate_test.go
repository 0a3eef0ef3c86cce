package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAGateThatCannotTellExits2(t *testing.T) {
	const sedov = "../../testdata/sedov-4/mpiuse_report-rank"
	for args, want := range map[string]int{
		"../../testdata/gravity-2/mpiuse_report-rank0-step6.dat.zst --tick-rate 2GHz --fail-if stalls.max>5ms": exitUsage,
		sedov + "0-step16.dat.zst " + sedov + "1-step16.dat.zst --tick-rate 2GHz --fail-if stalls.max>1m":      exitUsage,
		sedov + "0-step16.dat.zst --fail-if unmatched>0 --fail-if hang":                                        exitLimit,
		"../../testdata/gravity-2 --step 6 --fail-if slow-call":                                                exitUsage,
		"../../testdata/gravity-2 --step 6 --fail-if starved>5ms":                                              exitUsage,
		"../../testdata/gravity-2 --step 6 --fail-if corrupt":                                                  exitUsage,
		"../../testdata/gravity-2 --step 6 --fail-if late-sender>100us --threshold 1m":                         exitUsage,
		"../../testdata/gravity-2 --step 6 --fail-if hang||incomplete||stalls.max>1m":                          exitOK,
		"../../testdata/dump-4 --fail-if hang||corrupt":                                                        exitLimit,
	} {
		if exit, _, errs := analyzeWith("", strings.Fields(args)...); exit != want || want == exitUsage && !strings.Contains(errs, "cannot be checked") {
			t.Errorf("%s: exit %d, want %d: %s", args, exit, want, errs)
		}
	}
}

func TestNoOlderJUnitFileOutlivesAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "junit.xml")
	for _, args := range []string{"no-such-folder", "- --step 9", "- --fail-if nonsense", "- --no-such-flag", "- --fail-if slow-call"} {
		if exit, _, errs := analyzeWith(lateStep(1, 5e6, 8), "-", "--fail-if", "hang", "--junit", path); exit != exitOK {
			t.Fatal(errs)
		}
		exit, _, _ := analyzeWith(lateStep(1, 5e6, 8), append(strings.Fields(args), "--junit", path)...)
		if text, err := os.ReadFile(path); exit != exitUsage || !strings.Contains(string(text), `errors="1"`) {
			t.Errorf("%s: exit %d, %v, %s", args, exit, err, text)
		}
	}
}
