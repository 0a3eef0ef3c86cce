package e2e

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

func TestViewsOfAReplay(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		succeed := func(args ...string) string {
			t.Helper()
			o := mpitest.Run(t, args...)
			if o.Exit != 0 {
				t.Fatalf("%q: %v", args, o)
			}
			return o.Stdout
		}
		analyze := func(path string) analysis.Report {
			t.Helper()
			var run struct{ Steps []analysis.Report }
			if err := json.Unmarshal([]byte(succeed("analyze", "--json", path)), &run); err != nil {
				t.Fatal(err)
			}
			return run.Steps[0]
		}
		dir := filepath.Join(t.TempDir(), "result")
		succeed("replay", mpitest.Testdata("sedov-2"), "--step", "16", "--launcher", m.Name, "-o", dir,
			"--pace", "asap", "--sync-limit", "123", "--repeat", "2")
		r := analyze(dir)

		files := strings.Fields(succeed("plot", dir, "--format", "svg") + succeed("report", dir))
		for _, name := range []string{"plots/stalls.svg", "plots/original.svg", "report.html"} {
			if file := filepath.Join(dir, name); !slices.Contains(files, file) {
				t.Errorf("%s is not among %q", name, files)
			} else if text, _ := os.ReadFile(file); !strings.Contains(string(text), "1,280 messages") {
				t.Errorf("%s does not show the step", name)
			}
		}

		rows, err := csv.NewReader(strings.NewReader(succeed("export", "--format", "csv", dir))).ReadAll()
		if err != nil || len(rows) != 1+2*1280 {
			t.Fatalf("%d rows: %v", len(rows), err)
		}
		longest := 0
		for _, row := range rows[1:] {
			stall, _ := strconv.Atoi(row[slices.Index(rows[0], "stall")])
			longest = max(longest, stall)
		}
		if longest != int(r.Stalls.Max) {
			t.Errorf("the table's longest stall is %d, and the analysis's %d", longest, r.Stalls.Max)
		}

		log := filepath.Join(t.TempDir(), "replayed.dat")
		succeed("export", "--format", "mpiuse", dir, "-o", log)
		if again := analyze(log); again.Messages != r.Messages || again.Bytes != r.Bytes || again.Unit != r.Unit {
			t.Errorf("the exported log has %d messages of %d bytes, in %s", again.Messages, again.Bytes, again.Unit)
		}

		inherited := succeed("export", "--format", "c", dir, "--threads", "auto", "--repeat", "1")
		if inherited != succeed("export", "--format", "c", mpitest.Testdata("sedov-2"), "--step", "16", "--pace", "asap", "--sync-limit", "123") {
			t.Error("a result's C program differs from that of its log and settings")
		}
	})
}
