package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// DefaultThreshold is the stall above which a message counts as stalled.
const DefaultThreshold = time.Millisecond

// assumedGHz turns the threshold into ticks when the tick rate is unknown.
// Server processors tick at 2 to 3 GHz.
const assumedGHz = 2.5

// Options adjust an analysis.
type Options struct {
	Threshold time.Duration // 0 means DefaultThreshold
	// Timestep is SWIFT's own timing of the step, if known.
	Timestep *Timestep
}

func (o Options) threshold(u traffic.Unit) traffic.Time {
	t := cmp.Or(o.Threshold, DefaultThreshold)
	if u == traffic.Ticks {
		return traffic.Time(float64(t) * assumedGHz)
	}
	return traffic.Time(t)
}

// An analyzer gathers a step's passes, one at a time.
type analyzer struct {
	step     *traffic.Step
	report   *Report
	transits []traffic.Time
	floors   floors
	worst    map[culprit]finding.Finding
	order    []culprit // as first found, which keeps the order of failures
	shown    severity
	replay   *replayFigures // nil for a log
}

type culprit struct {
	cause finding.Cause
	rank  int
}

// Analyze measures a SWIFT log or a replay and explains what it lost.
func Analyze(s *traffic.Step, o Options) (*Report, error) {
	r := &Report{Step: s.Number, Ranks: s.Ranks, Unit: s.Unit, Threshold: o.threshold(s.Unit),
		Complete: len(s.Silent) == 0, Notes: slices.Clone(s.Notes), Timestep: o.Timestep,
		Evidence: evidenceOf(s), silent: len(s.Silent) > 0,
		Findings: []finding.Finding{}, Worst: []Stalled{}, Passes: []PassSummary{}}
	if s.ClockError != traffic.Never {
		r.ClockError = new(s.ClockError)
	}
	a := &analyzer{step: s, report: r, floors: floors{}, worst: map[culprit]finding.Finding{}}
	if s.Replay != nil {
		a.replay = newReplayFigures(s, o, r)
	}
	for i := range s.Passes {
		p, err := s.Pass(i)
		if err != nil {
			return nil, fmt.Errorf("pass %d of step %d: %w", i+1, s.Number, err)
		}
		a.add(i, newIndexed(s, p, r.Threshold))
	}
	a.finish()
	return r, nil
}

func (a *analyzer) add(pass int, t *indexed) {
	r := a.report
	// Each of these has stretches on one core, which the others fill.
	var e explanation
	var wg sync.WaitGroup
	wg.Go(func() { e.findings, e.chain = a.lateness(t) })
	wg.Go(func() { a.floors.add(t) })
	m := t.measure()
	wg.Wait()
	r.Messages, r.Bytes = int64(len(t.Messages)), m.bytes
	r.Unmatched, r.Incomplete = max(r.Unmatched, int64(len(t.Lone))), max(r.Incomplete, m.open)
	r.Schedule = m.schedule
	r.Passes = append(r.Passes, m.PassSummary)
	r.Stalls = Stalls{max(r.Stalls.Count, m.Stalls.Count), max(r.Stalls.Max, m.Stalls.Max), max(r.Stalls.Time, m.Stalls.Time)}
	if m.schedule {
		return
	}
	if a.step.Passes > 1 {
		a.transits = append(a.transits, m.transits...)
	}
	m.transits = nil

	e.complete(t, m)
	finding.Sort(e.findings)
	a.keepWorst(pass, e.findings)
	causes := newCauses(e.findings)
	if a.replay != nil {
		a.replay.add(t, causes)
	}
	for _, stalled := range m.worst {
		stalled.Pass, stalled.Cause = pass, finding.Unexplained
		if f := causes.OfStall(&t.Messages[stalled.Message]); f != nil {
			stalled.Cause = f.Cause
		}
		r.Worst = keepLongest(r.Worst, stalled)
	}
	r.Complete = r.Complete && m.open == 0 && t.Stop == traffic.Never && !a.step.Dump
	if s := severityOf(t, m, e.findings); pass == 0 || s.exceeds(a.shown) {
		a.shown = s
		r.Shown, r.Causes, r.Lost = pass, causes, lost(e.findings)
		r.Waits, r.Chain, r.Waiting = m.waits, e.chain, e.waiting
	}
}

// keepWorst keeps each cause and rank's worst pass.
func (a *analyzer) keepWorst(pass int, findings []finding.Finding) {
	counted := map[culprit]bool{}
	for _, f := range findings {
		key := culprit{f.Cause, f.Rank}
		kept, seen := a.worst[key]
		if !seen {
			a.order = append(a.order, key)
		}
		if !seen || f.Time > kept.Time {
			f.Pass, f.Passes = pass, kept.Passes
			kept = f
		}
		if !counted[key] {
			counted[key] = true
			kept.Passes++
		}
		a.worst[key] = kept
	}
}

// A severity orders passes: by failure, then by the worst finding, then by the
// longest stall. Late posts do not count, as every pass has the same schedule.
type severity [3]traffic.Time

func severityOf(t *indexed, m *measures, findings []finding.Finding) severity {
	s := severity{2: m.Stalls.Max}
	if t.Stop != traffic.Never || len(findings) > 0 && findings[0].Cause.Failure() {
		s[0] = 1
	}
	if f := first(findings, isStall); f != nil {
		s[1] = f.Time
	}
	return s
}

func (s severity) exceeds(other severity) bool { return slices.Compare(s[:], other[:]) > 0 }

func lost(findings []finding.Finding) traffic.Time {
	var all interval.Builder
	for _, f := range findings {
		all.AddSet(f.When)
	}
	return all.Set().Length()
}

func (a *analyzer) finish() {
	r := a.report
	for _, key := range a.order {
		r.Findings = append(r.Findings, a.worst[key])
		r.Complete = r.Complete && key.cause != finding.Incomplete && key.cause != finding.Hang
	}
	finding.Sort(r.Findings)
	spans := make([]traffic.Time, len(r.Passes))
	for i, p := range r.Passes {
		spans[i] = p.Span
	}
	r.Span, r.Transit = percentiles(spans).P50, percentiles(a.transits)
	if len(r.Passes) == 1 {
		r.Transit = r.Passes[0].Transit
	}
	r.Outliers = a.floors.outliers(a.step, r.Threshold)
	if a.replay != nil {
		r.Replay = a.replay.finish()
	}
	r.Verdict, r.Trust = verdict(r), trust(r)
}
