//go:build linux

package result_test

import (
	"path/filepath"
	"testing"

	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

// Each of two ranks sends 580,000 messages.
func BenchmarkOpenAndPass(b *testing.B) {
	const requests = 2 * 580_000
	dir := stored(b, "finished")
	m, err := result.ReadManifest(dir)
	must(b, err)
	dir = b.TempDir()
	must(b, m.Save(dir, 0))
	for process := range 2 {
		entries := make([]tracefile.Entry, requests)
		for id := range entries {
			entries[id] = tracefile.Entry{Posted: int64(id), Done: int64(id + 9), Size: 88,
				Rank: int32(process), Peer: int32(1 - process), Tag: int32(id / 2), Op: transport.Op(id % 2)}
		}
		w, err := tracefile.Create(filepath.Join(dir, tracefile.Name(process)), m.Setup.Launch, process, entries)
		must(b, err)
		p, err := w.NextPass(false)
		must(b, err)
		p.Start, p.Finished = m.Clocks[0].At, 1
		for id := range p.Records {
			at := p.Start + 100*int64(id)
			p.Records[id] = transport.Record{Due: at, Enter: at + 1, Posted: at + 2, Missed: at + 3, Tested: at + 4, Done: at + 5}
		}
		must(b, w.Trim())
	}
	b.ReportAllocs()
	for b.Loop() {
		_, err := open(b, dir).Pass(0)
		must(b, err)
	}
}
