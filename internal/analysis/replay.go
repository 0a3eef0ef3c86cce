package analysis

import (
	"math"

	"github.com/mpistalls/mpistalls/traffic"
)

// Replay holds the figures that say how well the instrument itself did.
type Replay struct {
	MPI  string `json:"mpi"`
	Pace string `json:"pace"`
	// Retimed is the flag, such as "--speed 2", that made the load differ from the log's.
	Retimed string `json:"retimed,omitempty"`
	// Lateness is from when a post was due to its call. It is nil when unpaced.
	Lateness *Percentiles `json:"lateness,omitempty"`
	// PollGap is from a request's last failed test to the one that succeeded. It
	// bounds how late a completion was noticed, and is nil if no test failed.
	PollGap *Percentiles `json:"poll_gap,omitempty"`
	// CoresPerThread is that of the most crowded process, or 0 if unknown.
	CoresPerThread float64 `json:"cores_per_thread"`
	// Threads is the most threads that called MPI in one process.
	Threads   int  `json:"threads"`
	Processes int  `json:"processes"`
	Folded    bool `json:"folded"`
	Cold      bool `json:"cold"` // the first pass had no warm-up before it
	// Counters holds the largest value that each reached in any pass.
	Counters map[string]int64 `json:"counters,omitempty"`
	// Original is nil if the logged step has no completions to compare with.
	Original *Original `json:"original,omitempty"`
}

// asap is the pace that ignores the log's times.
const asap = "asap"

func retimed(flags map[string]string) string {
	if flags["pace"] == asap {
		return "--pace " + asap
	}
	if speed := flags["speed"]; speed != "" && speed != "1" {
		return "--speed " + speed
	}
	return ""
}

type replayFigures struct {
	Replay
	paced          bool
	lateness, gaps []traffic.Time
	original       *comparison
}

func newReplayFigures(s *traffic.Step, o Options, r *Report) *replayFigures {
	setup := s.Replay.Setup
	f := &replayFigures{paced: setup.Flags["pace"] != asap, Replay: Replay{MPI: setup.MPI.Version, Pace: setup.Flags["pace"],
		Retimed: retimed(setup.Flags), Processes: len(setup.Processes), Folded: setup.Folded, Counters: map[string]int64{}}}
	least := math.Inf(1)
	for _, p := range setup.Processes {
		f.Threads = max(f.Threads, p.Threads)
		if p.Threads > 0 && p.Cores > 0 {
			least = min(least, p.Cores/float64(p.Threads))
			f.CoresPerThread = least
		}
	}
	var err error
	if f.original, err = newComparison(s, o); err != nil {
		r.Notes = append(r.Notes, "The original step could not be read for comparison: "+err.Error()+".")
	}
	return f
}

func (f *replayFigures) add(t *indexed, causes Causes) {
	f.Cold = f.Cold || t.Cold
	for name, value := range t.Counters {
		f.Counters[name] = max(f.Counters[name], value)
	}
	for i := range t.Details {
		f.addRequest(t.Messages[i].Send, &t.Details[i].Send)
		f.addRequest(t.Messages[i].Recv, &t.Details[i].Recv)
	}
	if f.original != nil {
		f.original.add(t, causes)
	}
}

func (f *replayFigures) addRequest(e traffic.End, c *traffic.Calls) {
	if f.paced && e.Posted != traffic.Never && c.Due != traffic.Never {
		f.lateness = append(f.lateness, max(0, e.Posted-c.Due))
	}
	if c.Missed != traffic.Never && c.Tested != traffic.Never {
		f.gaps = append(f.gaps, max(0, c.Tested-c.Missed))
	}
}

func (f *replayFigures) finish() *Replay {
	r := f.Replay
	if len(f.lateness) > 0 {
		r.Lateness = new(percentiles(f.lateness))
	}
	if len(f.gaps) > 0 {
		r.PollGap = new(percentiles(f.gaps))
	}
	if f.original != nil {
		r.Original = new(f.original.Original)
	}
	return &r
}
