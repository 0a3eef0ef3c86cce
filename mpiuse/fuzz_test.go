package mpiuse_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mpistalls/mpistalls/mpiuse"
)

// FuzzRead demands that any input is refused, or else survives being written
// and read again, and that the fast path reads it as the general one does.
func FuzzRead(f *testing.F) {
	short := header + send + recv + "30 0 20 1 0 1 send 23 xv 9 0 5 -100 0\n"
	for _, seed := range []string{
		short, gzipped(short), strings.ReplaceAll(short[2:], " ", ","), "title\n" + short + "## Number of requests: 2\n" + short,
		"## Tick rate: 1GHz\n## Number of MPI ranks: 4\n## Hold (step rank from to): 1 0 2 3\n[0] " + send + strings.Replace(recv, " 1 1 ", " 2 1 ", 1),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		logs, err := openText(text)
		got, err := readAll(logs, err)
		if err != nil {
			return
		}
		if utf8.ValidString(text) && !strings.Contains(text, "\ufeff") && len(text) < mpiuse.MaxLine {
			// The fast path takes no line that starts with a space.
			if slow, err := readAll(openText(" " + strings.ReplaceAll(text, "\n", "\n "))); slow != got {
				t.Fatalf("the fast path gives\n%sand the general one\n%s%v", got, slow, err)
			}
		}
		var again strings.Builder
		for _, number := range logs.Steps() {
			again.WriteString(written(must(logs.Read(number))))
		}
		if back, err := readAll(openText(again.String())); err != nil || strings.Count(back, "\n") != strings.Count(got, "\n") {
			t.Fatalf("error %v; read\n%sthen\n%s", err, got, back)
		}
	})
}
