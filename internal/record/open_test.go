package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

// stored is a run of "cases balanced 3" on Open MPI. It is never recorded again: format 1 must open for ever.
const stored = "testdata/format-1"

func copyOfStored(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(stored)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// readAll opens a recording, and counts its calls by function and site.
func readAll(dirs ...string) (*traffic.Step, map[string]int, error) {
	s, err := Open(dirs...)
	if err != nil {
		return nil, nil, err
	}
	counts := map[string]int{}
	for rank, r := range s.Program.Ranks {
		for thread := range r.Threads {
			for c, err := range s.Program.Calls(rank, thread) {
				if err != nil {
					return nil, nil, err
				}
				counts[fmt.Sprint(c.Function, " in ", s.Program.Sites[c.Site])]++
			}
		}
	}
	return s, counts, nil
}

func TestFormat1Opens(t *testing.T) {
	s, counts, err := readAll(stored)
	if err != nil || !Is(stored) || !Is(filepath.Join(stored, manifestName)) || Is("testdata") {
		t.Fatal(err)
	}
	const want = "map[MPI_Allreduce in sum, cases.c:27:6 MPI_Barrier in main, cases.c:147:2 MPI_Barrier in main, cases.c:150:2 " +
		"MPI_Finalize in main, cases.c:152:2 MPI_Irecv in ring, cases.c:33:6 MPI_Isend in ring, cases.c:34:6 MPI_Waitall in balanced, cases.c:41:6]"
	if got := fmt.Sprint(counts); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if r := s.Program.Ranks[1]; r.Start != 112_080 || r.End != 83_817_020 || r.Ending.State != traffic.Finished || r.Calls != 15 {
		t.Errorf("rank 1 is %+v", r)
	}
	if setup := s.Program.Setup; setup.MPI.Version != "Open MPI v4.1.4" || setup.Carrier() != "ob1, shared memory" || s.Hosts[1] != "node" {
		t.Errorf("the set-up is %+v", setup)
	}
	pass, err := s.Program.Pass(0, traffic.Never)
	if err != nil || len(pass.Messages) != 6 || len(pass.Lone) != 0 || pass.Messages[5].Size != 512 || pass.Messages[5].Tag != 2 {
		t.Errorf("the messages are %+v, %v", pass, err)
	}
}

func TestBadRecordingsAreExplained(t *testing.T) {
	swap := func(from, to string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(from), []byte(to), 1) }
	}
	half := func(data []byte) []byte { return data[:len(data)/2] }
	for _, c := range []struct {
		file string
		edit func([]byte) []byte // nil removes it
		want string
	}{
		{manifestName, swap(`"format": 1`, `"format": 2`), "install a newer one"},
		{manifestName, half, "recording.json is damaged"},
		{"rank-1.json", half, "rank-1.json is damaged"},
		{"rank-1.json", swap(`"job":"`, `"job":"x`), "from another run"},
		{"rank-1.json", swap(`"finished"`, `"asleep"`), "unknown state"},
		{"rank-1.json", nil, "lacks rank 1"},
		{"rank-1.0.0.zst", nil, "rank-1.0.0.zst is missing"},
		{"rank-1.0.0.zst", half, "rank-1.0.0.zst is cut short"},
		{"rank-1.0.0.zst", func(data []byte) []byte { data[len(data)/2] ^= 4; return data }, "rank-1.0.0.zst is damaged"},
		{"sites-node.json", half, "sites-node.json is damaged"},
	} {
		dir := copyOfStored(t)
		path := filepath.Join(dir, c.file)
		data, err := os.ReadFile(path)
		if err = errors.Join(err, os.Remove(path)); c.edit != nil {
			err = errors.Join(err, os.WriteFile(path, c.edit(data), 0o666))
		}
		if err != nil {
			t.Fatal(err)
		}
		s, _, err := readAll(dir)
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) && (err != nil || !strings.Contains(fmt.Sprint(prose.Notes(s)), c.want)) {
			t.Errorf("%s: got %s, want %q", c.file, got, c.want)
		}
	}
}

func TestRanksAreCutWhereTheFirstRecordsEnd(t *testing.T) {
	s, _, err := readAll(stored)
	if err != nil {
		t.Fatal(err)
	}
	var wait traffic.Call
	for c := range s.Program.Calls(0, 0) {
		if len(c.Done) == 2 && wait.Done == nil {
			wait = *c
		}
	}
	cut := (wait.Enter + wait.Exit) / 2
	ranks := s.Program.Ranks
	ranks[1].Ending = traffic.Ending{State: traffic.Running, Seen: cut}
	if got := cutAlike(ranks); got != cut || ranks[0].End != cut || ranks[0].Ending.State != traffic.Running {
		t.Errorf("cut at %d, want %d: %+v", got, cut, ranks)
	}
	var last traffic.Call
	for c := range adjusted(s.Program.Calls(0, 0), func(t traffic.Time) traffic.Time { return t }, cut) {
		last = *c
	}
	if last.Enter != wait.Enter || last.Exit != traffic.Never || len(last.Done) != 0 || len(last.Awaited) != 2 {
		t.Errorf("the last call is %+v, want %+v still open", last, wait)
	}
}

func TestOfTwoJobsAtOnceOneGetsTheFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	var refused [2][8]bool
	var ranks sync.WaitGroup
	for job := range refused {
		for rank := range refused[job] {
			ranks.Go(func() {
				refused[job][rank] = errors.Is((&Manifest{Format: Format, Job: fmt.Sprint(job)}).Claim(dir, rank), ErrTaken)
			})
		}
	}
	ranks.Wait()
	none, all := [8]bool{}, [8]bool{true, true, true, true, true, true, true, true}
	if refused != [2][8]bool{none, all} && refused != [2][8]bool{all, none} {
		t.Errorf("refused: %v", refused)
	}
}

func FuzzOpen(f *testing.F) {
	names := []string{manifestName, "rank-1.json", "sites-node.json"}
	for i, name := range names {
		data, err := os.ReadFile(filepath.Join(stored, name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		dir := copyOfStored(t)
		if err := os.WriteFile(filepath.Join(dir, names[int(which)%len(names)]), data, 0o666); err != nil {
			t.Fatal(err)
		}
		if s, _, err := readAll(dir); err != nil && !strings.Contains(err.Error(), dir) {
			t.Errorf("the error names no file: %v", err)
		} else if err == nil && s.Program.Ranks[0].End < s.Program.Ranks[0].Start {
			t.Errorf("rank 0 ends before it starts: %+v", s.Program.Ranks[0])
		}
	})
}
