package mpiuse_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/mpistalls/mpistalls/mpiuse"
)

const header = "# stic etic dtic step rank otherrank type itype subtype isubtype activation tag size sum\n"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sedov returns the text of one of SWIFT's own files.
func sedov(rank, step int) string {
	return string(must(os.ReadFile("../testdata/sedov-2/" + swiftName(rank, step))))
}

func swiftName(rank, step int) string {
	return fmt.Sprintf("mpiuse_report-rank%d-step%d.dat", rank, step)
}

// folder makes one with the given files.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func gzipped(text string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	must(z.Write([]byte(text)))
	must(0, z.Close())
	return b.String()
}

func openText(text string) (*mpiuse.Logs, error) {
	return mpiuse.Open([]string{"-"}, mpiuse.Options{Stdin: strings.NewReader(text)})
}

// describe lists every request of a step, without its place in a file.
func describe(s *mpiuse.Step) string {
	var b strings.Builder
	for rank, requests := range s.Requests {
		for _, q := range requests {
			fmt.Fprintln(&b, s.Number, rank, q.Peer, q.Send, s.Subtypes[q.Subtype].Name, q.Tag, q.Size, q.Posted, q.Done)
		}
	}
	return b.String()
}

// readAll reads, matches and describes every step.
func readAll(logs *mpiuse.Logs, err error) (string, error) {
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, number := range logs.Steps() {
		s, err := logs.Read(number)
		if err == nil {
			_, _, err = mpiuse.Match(s)
		}
		if err != nil {
			return "", err
		}
		all.WriteString(describe(s))
	}
	return all.String(), nil
}

// edit applies a change to the fields of each row and header.
func edit(text string, change func(fields []string) []string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "##") {
			b.WriteString(line)
			continue
		}
		rest, isHeader := strings.CutPrefix(line, "# ")
		if isHeader {
			b.WriteString("# ")
		}
		b.WriteString(strings.Join(change(strings.Fields(rest)), " ") + "\n")
	}
	return b.String()
}

// without drops the lines that start with a prefix.
func without(prefix, text string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(l string) bool { return strings.HasPrefix(l, prefix) }), "")
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
