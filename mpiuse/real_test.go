package mpiuse_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func open(t testing.TB, paths ...string) *mpiuse.Logs {
	t.Helper()
	logs, err := mpiuse.Open(paths, mpiuse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return logs
}

func TestRealStepsGiveTheExpectedCounts(t *testing.T) {
	table, err := os.ReadFile("../testdata/expected.tsv")
	if err != nil {
		t.Fatal(err)
	}
	runs := map[string]*mpiuse.Logs{}
	for _, want := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		var run string
		var number int
		if _, err := fmt.Sscan(want, &run, &number); err != nil {
			t.Fatal(err)
		}
		if runs[run] == nil {
			runs[run] = open(t, "../testdata/"+run)
		}
		step, err := runs[run].Read(number)
		if err != nil {
			t.Fatal(err)
		}
		pairs, lone, err := mpiuse.Match(step)
		if err != nil {
			t.Fatal(err)
		}
		writers, bytes := 0, int64(0)
		for _, requests := range step.Requests {
			writers += min(1, len(requests))
		}
		for _, p := range pairs {
			bytes += step.At(p.Send).Size
		}
		if got := fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%d", run, number, writers, len(pairs), bytes, len(lone)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
