package source

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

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
		if strconv.Itoa(len(p.Messages)) != row[3] || len(p.Lone)+len(s.Silent) > 0 || s.Unit != traffic.Nanoseconds {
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
