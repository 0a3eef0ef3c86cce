package analysis

import (
	"cmp"

	"github.com/mpistalls/mpistalls/internal/analysis/predict"
	"github.com/mpistalls/mpistalls/traffic"
)

// Replay holds the figures that say how well the instrument itself did.
type Replay struct {
	MPI string `json:"mpi"`
	// Transport is such as "ob1, shared memory". Older results lack it.
	Transport string       `json:"transport,omitempty"`
	Pace      traffic.Pace `json:"pace"`
	// Retimed is the flag, such as "--speed 2", that made the load differ from the log's.
	// Package prose writes it.
	Retimed string  `json:"retimed,omitempty"`
	Speed   float64 `json:"speed"`
	// Filter is the part of the step that was replayed, which Original describes too.
	Filter traffic.Filter `json:"filter,omitzero"`
	// Computes says that threads left off polling to compute. If not, the replay
	// polled more than a program does.
	Computes bool `json:"computes"`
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
	// Predicted bounds the program's span under this set-up, at the causal pace. Each
	// end is the median of the passes.
	Predicted *predict.Range `json:"predicted_span,omitempty"`
	// OriginalError is why it could not be read.
	OriginalError error `json:"-"`
}

// SameLoad reports whether messages were posted at the rate of the log.
func (r *Replay) SameLoad() bool { return r.Pace != traffic.PaceASAP && r.Speed == 1 }

type replayFigures struct {
	Replay
	lateness, gaps []traffic.Time
	lows, highs    []traffic.Time
	// logged is the original pass, and stalls its stalls by message, in the replay's
	// unit. Both are empty if there is nothing to compare with.
	logged traffic.Pass
	stalls []float64
}

func newReplayFigures(s *traffic.Step, o Options) *replayFigures {
	setup, settings := s.Replay.Setup, s.Replay.Setup.Settings()
	f := &replayFigures{Replay: Replay{MPI: setup.MPI.Version, Transport: setup.Carrier(), Pace: settings.Pace, Speed: settings.Speed, Filter: settings.Filter,
		Computes: settings.Computes, Processes: len(setup.Processes), Folded: setup.Folded, Counters: map[string]int64{}}}
	for _, p := range setup.Processes {
		f.Threads = max(f.Threads, p.Threads)
		if share := p.Cores / float64(p.Threads); p.Threads > 0 && share > 0 {
			f.CoresPerThread = min(share, cmp.Or(f.CoresPerThread, share))
		}
	}
	if s.Original != nil {
		f.OriginalError = f.readOriginal(s.Original, o)
	}
	if !evidenceOf(s).PostTimes {
		f.logged = traffic.Pass{} // It is large, and only a paced replay looks at it again.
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
	if f.Original == nil {
		return
	}
	f.compare(t, causes)
	if f.Pace == traffic.PaceCausal && f.Original.Unit == traffic.Nanoseconds {
		if bounds := predict.Bounds(&f.logged, t.Pass, f.Speed); bounds != nil {
			f.lows, f.highs = append(f.lows, bounds.Low), append(f.highs, bounds.High)
		}
	}
}

func (f *replayFigures) addRequest(e traffic.End, c *traffic.Calls) {
	if f.Pace != traffic.PaceASAP && e.Posted != traffic.Never && c.Due != traffic.Never {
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
	if len(f.lows) > 0 {
		r.Predicted = &predict.Range{Low: percentiles(f.lows).P50, High: percentiles(f.highs).P50}
	}
	return &r
}
