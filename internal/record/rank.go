package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/mpistalls/mpistalls/internal/clock"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Rank is the file that describes one process. It is replaced whole, and names the
// bytes of calls that are safe to read, so a running job is always consistent.
// Its times are on the process's own monotonic clock.
type Rank struct {
	Job         string            `json:"job"`
	Host        string            `json:"host"`
	Library     string            `json:"library,omitempty"` // the path of MPI
	Transport   traffic.Transport `json:"transport,omitempty"`
	Wire        traffic.Wire      `json:"wire,omitzero"`
	Environment map[string]string `json:"environment,omitempty"`
	Clock       Clock             `json:"clock"`
	End         End               `json:"end"`
	// Problem says why there are no calls, or why they stop early.
	Problem string `json:"problem,omitempty"`
	// Due is when a newer file will have replaced this one, unless the job is over.
	Due time.Time `json:"due,omitzero"`

	Objects map[string]string `json:"objects,omitempty"` // the fingerprint of each file that made a call
	Process []byte            `json:"process,omitempty"` // the probe's process file, compressed
	Parts   []Part            `json:"parts,omitempty"`   // oldest first
	Tails   []Tail            `json:"tails,omitempty"`
	Dropped *probe.Dropped    `json:"dropped,omitempty"`
}

// An End is the last that is known of a process.
type End struct {
	State traffic.State `json:"state"`
	Error string        `json:"error,omitempty"`
	Seen  traffic.Time  `json:"seen"`
	Stuck traffic.Time  `json:"stuck,omitempty"`
}

// Extend carries the last look at a process forward to its death, given its threads' final state.
// It was stuck until then, unless one of them had moved.
func (e *End) Extend(threads map[int]probe.Status, alive traffic.Time) {
	last := max(e.Seen, alive)
	for _, thread := range threads {
		if last = max(last, thread.Last); thread.Moved > e.Seen-e.Stuck {
			e.Stuck = 0
		}
	}
	if e.Stuck > 0 {
		e.Stuck += last - e.Seen
	}
	e.Seen = last
}

// A Part is a file with segments of one thread's calls, each as a Zstandard frame.
type Part struct {
	Thread int   `json:"thread"`
	First  int   `json:"first"`  // the number of its first segment
	Frames []int `json:"frames"` // their sizes
	Calls  int64 `json:"calls"`
}

// A Tail is a segment that a thread was still filling, as a frame.
type Tail struct {
	Thread int    `json:"thread"`
	Calls  int64  `json:"calls"`
	Frame  []byte `json:"frame"`
}

func rankPath(dir string, rank int) string {
	return filepath.Join(dir, fmt.Sprintf("rank-%d.json", rank))
}

func (p Part) path(rankPath string) string {
	return fmt.Sprintf("%s.%d.%d.zst", rankPath[:len(rankPath)-len(".json")], p.Thread, p.First)
}

func (p Part) size() (size int64) {
	for _, frame := range p.Frames {
		size += int64(frame)
	}
	return size
}

// largestFrame bounds what a damaged file can make a reader allocate.
const largestFrame = 1 << 30

var decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(largestFrame)) // The option is valid.

// A member is a Rank as it was read.
type member struct {
	Rank
	path    string
	process *probe.Process // nil if it never returned from MPI_Init
}

// errNotBegun is a rank that has claimed its file, and not written it.
var errNotBegun = errors.New("it is empty")

func readRank(path string) (*member, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, errNotBegun
	}
	m := &member{path: path}
	if err := m.parse(data); err != nil {
		return nil, kind.Damaged(path, err)
	}
	return m, nil
}

// mostRanks is far beyond any real run, and keeps a damaged file from exhausting memory.
const mostRanks = 1 << 21

func (m *member) parse(data []byte) error {
	if err := json.Unmarshal(data, &m.Rank); err != nil || m.Process == nil {
		return err
	}
	text, err := decompressor.DecodeAll(m.Process, nil)
	if err != nil {
		return err
	}
	p, err := probe.ParseProcess(text)
	if err != nil || p.Size == 0 || p.Start == traffic.Never {
		return err
	}
	m.process = p
	states := []traffic.State{traffic.Finished, traffic.Hung, traffic.Interrupted, traffic.Failed, traffic.Vanished, traffic.Running, traffic.Stopped}
	switch {
	case p.Size > mostRanks:
		return errors.New("its count of ranks is impossible")
	case clock.Impossible(p.Start, m.End.Seen, m.End.Stuck) || !m.Clock.valid():
		return errors.New("its times are impossible")
	case !slices.Contains(states, m.End.State):
		return fmt.Errorf("it ends in the unknown state %q", m.End.State)
	}
	return nil
}

// checkParts finds a file that is missing or cut before any analysis starts.
func (m *member) checkParts() error {
	for _, part := range m.Parts {
		switch info, err := os.Stat(part.path(m.path)); {
		case err != nil:
			return fmt.Errorf("%s is missing; copy the recording again", part.path(m.path))
		case info.Size() < part.size():
			return fmt.Errorf("%s is cut short, at %d of %d bytes; copy the recording again", part.path(m.path), info.Size(), part.size())
		}
	}
	return nil
}

// replace writes a file so that a reader sees the old one or the new one.
func replace(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return outfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(append(data, '\n'))
		return err
	})
}
