package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/source/manifest"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// File is the one file of a result's folder.
	File   = "bench.json"
	format = 1
	kind   = "bench"
)

// New returns a result with no tests yet.
func New(setup traffic.Setup) *Result {
	return &Result{Format: format, Kind: kind, Setup: setup, Tests: []Test{}}
}

// Add puts a test in its place.
func (r *Result) Add(t Test) {
	if t.Rows == nil {
		t.Rows = []Row{}
	}
	r.Tests = append(r.Tests, t)
	slices.SortStableFunc(r.Tests, func(a, b Test) int { return slices.Index(Names, a.Family()) - slices.Index(Names, b.Family()) })
}

// Save writes the result into a folder that has none.
func (r *Result) Save(dir string) error {
	return outfile.Renew(filepath.Join(dir, File), nil, func(w io.Writer) error { return json.NewEncoder(w).Encode(r) })
}

// Is reports whether a path is a result's folder, its file, or a file that holds what bench --json printed.
func Is(path string) bool {
	if _, err := os.Stat(filepath.Join(path, File)); err == nil {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || filepath.Ext(path) != ".json" {
		return false
	}
	var head struct{ Kind string }
	data, _ := os.ReadFile(path)
	return filepath.Base(path) == File || json.Unmarshal(data, &head) == nil && head.Kind == kind
}

// Open reads a path that Is accepts.
func Open(path string) (*Result, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, File)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Result
	if err := (manifest.Kind{File: File, Noun: "result", Format: format}).Decode(path, data, &r, &r.Format); err != nil {
		return nil, err
	}
	if r.Kind != kind || !r.sound() {
		return nil, fmt.Errorf("%s is not a whole result of bench", path)
	}
	return &r, nil
}

// sound reports whether the result holds all that its readers count on.
func (r *Result) sound() bool {
	hosts := map[string]bool{}
	for _, name := range r.Hosts() {
		hosts[name] = true
	}
	for _, t := range r.Tests {
		if !slices.Contains(Names, t.Family()) || len(t.Ranks)%2 != 0 ||
			slices.ContainsFunc(t.Ranks, func(rank int) bool { return rank < 0 || rank >= len(r.Setup.Processes) }) {
			return false
		}
		named := map[string]int{Noise: 1, PairLatency: 2, PairBandwidth: 2}[t.Family()]
		for _, row := range t.Rows {
			if len(row.Hosts) != named || slices.ContainsFunc(row.Hosts, func(h string) bool { return !hosts[h] }) ||
				min(row.Size, int64(row.P50), int64(row.P99), int64(row.P999), int64(row.Max), row.BytesPerSecond, row.MessagesPerSecond) < 0 ||
				(row.Eager != nil) != (t.Family() == EagerLimit) || (row.Moves != nil) != (t.Family() == Progress) {
				return false
			}
		}
	}
	return len(hosts) > 0 || r.Failure != nil
}

// Beside names a file in a result's folder, or beside a result that is a file.
func Beside(path, name string) string {
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		return filepath.Join(path, name)
	case filepath.Base(path) == File:
		return filepath.Join(filepath.Dir(path), name)
	}
	return strings.TrimSuffix(path, filepath.Ext(path)) + "-" + name
}
