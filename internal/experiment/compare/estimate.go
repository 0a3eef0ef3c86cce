package compare

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// Confidence holds for all of a report's intervals of change together.
	Confidence = 0.95
	// MinPasses is the least that a side needs for its noise to be judged.
	MinPasses = 3
	// leastLaunches is the fewest whose spread says anything.
	leastLaunches = 3
	// madToSigma turns a median absolute deviation into a standard deviation.
	madToSigma = 1.4826
	// medianCost is how much more the median of a normal sample varies than its mean.
	medianCost = math.Pi / 2
)

// A sample is one side's evidence about one metric, on the metric's scale.
type sample struct {
	launches  []float64 // one for each launch
	within    term      // the uncertainty of a lone launch's value
	allowance float64
}

// A term is a variance, and the degrees of freedom behind it.
type term struct{ variance, freedom float64 }

// sample needs at least one launch with a pass.
func (m Metric) sample(launches []Launch, read reading) sample {
	s := sample{allowance: m.allowance}
	switch {
	case m.count:
		s.allowance *= float64(max(1, launches[0].Setup.Messages))
	case m.part:
		s.allowance *= float64(launches[0].Passes[0].Span)
	case crowded(launches[0].Setup):
		s.allowance = max(s.allowance, crowdedAllowance)
	}
	for _, l := range launches {
		values := make([]float64, len(l.Passes))
		for i := range l.Passes {
			values[i] = m.scale(read(m, &l, i))
		}
		value, variance := m.ofLaunch(values)
		s.launches, s.within = append(s.launches, value), term{variance, float64(len(values) - 1)}
	}
	return s
}

// ofLaunch sums up the passes of a launch, and says how far that would vary if it ran on.
func (m Metric) ofLaunch(passes []float64) (value, variance float64) {
	if m.worst {
		return slices.Max(passes), stat.PopVariance(passes, nil)
	}
	centre := median(passes)
	for i, v := range passes {
		passes[i] = math.Abs(v - centre)
	}
	sigma := madToSigma * median(passes)
	return centre, medianCost * sigma * sigma / float64(len(passes))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s sample) mean() float64 { return stat.Mean(s.launches, nil) }

// terms returns the parts of the variance of the mean. The allowance stands in
// for launches that were not made, so it fades as their number grows. Half of it
// stays unless the sides took turns, because a machine drifts between batches.
func (s sample) terms(other sample, turns bool) []term {
	n := float64(len(s.launches))
	allowance := s.allowance / n
	if !turns {
		allowance = max(allowance, s.allowance/2)
	}
	assumed := term{allowance * allowance, math.Inf(1)}
	if n == 1 {
		return []term{assumed, s.within}
	}
	weight := 1 / n
	if len(other.launches) == 1 {
		weight++ // the other side's lone launch strays as far as these do
	}
	return []term{assumed, {weight * stat.Variance(s.launches, nil), n - 1}}
}

// bounds is the interval for b's mean less a's, by Welch's method, which misses
// with probability alpha.
func bounds(a, b sample, alpha float64, turns bool) (from, to float64) {
	var variance, spread float64
	for _, t := range slices.Concat(a.terms(b, turns), b.terms(a, turns)) {
		if t.variance > 0 {
			variance += t.variance
			spread += t.variance * t.variance / t.freedom
		}
	}
	freedom := min(1000, variance*variance/spread)
	half := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1-alpha/2) * math.Sqrt(variance)
	return b.mean() - a.mean() - half, b.mean() - a.mean() + half
}

// An Interval is a confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// An Estimate is a side's typical value: the mean, on the metric's scale, of its
// launches' values.
type Estimate struct {
	Value float64 `json:"value"`
	// Interval comes from the spread of the launches alone, so it needs three.
	Interval *Interval `json:"interval,omitempty"`
	Count    bool      `json:"-"` // else it is a time
	Linear   bool      `json:"-"` // its interval is a sum, and not a factor
}

func (m Metric) estimate(s sample) Estimate {
	e := Estimate{Value: math.Round(m.unscale(s.mean())), Count: m.count, Linear: m.linear()}
	if len(s.launches) >= leastLaunches {
		sample := benchmath.NewSample(slices.Clone(s.launches), &benchmath.DefaultThresholds)
		summary := benchmath.AssumeNormal.Summary(sample, Confidence)
		e.Interval = &Interval{math.Round(max(0, m.unscale(summary.Lo))), math.Round(m.unscale(summary.Hi))}
	}
	return e
}

// Estimate returns the side's typical value, unless no launch finished.
func (m Metric) Estimate(s Side) (Estimate, bool) {
	launches := s.Finished()
	if len(launches) == 0 {
		return Estimate{}, false
	}
	return m.estimate(m.sample(launches, measured)), true
}
