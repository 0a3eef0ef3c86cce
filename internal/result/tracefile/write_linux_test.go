package tracefile

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/transport"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRoundTrip(t *testing.T) {
	for _, requests := range []int{0, 1, 77} {
		path, entries := filepath.Join(t.TempDir(), Name(3)), make([]Entry, requests)
		for i := range entries {
			entries[i] = Entry{Size: int64(i), Tag: 9, Op: transport.Issend}
		}
		w, err := Create(path, "launch", 3, entries)
		must(t, err)
		var written []Pass
		for n := range int64(3) {
			p, err := w.NextPass(n == 0)
			must(t, err)
			p.Start = 100 + n
			for i := range p.Records {
				p.Records[i].Done = 1000*n + int64(i)
			}
			for i := range 50 * n {
				p.Add(Event{Start: i, End: i + n, Kind: Gap})
			}
			written = append(written, Pass{new(*p.PassHeader), slices.Clone(p.Records), slices.Clone(p.Room[:p.Events])})
			must(t, w.Sync()) // as the guard does after SIGKILL
			readsBack(t, path, entries, written)
		}
		_, err = w.NextPass(false) // which never starts
		must(t, errors.Join(err, w.Sync()))
		readsBack(t, path, entries, written)
		must(t, w.Trim())
		readsBack(t, path, entries, written)

		if _, err := Create(path, "another", 3, nil); !errors.Is(err, fs.ErrExist) {
			t.Errorf("creating it again gave %v", err)
		}
	}
}

func readsBack(t *testing.T, path string, entries []Entry, passes []Pass) {
	t.Helper()
	f, err := Open(path)
	must(t, err)
	if Text(f.Launch[:]) != "launch" || f.Process != 3 || !slices.Equal(f.Entries, entries) || len(f.Summaries) != len(passes) {
		t.Fatalf("launch %q, process %d, %d entries, %d passes", f.Launch, f.Process, len(f.Entries), len(f.Summaries))
	}
	for i, want := range passes {
		var records []transport.Record
		events, err := f.Pass(i, func(_ int, piece []transport.Record) { records = append(records, piece...) })
		must(t, err)
		if got := f.Summaries[i]; got != *want.PassHeader || (got.Warmup == 1) != (i == 0) ||
			!slices.Equal(records, want.Records) || !slices.Equal(events, want.Room) {
			t.Fatalf("pass %d of %d, with %d requests, differs", i, len(passes), len(entries))
		}
	}
}
