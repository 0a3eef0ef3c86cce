// Package result is the folder that a replay leaves: a manifest, and a trace file
// for each process. It opens one as a trace.
package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/internal/clock"
	"github.com/mpistalls/mpistalls/internal/source/manifest"
	"github.com/mpistalls/mpistalls/traffic"
)

// Format is the version of the folder's layout.
const Format = 1

const (
	manifestName = "run.json"
	failureName  = "failure.json"
)

var kind = manifest.Kind{File: manifestName, Noun: "result", Format: Format}

// A Manifest describes a replay. Every host that holds trace files has a copy.
type Manifest struct {
	Format    int           `json:"format"`
	Step      int           `json:"step"`
	Ranks     int           `json:"ranks"`
	Subtypes  []string      `json:"subtypes"`
	TickRate  float64       `json:"tick_rate"`           // of the log, in Hz
	Synthetic bool          `json:"synthetic,omitempty"` // the log came from synth
	Setup     traffic.Setup `json:"setup"`
	Idle      traffic.Idle  `json:"idle"`
	Clocks    clock.History `json:"clocks"`
	Notes     []string      `json:"notes"`
}

// Is reports whether path is a result folder, or the manifest in one.
func Is(path string) bool { return kind.Is(path) }

// Save writes the manifest. A reader sees the old one or the new one, never a part.
func (m *Manifest) Save(dir string, process int) error {
	data, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return err
	}
	part := filepath.Join(dir, fmt.Sprintf(".%s.%d", manifestName, process))
	if err := os.WriteFile(part, append(data, '\n'), 0o666); err != nil {
		return err
	}
	return os.Rename(part, filepath.Join(dir, manifestName))
}

// ReadManifest reads and checks the manifest of a folder.
func ReadManifest(dir string) (*Manifest, error) {
	path := kind.Path(dir)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m := &Manifest{}
	if err := kind.Decode(path, data, m, &m.Format); err != nil {
		return nil, err
	}
	if err := m.check(); err != nil {
		return nil, kind.Damaged(path, err)
	}
	return m, nil
}

func (m *Manifest) check() error {
	processes := len(m.Setup.Processes)
	switch {
	case m.Ranks < 1 || m.Ranks > traffic.MaxRanks || processes < 1 || len(m.Subtypes) > traffic.MaxSubtypes:
		return errors.New("its counts of ranks, processes or subtypes are impossible")
	case !(m.TickRate >= 1) || len(m.Clocks) == 0:
		return errors.New("it has no tick rate or no clock offsets")
	case !m.Clocks.Valid(processes):
		return errors.New("its clock offsets are impossible, or do not match its processes")
	}
	for _, curve := range []traffic.Curve{m.Idle.Local, m.Idle.Remote} {
		for i, p := range curve {
			if p.Time < 0 || p.Time > clock.Latest || i > 0 && p.Size < curve[i-1].Size {
				return errors.New("its idle times are impossible, or out of order")
			}
		}
	}
	_, err := m.placement()
	return err
}

// placement returns the process of each rank.
func (m *Manifest) placement() ([]int, error) {
	owners, seen := make([]int, m.Ranks), make([]bool, m.Ranks)
	placed := 0
	for process, p := range m.Setup.Processes {
		for _, rank := range p.Ranks {
			if rank < 0 || rank >= m.Ranks || seen[rank] {
				return nil, fmt.Errorf("rank %d is out of range, or on two processes", rank)
			}
			owners[rank], seen[rank] = process, true
			placed++
		}
	}
	if placed != m.Ranks {
		return nil, errors.New("a rank is on no process")
	}
	return owners, nil
}

// A Failure is what the first process to give up saw of the others. It is kept
// because a stopped process wakes when the launcher ends the job, and its
// trace file then no longer shows that it had been silent.
type Failure struct {
	Silent []int `json:"silent"` // processes that showed no life
}

// Claim stores the failure, unless another process has. It reports whether this one did.
func (f Failure) Claim(dir string) bool {
	file, err := os.OpenFile(filepath.Join(dir, failureName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return !errors.Is(err, fs.ErrExist) // With a full disk, better two reports than none.
	}
	_ = json.NewEncoder(file).Encode(f)
	_ = file.Close()
	return true
}

func readFailure(dir string) (f Failure, ok bool) {
	data, err := os.ReadFile(filepath.Join(dir, failureName))
	return f, err == nil && json.Unmarshal(data, &f) == nil
}
