package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// inEmptyFolder moves the test to a new folder, and returns the path of a real run.
func inEmptyFolder(t *testing.T, name string) string {
	t.Helper()
	logs, err := filepath.Abs(filepath.Join("../../testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	return logs
}

// expectExit runs the program, and returns all that it printed.
func expectExit(t *testing.T, want int, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if exit := run(args, nil, &out, &out); exit != want {
		t.Fatalf("%q: exit %d, want %d: %.500s", args, exit, want, &out)
	}
	return out.String()
}

func TestViewsOfLogsLandInTheWorkingDirectory(t *testing.T) {
	logs := inEmptyFolder(t, "sedov-2")
	for range 2 { // the second round replaces the first's files
		files := strings.Fields(expectExit(t, 0, "plot", logs, "--step", "16", "--kind", "tail", "--format", "SVG,png") +
			expectExit(t, 0, "report", logs, "--step", "16"))
		if want := []string{"step16-plots/tail.png", "step16-plots/tail.svg", "step16-report.html"}; !slices.Equal(files, want) {
			t.Fatalf("printed %q, want %q", files, want)
		}
		for _, file := range files {
			if _, err := os.Stat(file); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestViewsReplaceOnlyTheirOwnUneditedOutput(t *testing.T) {
	logs := inEmptyFolder(t, "sedov-2")
	edits := map[string]func(string) string{
		"another file of the format": func(s string) string { return s[:min(100, len(s))] },
		"a line added":               func(s string) string { return s + "my notes\n" },
		"a column added":             func(s string) string { return strings.ReplaceAll(s, "\n", ",mine\n") },
		"a number changed":           func(s string) string { return strings.Replace(s, "1", "7", 1) },
		"the last line deleted":      func(s string) string { return s[:strings.LastIndex(s[:len(s)-1], "\n")+1] },
		"a word changed":             strings.NewReplacer("complete", "lookinto", "IDAT", "idat", "Liberation", "Comic Sans", "/Page", "/page").Replace,
	}
	for file, line := range map[string]string{
		"tail.png": "plot -o . --kind tail", "tail.svg": "plot -o . --kind tail --format svg", "tail.pdf": "plot -o . --kind tail --format pdf",
		"page.html": "report -o page.html", "a.csv": "export --format csv -o a.csv", "a.json": "export --format perfetto -o a.json",
	} {
		args := append(strings.Fields(line), logs, "--step")
		first := "2"
		if file == "a.csv" { // A table has no seal, so only the same one may be there.
			first = "1"
		}
		expectExit(t, 0, append(args, first)...)
		expectExit(t, 0, append(args, "1")...)
		ours, _ := os.ReadFile(file)
		for name, edit := range edits {
			theirs := edit(string(ours))
			if err := os.WriteFile(file, []byte(theirs), 0o600); err != nil {
				t.Fatal(err)
			}
			said := expectExit(t, exitUsage, append(args, "1")...)
			if after, _ := os.ReadFile(file); string(after) != theirs || !strings.Contains(said, file+" exists") {
				t.Errorf("%s, %s: it was replaced, or the refusal is unclear: %s", file, name, said)
			}
		}
	}
	expectExit(t, exitUsage, "plot", logs, "--step", "1", "-o", ".")
	if _, err := os.Stat("stalls.png"); err == nil {
		t.Error("a refused plot wrote some of its files")
	}
}

func TestExportedLogGivesTheSameTable(t *testing.T) {
	logs := inEmptyFolder(t, "rt-4")
	expectExit(t, 0, "export", "--format", "mpiuse", logs, "--step", "2", "-o", "copy.dat.gz")
	table := func(args ...string) []string {
		rows := strings.Split(expectExit(t, 0, append([]string{"export", "--format", "csv"}, args...)...), "\n")
		for i, row := range rows {
			cells := strings.Split(row, ",")
			rows[i] = strings.Join(cells[:min(20, len(cells))], ",") // the copy has no host names
		}
		slices.Sort(rows)
		return rows
	}
	if original, copied := table(logs, "--step", "2"), table("copy.dat.gz"); len(original) < 100 || !slices.Equal(original, copied) {
		t.Errorf("the tables, of %d and %d rows, differ", len(original), len(copied))
	}
}

func TestViewsRefuse(t *testing.T) {
	logs := inEmptyFolder(t, "dump-4")
	expectExit(t, 0, "synth", "ping-pong", "-o", "log.dat")
	before, _ := os.ReadFile("log.dat")
	for want, lines := range map[string][]string{
		"may be your data": {
			"report log.dat -o log.dat", "export --format csv log.dat -o ./log.dat", "export --format mpiuse log.dat -o log.dat",
		},
		"choose one of":      {"plot log.dat --kind pie", "plot log.dat --format gif", "export --format xml log.dat"},
		"give --format":      {"export log.dat"},
		"needs a result":     {"plot log.dat --kind original"},
		"--pass":             {"plot log.dat --pass 2", "report log.dat --pass 0", "export --format match log.dat --pass 2"},
		"only to --format c": {"export --format csv log.dat --pace asap"},
		"cannot write":       {"report log.dat -o log.dat/page.html", "plot log.dat -o log.dat"},
		"is a folder":        {"report log.dat -o ."},
		"partner":            {"export --format c LOGS --step 14 -o stall.c"},
	} {
		for _, line := range lines {
			args := strings.Fields(line)
			if i := slices.Index(args, "LOGS"); i >= 0 {
				args[i] = logs
			}
			if got := expectExit(t, exitUsage, args...); !strings.Contains(got, want) {
				t.Errorf("%s: want %q in: %s", line, want, got)
			}
		}
	}
	after, _ := os.ReadFile("log.dat")
	if left, _ := os.ReadDir("."); len(left) != 1 || !bytes.Equal(before, after) {
		t.Errorf("the log changed, or files stayed behind: %v", left)
	}
}
