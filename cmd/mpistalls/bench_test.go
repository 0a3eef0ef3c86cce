package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
)

// storedBench is a real result of format 1, from four hosts of which h2 had a rate limit.
var storedBench = filepath.Join("testdata", "bench-1")

func wantBench(t *testing.T, exit int, text string, args ...string) string {
	t.Helper()
	var out, errs bytes.Buffer
	if got := run(args, nil, &out, &errs); got != exit || !strings.Contains(out.String()+errs.String(), text) {
		t.Errorf("%q: exit %d, want %d and %q\n%.600s%s", args, got, exit, text, &out, &errs)
	}
	return out.String()
}

// changedBench saves another launch of the stored result.
func changedBench(t *testing.T, change func(*bench.Result)) string {
	t.Helper()
	r, err := bench.Open(storedBench)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	r.Setup.Launch = dir
	if change(r); r.Save(dir) != nil {
		t.Fatal("cannot save")
	}
	return dir
}

func TestGatesOnABenchmark(t *testing.T) {
	for limit, c := range map[string]struct {
		exit int
		text string
	}{
		"slow-host":                               {1, "Host h2 stands out"},
		"outliers>1 || slow-link || hang":         {0, ""},
		"latency.p50>1ns && eager-limit<1MiB":     {1, "p50 of latency (8 B) is"},
		"latency.64KiB.max>10s":                   {0, ""},
		"pair-bandwidth.bytes_per_second<100MB/s": {1, "(h2 to h"},
		"noise.share>100%":                        {0, ""},
		"latency.3KiB.p50>1s":                     {2, "has no row"},
		"bandwidth.p99.9>1s":                      {2, "needs 1000 samples"},
		"latency-local.p50>1s":                    {2, "did not run"},
		"noisy":                                   {2, "shared a core"},
		"stalls.max>1s":                           {2, "a result of bench has only"},
		"slow-call":                               {2, "cannot be checked"},
		"latency.p50>5%":                          {2, "no such unit"},
	} {
		wantBench(t, c.exit, c.text, "analyze", storedBench, "--fail-if", limit)
	}
	wantBench(t, 2, "only a result of bench has it", "analyze", "../../testdata/sedov-2", "--step", "2", "--fail-if", "latency.p50>1s")
	wantBench(t, 2, "is not TEST.FIGURE", "bench", "--fail-if", "latncy.p50>1s")
	wantBench(t, 2, "there is no test", "bench", "latncy")
}

func TestASavedBenchmarkIsABaseline(t *testing.T) {
	slower := func(r *bench.Result) {
		for i := range r.Test("allreduce").Rows {
			row := &r.Test("allreduce").Rows[i]
			row.P50, row.Passes = 10*row.P50, nil
		}
	}
	for _, c := range []struct {
		change func(*bench.Result)
		exit   int
		text   string
	}{
		{func(*bench.Result) {}, 0, "No difference"},
		{slower, 1, "in allreduce.8B.p50"},
		{func(r *bench.Result) { r.Failure = &bench.Failure{During: "bcast", Hung: 1} }, 1, "hang (bcast)"},
		{func(r *bench.Result) { r.Setup.Processes = append(r.Setup.Processes, r.Setup.Processes[0]) }, 2, "other-traffic"},
		{func(r *bench.Result) { r.Tests = nil }, 2, "no timed row in common"},
	} {
		wantBench(t, c.exit, c.text, "compare", storedBench, changedBench(t, c.change), "--fail-on-regression")
	}
	wantBench(t, 2, "same-launch", "compare", storedBench, storedBench, "--fail-on-regression")
	wantBench(t, 2, "has no span", "compare", storedBench, storedBench, "--metric", "span")
	wantBench(t, 2, "only one of", "compare", storedBench, "../../testdata/sedov-2")
}

func TestViewsOfABenchmark(t *testing.T) {
	dir := changedBench(t, func(r *bench.Result) { r.Setup.MPI.Version = "<script>MPI" })
	if files := wantBench(t, 0, "pairs.png", "plot", dir); strings.Count(files, "\n") != 5 {
		t.Error(files)
	}
	if page := wantBench(t, 0, "Host h2 stands out", "report", dir, "-o", "-"); strings.Contains(page, "<script") {
		t.Error("the library's name became markup")
	}
	printed := filepath.Join(dir, "printed.json")
	text := wantBench(t, 0, `"kind": "slow-host"`, "analyze", dir, "--json")
	for content, want := range map[string]string{
		text: "",
		strings.Replace(text, `"format": 1`, `"format": 2`, 1):  "a newer one",
		strings.Replace(text, `"host": "h2"`, `"host": "h"`, 1): "not a whole result",
	} {
		if err := os.WriteFile(printed, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		wantBench(t, min(2, len(want)), want, "analyze", printed)
	}
}
