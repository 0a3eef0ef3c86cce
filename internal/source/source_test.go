package source

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

const testdata = "../../testdata"

func load(t *testing.T, run string, step int) (*traffic.Step, *traffic.Pass) {
	t.Helper()
	src, err := Open([]string{filepath.Join(testdata, run)}, mpiuse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s, err := src.Load(step)
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Pass(0)
	if err != nil {
		t.Fatal(err)
	}
	return s, p
}

func TestRealStepsAreWholeAndCausal(t *testing.T) {
	f, err := os.Open(filepath.Join(testdata, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // only read
	table := csv.NewReader(f)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		step, _ := strconv.Atoi(row[1])
		s, p := load(t, row[0], step)
		if strconv.Itoa(len(p.Messages)) != row[3] || len(p.Lone)+len(s.Silent) > 0 || s.Unit != traffic.Nanoseconds || s.Cut != nil || s.Timestep == nil {
			t.Errorf("%v: %d messages, %d lone, silent %v, in %s", row, len(p.Messages), len(p.Lone), s.Silent, s.Unit)
		}
		for _, m := range p.Messages {
			if m.Recv.Done < m.Send.Posted || m.Send.Posted < 0 || m.Recv.Posted < 0 {
				t.Fatalf("%v: %+v arrives before it is sent, or starts before the step", row, m)
			}
		}
	}
}

func TestAStepWithDumpsComesFromThem(t *testing.T) {
	s, p := load(t, "dump-4", 14)
	if !s.Dump || !slices.Equal(s.Silent, []int{3}) || len(s.Hosts) != 4 {
		t.Errorf("dump %v, silent %v, hosts %v", s.Dump, s.Silent, s.Hosts)
	}
	first := traffic.Never
	for _, m := range slices.Concat(p.Messages, p.Lone) {
		first = min(first, m.Send.Posted, m.Recv.Posted)
	}
	if first != 0 {
		t.Errorf("the first post is at %d, want 0", first)
	}
}

// rewritten loads step 8 of sedov-2 with a change to each file.
func rewritten(t *testing.T, change func(name, text string) string) *traffic.Step {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"mpiuse_report-rank0-step8.dat", "mpiuse_report-rank1-step8.dat", "stdout.txt", "timesteps.txt"} {
		text, err := os.ReadFile(filepath.Join(testdata, "sedov-2", name))
		if err != nil || os.WriteFile(filepath.Join(dir, name), []byte(change(name, string(text))), 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	src, err := Open([]string{dir}, mpiuse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s, err := src.Load(8)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFilesCutAtALineAreKnownToBeCut(t *testing.T) {
	// Ten lines hold posts alone. The last count takes only the footer, so nothing is lost.
	for keep, want := range map[int][]int{100: {0, 1}, 10: {0, 1}, -6: nil} {
		s := rewritten(t, func(name, text string) string {
			if lines := slices.Collect(strings.Lines(text)); strings.HasPrefix(name, "mpiuse") {
				return strings.Join(lines[:(keep+len(lines))%len(lines)], "")
			}
			return text
		})
		if !slices.Equal(s.Cut, want) {
			t.Errorf("head -n %d: cut %v, want %v", keep, s.Cut, want)
		}
	}
}

func TestATimestepShorterThanItsLogIsLeftOut(t *testing.T) {
	s := rewritten(t, func(_, text string) string { return strings.Replace(text, "2596120231 Hz", "25961202 Hz", 1) })
	if s.Timestep != nil || len(prose.Notes(s)) != 1 || !strings.Contains(prose.Notes(s)[0], "tick rate") {
		t.Errorf("got %+v, notes %q", s.Timestep, prose.Notes(s))
	}
}

func TestScheduleFiltersAndRefuses(t *testing.T) {
	open := func(names ...string) *Source {
		src, err := Open(names, Options{})
		if err != nil {
			t.Fatal(err)
		}
		return src
	}
	whole, half := open(testdata+"/sedov-2"), open(testdata+"/sedov-2/mpiuse_report-rank0-step1.dat")
	s, err := whole.Schedule(1, Selection{Subtypes: []string{"TEND"}})
	if err != nil {
		t.Fatal(err)
	}
	pass, _ := s.Pass(0)
	_, logged := load(t, "sedov-2", 1)
	want := slices.DeleteFunc(logged.Messages, func(m traffic.Message) bool { return s.Subtypes[m.Subtype] != "tend" })
	if first, _ := pass.Extent(); first != 0 || len(want) == 0 || len(pass.Messages) != len(want) || s.SyncLimit != 4096 || s.AssumedTickRate != 0 {
		t.Errorf("%d of %d messages from time %d; step %+v", len(pass.Messages), len(want), first, s)
	}
	for want, c := range map[string]struct {
		*Source
		Selection
	}{
		"is its file missing": {half, Selection{}},
		"is left to replay":   {half, Selection{PairedOnly: true}},
		"has no subtype":      {whole, Selection{Subtypes: []string{"pie"}}},
	} {
		if _, err := c.Schedule(1, c.Selection); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFolderThatLostItsManifestIsNamed(t *testing.T) {
	for part, manifest := range map[string]string{"rank-0.json": "recording.json", "process-1.rec": "run.json"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, part), nil, 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := Open([]string{dir}, Options{}); err == nil || !strings.Contains(err.Error(), "has no "+manifest) {
			t.Errorf("%s: got %v", part, err)
		}
	}
}
