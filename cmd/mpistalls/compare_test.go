package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

// loggedRun is a folder whose steps each take that many ticks, and a few more.
func loggedRun(t *testing.T, ticks int, steps ...int) string {
	dir := t.TempDir()
	for _, step := range steps {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("mpiuse_report-rank0-step%d.dat", step)), []byte(lateStep(step, ticks+step, 8)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestCompareTakesFoldersOfLogs(t *testing.T) {
	const gate, rate = "--fail-on-regression", "--tick-rate=1GHz"
	base := loggedRun(t, 5e6, 1, 2, 3)
	for _, c := range []struct {
		args []string
		exit int
		says string
	}{
		{[]string{loggedRun(t, 51e5, 1, 2, 3), gate, rate}, exitOK, "No difference"},
		{[]string{loggedRun(t, 10e6, 1, 2, 3), gate, rate}, exitLimit, "span (2.00x)"},
		{[]string{loggedRun(t, 5e6, 1, 2, 3), gate, rate}, exitUsage, "same launch"},
		{[]string{loggedRun(t, 10e6, 2, 3), rate}, exitOK, "span (2.00x)"},
		{[]string{loggedRun(t, 51e5, 1, 2), gate, rate}, exitUsage, "traffic differs"},
		{[]string{loggedRun(t, 51e5, 1, 2), gate, rate, "--step=2"}, exitOK, "No difference"},
		{[]string{loggedRun(t, 51e5, 1, 2, 3), gate, rate, "--metric=budget.mpi"}, exitUsage, "only bounds"},
		{[]string{loggedRun(t, 5e6, 4), rate}, exitUsage, "no step is in every"},
		{[]string{loggedRun(t, 51e5, 1, 2, 3)}, exitUsage, "--tick-rate"},
		{[]string{mpitest.Stored(t, mpitest.StoredNames()[0]), rate}, exitUsage, "the same thing"},
	} {
		var out strings.Builder
		if exit := run(append([]string{"compare", base}, c.args...), nil, &out, &out); exit != c.exit || !strings.Contains(out.String(), c.says) {
			t.Errorf("%v: want exit %d and %q, got %d: %s", c.args[1:], c.exit, c.says, exit, &out)
		}
	}
}
