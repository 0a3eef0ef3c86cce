package compare

import (
	"math"
	"slices"
)

// An Outcome is what can be said of one metric, or of two sides as a whole.
type Outcome string

// The outcomes. The names are part of the user interface.
const (
	Same       Outcome = "no difference"
	Negligible Outcome = "negligible" // real, but within the tolerance; of a metric only
	Better     Outcome = "better"
	Worse      Outcome = "worse"
	Mixed      Outcome = "mixed"  // some metrics are better and some worse
	Failed     Outcome = "failed" // the new side hung, corrupted a message or died
	TooFew     Outcome = "too few passes"
)

// The kinds of Change.
const (
	Ratio    = "ratio"      // new/base
	Absolute = "difference" // new-base
)

// A Change is one metric on two sides.
type Change struct {
	Metric string   `json:"metric"`
	Base   Estimate `json:"base"`
	New    Estimate `json:"new"`
	// Kind says what Value and Interval are.
	Kind     string    `json:"kind"`
	Value    float64   `json:"value"`
	Interval *Interval `json:"interval,omitempty"` // nil with too few passes
	Outcome  Outcome   `json:"outcome"`

	// suspect says that some new launch was far worse than any old one, though too few were to be sure.
	suspect bool
}

// Change compares two sides, each of which must have a finished launch. share is
// this test's part of the chance of a false alarm, and tolerance the relative change
// that is too small to matter.
func (m Metric) Change(base, next Side, share, tolerance float64) Change {
	a, b := m.sample(base.Finished(), measured), m.sample(next.Finished(), measured)
	shift := b.mean() - a.mean()
	c := Change{Metric: m.Name, Base: m.estimate(a), New: m.estimate(b), Kind: Ratio,
		Value: m.unscale(shift), Outcome: TooFew}
	if m.linear() {
		c.Kind = Absolute
	}
	if !base.measurable() || !next.measurable() {
		return c
	}
	alpha, turns := (1-Confidence)*share, interleaved(base, next)
	from, to := bounds(a, b, alpha, turns)
	if !turns {
		// Other work may have slowed either side, so each gets the benefit of the doubt.
		least, _ := bounds(a, m.sample(next.Finished(), unstarved), alpha, turns)
		_, most := bounds(m.sample(base.Finished(), unstarved), b, alpha, turns)
		from, to = min(from, least), max(to, most)
	}
	// The bound keeps a hopeless interval finite, for JSON.
	c.Interval = &Interval{m.unscale(from), min(math.MaxFloat64, m.unscale(to))}
	low, high := min(c.Base.Value, c.New.Value), max(c.Base.Value, c.New.Value)
	if m.part {
		m.least = tolerance * Span.estimate(Span.sample(base.Finished(), measured)).Value
	}
	switch {
	case from <= 0 && c.Interval.High >= m.blindAt:
		c.Outcome = TooFew
	case from <= 0 && to >= 0:
		c.Outcome = Same
	case high-low <= max(m.least, tolerance*low):
		c.Outcome = Negligible
	case shift > 0:
		c.Outcome = Worse
	default:
		c.Outcome = Better
	}
	if m.figure != nil && m.figure.Key == "p50" { // Each median of a benchmark is a claim of its own.
		c.suspect = c.Outcome == TooFew && shift > 0
	}
	if m.worst && (c.Outcome == Same || c.Outcome == TooFew) {
		was, is := m.unscale(slices.Max(a.launches)), m.unscale(slices.Max(m.sample(next.Finished(), unstarved).launches))
		if c.suspect = is >= m.blindAt*max(was, m.least); c.suspect {
			c.Outcome = TooFew
		}
	}
	return c
}
