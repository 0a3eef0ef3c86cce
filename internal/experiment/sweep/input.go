package sweep

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/child"
	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/traffic"
)

// An Input is what is known of the real run before the sweep.
type Input struct {
	// Whole is how long the real step or run took, or 0 if that is unknown.
	Whole traffic.Time
	Hints Hints
	// Recorded is nil for a log.
	Recorded *traffic.Setup
	// Benched is set for a benchmark, which is run again in place of a replay.
	Benched *traffic.Setup
}

// Hints say which settings are worth trying.
type Hints struct {
	Causes  []finding.Cause // nil if the input cannot tell
	Largest int64           // the size of the large messages, in bytes
	// Reach is the share of the span that an MPI which takes no time could save, if Causes are known.
	Reach float64
}

// leastHint is the share of the span that a cause must cost to get settings tried for it.
const leastHint = 0.01

// Study fits a plan to its input. It comes before AddAxes. A recording is swept
// on its own MPI, and from its own settings.
func (p *Plan) Study(s *traffic.Step, r *analysis.Report) {
	switch {
	case r.Timestep != nil:
		p.Whole = r.Timestep.WallClock.Time()
	case r.Unit == traffic.Nanoseconds && !r.Schedule:
		p.Whole = r.Span
	}
	if s.Program == nil {
		return
	}
	p.Recorded = s.Setup()
	p.repeat(p.Recorded)
	if r.Recording == nil || r.Failed() { // Any setting may be what cures a hang.
		p.Hints.Causes, p.Hints.Reach = finding.Causes, 1
		return
	}
	for _, row := range r.Recording.Sites {
		if f, _ := traffic.Lookup(row.Function); f.Class() == traffic.Blocking || f.Class() == traffic.Posting {
			p.Hints.Largest = max(p.Hints.Largest, row.Bytes/max(1, row.Calls))
		}
	}
	p.Hints.Causes = []finding.Cause{}
	p.Hints.add(r.Findings, r.Recording.Gain, r.Span)
}

// repeat makes the baseline a set-up that was measured.
func (p *Plan) repeat(setup *traffic.Setup) {
	p.Args, p.FixedLibrary = slices.Concat(child.SameSetup(setup, len(p.Libraries) > 0 || p.FixedLibrary), p.Args), true
}

func (h *Hints) add(findings []finding.Finding, gain, span traffic.Time) {
	h.Reach = max(h.Reach, float64(gain)/float64(max(1, span)))
	for _, f := range findings {
		if float64(f.Time) >= leastHint*float64(span) && !slices.Contains(h.Causes, f.Cause) {
			h.Causes = append(h.Causes, f.Cause)
		}
	}
}

// learn adds what the baseline's first launch showed, since this machine may not be the recorded one.
func (h *Hints) learn(l compare.Launch) {
	if h.Causes != nil && l.Failure != "" {
		h.Causes, h.Reach = finding.Causes, 1
	} else if h.Causes != nil {
		h.add(l.Findings, l.Gain, l.Passes[0].Span)
	}
}

// futile reports whether the user left the choice to the sweep, and no setting could gain enough to be seen.
func (p *Plan) futile() bool {
	return p.Hints.Causes != nil && p.Hints.Reach < compare.DefaultTolerance && p.Metric == compare.Span.Name &&
		len(p.Axes) == 0 && len(p.Libraries) < 2 && slices.Equal(p.Grids, []string{Auto})
}
