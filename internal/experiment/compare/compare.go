// Package compare decides whether replays, or runs of a real program, really differ.
//
// The launch is the independent unit. Its passes share a placement, a memory
// layout and a moment, so they agree with each other better than launches do.
package compare

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// DefaultTolerance is the relative change that is too small to report.
const DefaultTolerance = 0.05

// Options say what counts as a difference.
type Options struct {
	Metrics   []Metric // nil means those that suit the sides
	Tolerance float64
}

// A Report sets each new side against the base. Its JSON form is part of the
// user interface. Times are in nanoseconds.
type Report struct {
	Format      int          `json:"format"`
	Confidence  float64      `json:"confidence"`
	Tolerance   float64      `json:"tolerance"`
	Comparisons []Comparison `json:"comparisons"`
}

// A Comparison sets one side against the base. Its sentences are left to render.
type Comparison struct {
	Base    Summary `json:"base"`
	New     Summary `json:"new"`
	Outcome Outcome `json:"outcome"`
	// Regression says that the new side failed, or that some metric is worse.
	Regression  bool         `json:"regression"`
	Verdict     string       `json:"verdict"`
	Changes     []Change     `json:"metrics"`
	Differences []Difference `json:"setup_differences"`
	Warnings    []string     `json:"warnings"`
	// Flaws keep the comparison from ruling a regression out.
	Flaws       []Flaw `json:"flaws"`
	Interleaved bool   `json:"interleaved"` // the sides were launched in turn
}

// A Summary describes one side.
type Summary struct {
	Name     string   `json:"name"`
	Launches int      `json:"launches"`
	Failed   int      `json:"failed_launches"`
	Passes   int      `json:"passes"`            // of the launches that finished
	Failure  string   `json:"failure,omitempty"` // of the first that failed
	Varied   []string `json:"varied,omitempty"`  // between the launches' set-ups
	Starved  float64  `json:"starved"`           // the share of a typical pass without a core
	// Causes holds, for each cause that most launches show, the median over the
	// launches of the time that it cost the worst rank in the worst pass.
	Causes map[finding.Cause]traffic.Time `json:"causes"`
}

// Compare sets each of the other sides against the base.
func Compare(base Side, others []Side, o Options) *Report {
	if len(o.Metrics) == 0 {
		o.Metrics = defaults(append([]Side{base}, others...))
	}
	r := &Report{Format: 1, Confidence: Confidence, Tolerance: o.Tolerance}
	for _, next := range others {
		c := Comparison{Base: summarise(base), New: summarise(next), Changes: []Change{},
			Differences: differences(base, next), Flaws: flaws(base, next, o.Metrics), Interleaved: interleaved(base, next)}
		if c.Base.Passes > 0 && c.New.Passes > 0 {
			for _, m := range o.Metrics {
				c.Changes = append(c.Changes, m.Change(base, next, m.share(o.Metrics)/float64(len(others)), o.Tolerance))
			}
		}
		c.Outcome = c.judge()
		c.Regression = c.Outcome == Worse || c.Outcome == Mixed || c.Outcome == Failed
		r.Comparisons = append(r.Comparisons, c)
	}
	return r
}

func (c *Comparison) judge() Outcome {
	has := func(o Outcome) bool {
		return slices.ContainsFunc(c.Changes, func(ch Change) bool { return ch.Outcome == o })
	}
	switch {
	case c.New.Failed > 0:
		return Failed
	case c.Base.Passes == 0:
		return Better
	case has(Worse) && has(Better):
		return Mixed
	case has(Worse):
		return Worse
	case has(Better) && !c.Lead().suspect:
		return Better
	case c.Lead().Outcome == TooFew:
		return TooFew
	}
	return Same
}

// Lead returns the change that decides whether there was evidence enough: a
// suspect one, else the span, else the first.
func (c *Comparison) Lead() Change {
	i := slices.IndexFunc(c.Changes, func(ch Change) bool { return ch.suspect })
	if i < 0 {
		i = max(0, slices.IndexFunc(c.Changes, func(ch Change) bool { return ch.Metric == Span.Name }))
	}
	return c.Changes[i]
}

func summarise(s Side) Summary {
	finished := s.Finished()
	sum := Summary{Name: s.Name, Launches: len(s.Launches), Failed: len(s.Launches) - len(finished), Failure: s.Failure(),
		Passes: s.passes(), Starved: s.starvedShare(), Causes: map[finding.Cause]traffic.Time{}}
	if _, sum.Varied = s.facts(); len(finished) == 0 {
		return sum
	}
	for _, cause := range finding.Causes {
		worst := make([]float64, len(finished))
		for i, l := range finished {
			for _, f := range l.Findings {
				if f.Cause == cause {
					worst[i] = max(worst[i], float64(f.Time))
				}
			}
		}
		if t := median(worst); t > 0 {
			sum.Causes[cause] = traffic.Time(t)
		}
	}
	return sum
}
