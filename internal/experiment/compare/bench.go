package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
)

// OpenBench takes a result of bench as a launch, whose metrics are its figures.
func OpenBench(path string) (Launch, error) {
	r, err := bench.Open(path)
	if err != nil {
		return Launch{}, err
	}
	l := Launch{Path: path, Setup: r.Setup, Bench: r, Passes: make([]analysis.PassSummary, bench.Passes)}
	l.Setup.Traffic = fmt.Sprintf("ranks: %d, hosts: %d", len(r.Setup.Processes), len(r.Hosts()))
	if f := r.Failure; f != nil {
		l.Failure = fmt.Sprintf("%s (%s)", cmp.Or(f.Error, bench.Hang), f.During)
	}
	return l, nil
}

// benchMetric is a time of a benchmark. Bandwidth is judged by its time per message.
func benchMetric(name string) (Metric, bool) {
	f, ok := bench.ParseFigure(name)
	// The allowances are those of a replay's transit.
	m := Metric{Name: name, figure: &f, allowance: 0.25, blindAt: 5, least: 20}
	if f.Key != "p50" {
		m.allowance, m.blindAt, m.least = 0.40, 10, 1e3
	}
	m.of = m.ofBench
	return m, ok && f.Kind() == gate.Duration
}

// ofBench is the figure in one pass, where a row keeps it by pass.
func (m Metric) ofBench(l *Launch, pass int) int64 {
	row, _ := m.figure.Find(l.Bench) // Check has seen it.
	if pass < len(row.Passes) {
		row.P50, row.P99 = row.Passes[pass].P50, row.Passes[pass].P99
	}
	return m.figure.Of(row)
}

// Check says why a finished launch does not have the metric.
func (m Metric) Check(l Launch) (err error) {
	switch {
	case l.Failure != "":
	case m.figure == nil && l.Bench != nil:
		err = errors.New("a result of bench has figures such as latency.p50 and allreduce.64KiB.p99")
	case m.figure != nil && l.Bench == nil:
		err = errors.New("only a result of bench has it")
	case m.figure != nil:
		_, err = m.figure.Find(l.Bench)
	}
	if err != nil {
		return fmt.Errorf("%s has no %s: %w", l.Path, m.Name, err)
	}
	return nil
}

// Check says why the sides cannot be compared by the metrics.
func (o Options) Check(sides []Side) error {
	if len(o.Metrics) == 0 && len(defaults(sides)) == 0 && sides[0].Failure() == "" {
		return errors.New("the results have no timed row in common; run the same tests and sizes on every side")
	}
	for _, side := range sides {
		for _, l := range side.Launches {
			for _, m := range o.Metrics {
				if err := m.Check(l); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// benchDefaults are the main figures of the base that every side has.
func benchDefaults(sides []Side) (metrics []Metric) {
	base := append(sides[0].Finished(), sides[0].Launches[0])[0]
	for _, name := range base.Bench.MainFigures() {
		m, _ := benchMetric(name)
		if !slices.ContainsFunc(sides, func(s Side) bool {
			return slices.ContainsFunc(s.Launches, func(l Launch) bool { return m.Check(l) != nil })
		}) {
			metrics = append(metrics, m)
		}
	}
	return metrics
}

// addBenchFacts adds what a benchmark found of the library's protocols.
func addBenchFacts(facts map[string]string, r *bench.Result) {
	delete(facts, "traffic")
	delete(facts, "--tests") // which is long, and plain from the metrics
	for _, t := range r.Tests {
		switch t.Family() {
		case bench.EagerLimit:
			facts[t.Name] = fmt.Sprint(bench.Limit(t.Rows))
		case bench.Progress:
			for _, absent := range []string{bench.Sender, bench.Receiver} {
				facts[t.Name+" without the "+absent+", up to"] = fmt.Sprint(bench.Limit(t.Case(absent)))
			}
		}
	}
}
