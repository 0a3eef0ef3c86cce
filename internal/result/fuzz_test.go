package result_test

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/metrics"
	"slices"
	"strconv"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/summary"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/traffic"
)

// A specimen is a stored result that is damaged again and again in one folder.
type specimen struct {
	dir      string
	manifest []byte
	traces   [2][]byte
}

func newSpecimen(t testing.TB, name string) *specimen {
	const used = 20 << 10 // The rest of a hung trace file is empty room for events.
	s := &specimen{dir: stored(t, name)}
	s.manifest = read(t, s.dir, "run.json")
	for i, name := range traces {
		data := read(t, s.dir, name)
		s.traces[i] = data[:min(len(data), used)]
	}
	return s
}

// An edit is a kind, a shift, two bytes of place and a value. A fuzzer finds its
// way through a list of them far sooner than through files that are mostly zeros.
const editSize = 8

var number = regexp.MustCompile(`[0-9]+`)

func (s *specimen) damage(t testing.TB, manifest, edits []byte) {
	files := [2][]byte{slices.Clone(s.traces[0]), slices.Clone(s.traces[1])}
	for ; len(edits) >= editSize; edits = edits[editSize:] {
		file, place := &files[edits[0]%2], int(binary.LittleEndian.Uint16(edits[2:]))
		value := int64(int32(binary.LittleEndian.Uint32(edits[4:]))) << (edits[1] % 64) >> 24
		switch kind, at := edits[0]/2%32, place%max(1, len(*file)/8)*8; {
		case kind < 8:
			manifest = replaceNumber(manifest, place, value)
		case len(*file) < 8:
		case kind == 8:
			*file = (*file)[:at]
		case kind == 9:
			*file = nil
		case kind < 16:
			binary.LittleEndian.PutUint32((*file)[at+int(kind%2)*4:], uint32(value))
		case kind < 24:
			binary.LittleEndian.PutUint64((*file)[at:], binary.LittleEndian.Uint64((*file)[at:])+uint64(value))
		default:
			binary.LittleEndian.PutUint64((*file)[at:], uint64(value<<(kind%2*24)))
		}
	}
	write(t, s.dir, "run.json", manifest)
	for i, name := range traces {
		if _ = os.Remove(filepath.Join(s.dir, name)); files[i] != nil {
			write(t, s.dir, name, files[i])
		}
	}
}

func replaceNumber(text []byte, nth int, value int64) []byte {
	all := number.FindAllIndex(text, -1)
	if len(all) == 0 {
		return text
	}
	at := all[nth%len(all)]
	return slices.Concat(text[:at[0]], strconv.AppendInt(nil, value, 10), text[at[1]:])
}

// survive takes a folder through all that reads it, and reports whether it opened.
// An error is a fine outcome.
func survive(t testing.TB, dir string) bool {
	before := allocated()
	step, err := result.Open(dir)
	if err == nil {
		explain(step)
		if original, err := step.Original(); err == nil {
			explain(original)
		}
	}
	if n := allocated() - before; n > 128<<20 {
		t.Fatalf("a result of a few kB took %d bytes", n)
	}
	return err == nil
}

func explain(step *traffic.Step) {
	for i := range step.Passes {
		_, _ = step.Pass(i)
	}
	if report, err := prose.Analyze(step, analysis.Options{}); err == nil {
		_ = summary.Write(io.Discard, step, report)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func FuzzOpen(f *testing.F) {
	specimens := map[bool]*specimen{false: newSpecimen(f, "finished"), true: newSpecimen(f, "hung")}
	for hung, s := range specimens {
		f.Add(hung, s.manifest, []byte(`{"silent":[1]}`), []byte{})
		f.Add(hung, s.manifest, []byte{}, []byte{33, 30, 0, 5, 1, 2, 3, 4, 48, 24, 90, 4, 9, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, hung bool, manifest, failure, edits []byte) {
		s := specimens[hung]
		s.damage(t, manifest, edits)
		write(t, s.dir, "failure.json", failure)
		survive(t, s.dir)
	})
}

func TestRandomDamage(t *testing.T) {
	rounds := 150
	if mpitest.Long() {
		rounds = 5000
	}
	for _, name := range []string{"finished", "hung"} {
		s, random, opened := newSpecimen(t, name), rand.NewChaCha8([32]byte{}), 0
		for round := range rounds {
			edits := make([]byte, (1+round%16)*editSize)
			_, _ = random.Read(edits)
			if s.damage(t, s.manifest, edits); survive(t, s.dir) {
				opened++
			}
		}
		if opened == 0 || opened == rounds {
			t.Errorf("%d of %d damaged copies of %s opened; want some of each kind", opened, rounds, name)
		}
	}
}
