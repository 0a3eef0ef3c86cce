// Package source opens any input, and gives its steps in one form.
package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Source holds steps. It keeps none of a log's rows.
type Source struct {
	// Logs is nil unless the input is SWIFT's. Only the writers of its formats need it.
	Logs  *mpiuse.Logs
	whole *traffic.Step // the one step of any other input
	path  string        // of that input
}

// Options say what SWIFT's logs themselves cannot.
type Options = mpiuse.Options

// ParseTickRate reads a rate such as 2.6GHz.
func ParseTickRate(s string) (float64, error) { return mpiuse.ParseTickRate(s) }

// folderKinds are the inputs that are folders of this tool's own making.
var folderKinds = []struct {
	name string
	is   func(path string) bool
	open func(paths ...string) (*traffic.Step, error)
	// A folder with files like parts is of this kind, and has lost its manifest.
	parts, manifest string
}{
	{"a recording", record.Is, openRecording, "rank-*.json", "recording.json"},
	{"a replay's result", result.Is, result.Open, "process-*.rec", "run.json"},
}

// ErrNothing is wrapped by the error for a folder that holds no input at all.
var ErrNothing = mpiuse.ErrNoLogs

// Open takes the paths of SWIFT's logs, or the folders of one recording or one replay.
func Open(paths []string, o Options) (*Source, error) {
	for _, kind := range folderKinds {
		i := slices.IndexFunc(paths, kind.is)
		if i < 0 {
			continue
		}
		if other := slices.IndexFunc(paths, func(path string) bool { return !kind.is(path) }); other >= 0 {
			return nil, fmt.Errorf("%s is %s and %s is not; give them one at a time", paths[i], kind.name, paths[other])
		}
		step, err := kind.open(paths...)
		if err != nil {
			return nil, err
		}
		return &Source{whole: step, path: paths[0]}, nil
	}
	logs, err := mpiuse.Open(paths, o)
	if errors.Is(err, mpiuse.ErrNoLogs) && len(paths) == 1 {
		err = pointAtResult(paths[0], err)
	}
	if err != nil {
		return nil, err
	}
	return &Source{Logs: logs}, nil
}

// pointAtResult rewords the error for a folder that holds results, or a part of one, in place of logs.
func pointAtResult(path string, err error) error {
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		for _, kind := range folderKinds {
			if part, _ := filepath.Match(kind.parts, e.Name()); part {
				return fmt.Errorf("%s looks like %s, but has no %s; copy the whole folder again", path, kind.name, kind.manifest)
			} else if inner := filepath.Join(path, e.Name()); kind.is(inner) {
				return fmt.Errorf("%s holds results; give one of them, such as %s", path, inner)
			}
		}
	}
	return err
}

// Steps returns the step numbers in order. A result has one.
func (s *Source) Steps() []int {
	if s.Logs == nil {
		return []int{s.whole.Number}
	}
	return s.Logs.Steps()
}

// Large reports whether the input is a result that takes hundreds of megabytes to hold.
func (s *Source) Large() bool {
	const manyMessages = 250_000
	return !s.Recorded() && s.Setup().Messages >= manyMessages
}

// Recorded reports whether the input is a recording.
func (s *Source) Recorded() bool { return s.whole != nil && s.whole.Program != nil }

// Notes returns the doubts about the logs as a whole. Each loaded step repeats them.
func (s *Source) Notes() []string {
	if s.Logs == nil {
		return nil
	}
	return s.Logs.Notes
}

// Hosts returns the host of each rank in a step, or nil if they are unknown.
func (s *Source) Hosts(step int) []string {
	if s.Logs == nil {
		return s.whole.Hosts
	}
	return s.Logs.Run.Hosts(step)
}

// Setup says how a result or a recording was run. For logs it is empty.
func (s *Source) Setup() *traffic.Setup {
	if s.Logs != nil {
		return &traffic.Setup{}
	}
	return s.whole.Setup()
}

// Load reads a step.
func (s *Source) Load(step int) (*traffic.Step, error) {
	switch {
	case s.Logs != nil:
		return s.loadLog(step)
	case step != s.whole.Number:
		return nil, fmt.Errorf("this result holds step %d, not step %d", s.whole.Number, step)
	}
	return s.whole, nil
}
