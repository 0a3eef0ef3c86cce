package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
)

// A Metric is one figure of a pass. Lower is better.
type Metric struct {
	// Name is the figure's key in the JSON of analyze.
	Name   string
	of     func(l *Launch, pass int) int64
	figure *bench.Figure // of a benchmark
	// allowance is the standard deviation between launches that is assumed where
	// none can be measured: of the logarithm of a time, or of a count's share of
	// the messages. results/accuracy.md sets it beside measured values.
	allowance float64
	// blindAt is the ratio that "no difference" must have ruled out.
	blindAt float64
	// least is the smallest difference worth a user's attention.
	least float64
	count bool
	// part marks a part of the span, whose allowance and tolerance are shares of that.
	part bool
	// tail says that one delay to a few messages can make up the whole figure.
	tail bool
	// worst says that a launch counts with its worst pass, as in analyze. The median
	// pass never shows a rare stall.
	worst bool
}

// Span is the metric that matters most.
var Span = Metric{Name: "span", allowance: 0.10, blindAt: 2, of: func(l *Launch, i int) int64 { return int64(l.Passes[i].Span) }}

// Metrics lists every metric, the span first.
var Metrics = []Metric{
	Span,
	{Name: "transit.p50", allowance: 0.25, blindAt: 5, least: 1e3, of: func(l *Launch, i int) int64 { return int64(l.Passes[i].Transit.P50) }},
	{Name: "transit.p90", allowance: 0.25, blindAt: 5, least: 1e3, of: func(l *Launch, i int) int64 { return int64(l.Passes[i].Transit.P90) }},
	{Name: "transit.p99", allowance: 0.40, blindAt: 10, least: 1e3, tail: true, of: func(l *Launch, i int) int64 { return int64(l.Passes[i].Transit.P99) }},
	{Name: "stalls.max", allowance: 0.40, blindAt: 10, least: 1e6, tail: true, worst: true, of: func(l *Launch, i int) int64 { return int64(l.Passes[i].Stalls.Max) }},
	{Name: "stalls.count", allowance: 0.15, blindAt: math.Inf(1), count: true, worst: true, of: func(l *Launch, i int) int64 { return l.Passes[i].Stalls.Count }},
	{Name: "lost", allowance: 0.10, blindAt: math.Inf(1), part: true, of: func(l *Launch, _ int) int64 { return int64(l.Lost) }},
	{Name: "budget.waiting", allowance: 0.10, blindAt: math.Inf(1), part: true, of: func(l *Launch, _ int) int64 { return int64(l.Budget.Waiting) }},
	{Name: "budget.mpi", allowance: 0.10, blindAt: math.Inf(1), part: true, of: func(l *Launch, _ int) int64 { return int64(l.Budget.MPI) }},
}

// defaults are the metrics that suit a launch. In a real run, a message's times follow the
// program's own work more than MPI. A log gives only bounds for the parts of its span.
func defaults(sides []Side) []Metric {
	l := sides[0].Launches[0]
	if l.Bench != nil {
		return benchDefaults(sides)
	}
	return slices.DeleteFunc(slices.Clone(Metrics), func(m Metric) bool { return !m.isSpan() && (l.Logged || m.part != l.Real) })
}

func (m Metric) linear() bool { return m.count || m.part }

// crowdedAllowance is the least for a job with more threads than cores, whose
// speed depends on which of them the system happens to put together.
const crowdedAllowance = 0.18

// share is m's part of the chance of a false alarm among the tested metrics. The
// span matters most, so it gets as much as all the others together.
func (m Metric) share(tested []Metric) float64 {
	switch n := float64(len(tested)); {
	case n == 1 || !slices.ContainsFunc(tested, Metric.isSpan):
		return 1 / n
	case m.isSpan():
		return 0.5
	default:
		return 0.5 / (n - 1)
	}
}

func (m Metric) isSpan() bool { return m.Name == Span.Name }

// MetricNames returns the names, for help and errors.
func MetricNames() (names []string) {
	for _, m := range Metrics {
		names = append(names, m.Name)
	}
	return names
}

// FindMetric looks a metric up by name.
func FindMetric(name string) (Metric, error) {
	for _, m := range Metrics {
		if strings.EqualFold(m.Name, name) {
			return m, nil
		}
	}
	if m, ok := benchMetric(name); ok {
		return m, nil
	}
	return Metric{}, fmt.Errorf("there is no metric %q; use one of %s, or a time of bench such as latency.64KiB.p50", name, strings.Join(MetricNames(), ", "))
}

// scale takes a value to where its noise is about the same at any size. Counts and parts
// stay as they are, because they are often zero.
func (m Metric) scale(v float64) float64 {
	if m.linear() {
		return v
	}
	return math.Log(max(1, v))
}

func (m Metric) unscale(v float64) float64 {
	if m.linear() {
		return v
	}
	return math.Exp(v)
}
