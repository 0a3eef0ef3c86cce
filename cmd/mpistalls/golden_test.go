package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A transcript holds what commands printed for one input.
type transcript struct {
	strings.Builder
	path string
}

// add runs a command on the input. Unless whole is set, it keeps only a digest of the output.
func (s *transcript) add(whole bool, command string) string {
	var out, errs strings.Builder
	exit := run(append(strings.Fields(command), s.path), strings.NewReader(""), &out, &errs)
	text := strings.ReplaceAll(out.String(), s.path, "INPUT")
	if whole {
		fmt.Fprintf(s, "$ %s: exit %d\n%s\n", command, exit, text)
	} else {
		fmt.Fprintf(s, "$ %s: exit %d, %d bytes, %.8x\n", command, exit, len(text), sha256.Sum256([]byte(text)))
	}
	return text
}

func (s *transcript) check(t *testing.T, name, flags string, wholeJSON bool) {
	t.Helper()
	s.add(true, "analyze"+flags)
	s.add(wholeJSON, "analyze --json"+flags)
	for _, format := range []string{"csv", "perfetto", "mpiuse", "match"} {
		s.add(false, "export --format "+format+flags)
	}
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(s.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), s.String()); diff != "" {
		t.Errorf("%s differs. If that is meant, run 'go test ./cmd/mpistalls -run Golden -update' and read the change:\n%s", path, diff)
	}
}

func TestGoldenLogs(t *testing.T) {
	for name, step := range map[string]int{"dump-4": 14, "gravity-2": 6, "gravity-8": 1, "gravity-32": 3, "restart-4": 2,
		"rt-4": 1, "sedov-2": 2, "sedov-4": 8, "sedov2019-4": 17} {
		s := &transcript{path: filepath.Join("..", "..", "testdata", name)}
		s.add(true, "analyze")
		s.add(false, "analyze --json")
		s.check(t, name, fmt.Sprint(" --step ", step), name == "sedov-2")
	}
}

func TestGoldenResults(t *testing.T) {
	for _, name := range mpitest.StoredNames() {
		s := &transcript{path: mpitest.Stored(t, name)}
		s.check(t, name, "", name == "slow-call")
	}
}
