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

func TestViewsOfARecording(t *testing.T) {
	m := mpitest.OpenMPI
	mpitest.Need(t, m.Launcher)
	o, dir := m.Record(t, 2, m.Program(t, "cases.c"), "wildcards")
	if o.Exit != 0 {
		t.Fatal(o)
	}
	for line, want := range map[string]string{
		"report -o -":           "25 messages",
		"report --step 1":       filepath.Join(dir, "step1-report.html"),
		"plot --format svg":     filepath.Join(dir, "plots", "sites.svg"),
		"export --format calls": "cases.c:",
		"export --format match": " send ",
		"place --nodes 2":       "2 ranks that exchange",
	} {
		if o := mpitest.Run(t, append(strings.Fields(line), dir)...); o.Exit != 0 || !strings.Contains(o.Stdout, want) {
			t.Errorf("%s: exit %d, or no %q; %s", line, o.Exit, want, o.Stderr)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(mpitest.Run(t, "export", "--format", "csv", dir).Stdout)).ReadAll()
	if err != nil || len(rows) != 1+25 || rows[1][2] != "0" || rows[1][3] != "1" {
		t.Errorf("want 25 messages from rank 0 to rank 1, got %q; %v", rows, err)
	}
}
