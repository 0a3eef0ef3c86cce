// Package source opens SWIFT's logs or a replay's result, and gives the steps of
// either in one form.
package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Source holds steps. It keeps none of a log's rows.
type Source struct {
	// Logs is nil for a result.
	Logs   *mpiuse.Logs
	result *traffic.Step
}

// Open takes the paths of SWIFT's logs, or the result folders of one replay.
func Open(paths []string, o mpiuse.Options) (*Source, error) {
	if i := slices.IndexFunc(paths, result.Is); i >= 0 {
		if other := slices.IndexFunc(paths, func(path string) bool { return !result.Is(path) }); other >= 0 {
			return nil, fmt.Errorf("%s is a replay's result and %s is not; give them one at a time", paths[i], paths[other])
		}
		step, err := result.Open(paths...)
		if err != nil {
			return nil, err
		}
		return &Source{result: step}, nil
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

// OpenLogs is for a job that a result cannot serve.
func OpenLogs(paths []string, o mpiuse.Options) (*mpiuse.Logs, error) {
	if i := slices.IndexFunc(paths, result.Is); i >= 0 {
		return nil, fmt.Errorf("%s is a replay's result, not a log; give the SWIFT logs that it was replayed from", paths[i])
	}
	return mpiuse.Open(paths, o)
}

// pointAtResult rewords the error for a folder that holds results in place of logs.
func pointAtResult(path string, err error) error {
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		if inner := filepath.Join(path, e.Name()); result.Is(inner) {
			return fmt.Errorf("%s holds results; give one of them, such as %s", path, inner)
		}
	}
	return err
}

// Steps returns the step numbers in order. A result has one.
func (s *Source) Steps() []int {
	if s.Logs == nil {
		return []int{s.result.Number}
	}
	return s.Logs.Steps()
}

// Notes returns the doubts about the logs as a whole. Each loaded step repeats them.
func (s *Source) Notes() []string {
	if s.Logs == nil {
		return nil
	}
	return s.Logs.Notes
}

// Load reads a step. A step with hang dumps comes from those, since a dump
// leaves the step's ordinary files with only part of its requests.
func (s *Source) Load(step int) (*traffic.Step, error) {
	if s.Logs == nil {
		if step != s.result.Number {
			return nil, fmt.Errorf("this result holds step %d, not step %d", s.result.Number, step)
		}
		return s.result, nil
	}
	read, run := s.Logs.Read, &s.Logs.Run
	if s.Logs.HasDump(step) {
		read = s.Logs.ReadDump
	}
	logged, err := read(step)
	if err != nil {
		return nil, err
	}
	t, err := align.Trace(logged, run.TickRate)
	if err != nil {
		return nil, err
	}
	t.Ranks = max(t.Ranks, run.Ranks) // an idle rank writes no file
	if hosts := run.Hosts(step); len(hosts) >= t.Ranks {
		t.Hosts = hosts[:t.Ranks]
	}
	t.Overwritten, t.Synthetic = s.Logs.Overwritten(step), run.Synthetic
	if t.SyncLimit = run.MessageLimitAt(step); t.SyncLimit < 0 {
		t.SyncLimit = defaultSyncLimit
	}
	if own, known := run.Timesteps[step]; known {
		addTimestep(t, traffic.Timestep(own))
	}
	t.Notes = slices.Concat(s.Logs.Notes, t.Notes)
	return t, nil
}

// defaultSyncLimit is SWIFT's own default for mpi_message_limit.
const defaultSyncLimit = 4 << 10

// addTimestep takes SWIFT's account of a step, unless the log is too long to lie within it.
func addTimestep(t *traffic.Step, own traffic.Timestep) {
	// SWIFT times rank 0 alone, which a busy host may start and stop a little apart from the others.
	const slack = traffic.Time(20 * time.Millisecond)
	pass, _ := t.Pass(0) // a log's pass is in memory
	first, last := pass.Extent()
	if wall := traffic.Time(own.Wall); t.Unit == traffic.Nanoseconds && !t.Dump && t.Number > 0 && last-first > wall+wall/4+slack {
		t.Notes = append(t.Notes, fmt.Sprintf("The timesteps file gives step %d only %s, but its log spans %s. It was left out; check it and the tick rate.",
			t.Number, t.Unit.Format(wall), t.Unit.Format(last-first)))
		return
	}
	t.Timestep = &own
}
