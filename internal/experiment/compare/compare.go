// Package compare decides whether replays really differ.
//
// The launch is the independent unit. Its passes share a placement, a memory
// layout and a moment, so they agree with each other better than launches do.
package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// DefaultTolerance is the relative change that is too small to report.
const DefaultTolerance = 0.05

// Options say what counts as a difference.
type Options struct {
	Metrics   []Metric // nil means all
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

// A Comparison sets one side against the base.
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
	Flaws []Flaw `json:"flaws"`
}

// A Summary describes one side.
type Summary struct {
	Name     string `json:"name"`
	Launches int    `json:"launches"`
	Failed   int    `json:"failed_launches"`
	Passes   int    `json:"passes"` // of the launches that finished
	// Causes holds, for each cause that most launches show, the median over the
	// launches of the time that it cost the worst rank in the worst pass.
	Causes map[finding.Cause]traffic.Time `json:"causes"`
}

// Compare sets each of the other sides against the base.
func Compare(base Side, others []Side, o Options) *Report {
	if len(o.Metrics) == 0 {
		o.Metrics = Metrics
	}
	r := &Report{Format: 1, Confidence: Confidence, Tolerance: o.Tolerance}
	for _, next := range others {
		c := Comparison{Base: summarise(base), New: summarise(next), Changes: []Change{},
			Differences: differences(base, next), Flaws: flaws(base, next, o.Metrics)}
		c.Warnings = warnings(base, next, c.Flaws)
		if c.Base.Passes > 0 && c.New.Passes > 0 {
			for _, m := range o.Metrics {
				c.Changes = append(c.Changes, m.Change(base, next, m.share(o.Metrics)/float64(len(others)), o.Tolerance))
			}
		}
		c.Outcome, c.Verdict = c.judge(base.Failure(), next.Failure())
		c.Regression = c.Outcome == Worse || c.Outcome == Mixed || c.Outcome == Failed
		r.Comparisons = append(r.Comparisons, c)
	}
	return r
}

func (c *Comparison) judge(baseFailure, newFailure string) (Outcome, string) {
	base, next := c.Base.Name, c.New.Name
	worse, better := c.list(Worse), c.list(Better)
	switch {
	case newFailure != "":
		return Failed, fmt.Sprintf("Failed: %s did not finish in %d of %s: %s. Run 'mpistalls analyze' on it.",
			next, c.New.Failed, words.Count(c.New.Launches, "launch"), newFailure)
	case c.Base.Passes == 0:
		return Better, fmt.Sprintf("Better: %s finished, and %s did not: %s. Their times cannot be compared.", next, base, baseFailure)
	case min(c.Base.Passes, c.New.Passes) < MinPasses:
		return TooFew, fmt.Sprintf("Too few passes to tell: %s has %d and %s has %d, and each needs at least %d. Replay with --repeat 10.",
			base, c.Base.Passes, next, c.New.Passes, MinPasses)
	case worse != "" && better != "":
		return Mixed, fmt.Sprintf("Mixed: against %s, %s is worse in %s, and better in %s.", base, next, worse, better)
	case worse != "":
		return Worse, fmt.Sprintf("Worse: %s is behind %s in %s.", next, base, worse)
	case better != "" && !slices.ContainsFunc(c.Changes, func(ch Change) bool { return ch.suspect }):
		return Better, fmt.Sprintf("Better: %s is ahead of %s in %s.", next, base, better)
	}
	// The span decides whether there was evidence enough, unless it is not tested.
	lead := c.Changes[max(0, slices.IndexFunc(c.Changes, func(ch Change) bool { return ch.metric.isSpan() }))]
	if i := slices.IndexFunc(c.Changes, func(ch Change) bool { return ch.suspect }); i >= 0 {
		lead = c.Changes[i]
	}
	if lead.Outcome == TooFew {
		return TooFew, fmt.Sprintf("Too few passes to tell %s from %s: the change in %s is %s. Add launches, or use a quieter machine.",
			next, base, lead.Metric, lead)
	}
	return Same, fmt.Sprintf("No difference between %s and %s. The change in %s is %s; more launches, taken in turn, narrow that.",
		base, next, lead.Metric, lead)
}

// list names the metrics that have an outcome.
func (c *Comparison) list(o Outcome) string {
	var names []string
	for _, change := range c.Changes {
		if change.Outcome == o {
			size, _, _ := strings.Cut(change.String(), " ")
			names = append(names, fmt.Sprintf("%s (%s)", change.Metric, size))
		}
	}
	return english.WordSeries(names, "and")
}

func summarise(s Side) Summary {
	finished := s.Finished()
	sum := Summary{Name: s.Name, Launches: len(s.Launches), Failed: len(s.Launches) - len(finished),
		Passes: s.passes(), Causes: map[finding.Cause]traffic.Time{}}
	if len(finished) == 0 {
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

// causes lists those of either side, the costliest first.
func (c *Comparison) causes() []finding.Cause {
	cost := func(cause finding.Cause) traffic.Time { return max(c.Base.Causes[cause], c.New.Causes[cause]) }
	causes := slices.DeleteFunc(slices.Clone(finding.Causes), func(cause finding.Cause) bool { return cost(cause) == 0 })
	slices.SortStableFunc(causes, func(a, b finding.Cause) int { return cmp.Compare(cost(b), cost(a)) })
	return causes
}
