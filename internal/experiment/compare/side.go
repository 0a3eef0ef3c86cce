package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Launch is what one start of a replay, or of the real program, measured.
type Launch struct {
	Path        string                 `json:"path"`
	Setup       traffic.Setup          `json:"setup"`
	Passes      []analysis.PassSummary `json:"passes"`
	Findings    []finding.Finding      `json:"findings"`
	Lost        traffic.Time           `json:"lost"`
	Budget      analysis.Budget        `json:"budget"`
	Gain        traffic.Time           `json:"gain,omitempty"` // the most that a perfect MPI could save, if every call was timed
	Collectives int64                  `json:"collectives,omitempty"`
	// Real marks a run of the program itself, which is one long pass. It was recorded,
	// or else Logged, and then perhaps timed by SWIFT's WallClock.
	Real              bool `json:"real,omitempty"`
	Logged, WallClock bool `json:"-"`
	// Bench is set for a benchmark, whose passes hold nothing else.
	Bench *bench.Result `json:"bench,omitempty"`
	// Starved is, for each pass, how long some thread waited for a core.
	Starved []traffic.Time `json:"starved"`
	// Scheduled says that the span follows the log's times, and hardly MPI's.
	Scheduled bool `json:"scheduled,omitempty"`
	// Failure says what went wrong. A launch that has one is never timed.
	Failure string `json:"failure,omitempty"`
	// Refusal is the whole of a Failure that left nothing to measure.
	Refusal error `json:"-"`
}

// A Side is the launches of one set-up.
type Side struct {
	Name     string
	Launches []Launch
}

// NewLaunch analyses the replay or recording that one launch left in dir.
func NewLaunch(dir string, step *traffic.Step, o analysis.Options) (Launch, error) {
	starved := watchStarvation(step)
	report, err := analysis.Analyze(step, o)
	if err != nil {
		return Launch{}, err
	}
	l := launchOf(dir, report)
	l.Setup, l.Starved, l.Real = *step.Setup(), starved, report.Evidence.Program
	l.Scheduled = l.Setup.Settings().Pace == traffic.PaceLog
	if l.Real {
		l.Setup.Messages, l.Setup.Bytes, l.Collectives = report.Messages, report.Bytes, report.Collectives
		l.Starved = make([]traffic.Time, 1)
		for _, f := range l.Findings {
			if f.Cause == finding.Starved && !crowded(l.Setup) {
				l.Starved[0] = max(l.Starved[0], f.Time)
			}
		}
	}
	// Only a launch in which everything finished is timed.
	if !l.Real && report.Incomplete > 0 || slices.ContainsFunc(step.Endings(), unfinished) {
		l.Failure = cmp.Or(l.Failure, string(finding.Incomplete))
	}
	return l, nil
}

func unfinished(e traffic.Ending) bool { return e.State != traffic.Finished }

func launchOf(dir string, r *analysis.Report) Launch {
	l := Launch{Path: dir, Passes: r.Passes, Lost: r.Lost, Budget: r.Budget}
	if len(l.Passes) == 0 {
		l.Passes = []analysis.PassSummary{{Span: r.Span, Transit: r.Transit}}
	}
	if r.Recording != nil {
		l.Gain = r.Recording.Gain
	}
	// A stall in a warm-up counts too.
	worst := slices.MaxFunc(l.Passes, func(a, b analysis.PassSummary) int { return cmp.Compare(a.Stalls.Max, b.Stalls.Max) })
	l.Passes[slices.Index(l.Passes, worst)].Stalls = r.Stalls
	for _, f := range r.Findings {
		f.When, f.Facts = nil, nil // They grow with the step, and many launches are held at once.
		l.Findings = append(l.Findings, f)
	}
	if r.Failed() {
		l.Failure = fmt.Sprintf("%s (rank %d)", r.Findings[0].Cause, r.Findings[0].Rank)
	}
	return l
}

func (s Side) holds(l Launch) bool {
	return l.Setup.Launch != "" && slices.ContainsFunc(s.Launches, func(m Launch) bool { return m.Setup.Launch == l.Setup.Launch })
}

// Failure is that of the first launch that failed, or "".
func (s Side) Failure() string {
	for _, l := range s.Launches {
		if l.Failure != "" {
			return l.Failure
		}
	}
	return ""
}

// Finished returns the launches that did not fail.
func (s Side) Finished() []Launch {
	return slices.DeleteFunc(slices.Clone(s.Launches), func(l Launch) bool { return l.Failure != "" })
}

func (s Side) passes() (n int) {
	for _, l := range s.Finished() {
		n += len(l.Passes)
	}
	return n
}

// measurable reports whether the side's noise can be judged. A real run averages over its own steps.
func (s Side) measurable() bool { return s.passes() >= MinPasses || s.Launches[0].Real }
