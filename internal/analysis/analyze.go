package analysis

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/diagnose"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/traffic"
)

// DefaultThreshold is the stall above which a message counts as stalled.
const DefaultThreshold = time.Millisecond

// largeStep is the number of messages from which a step leaves so much garbage
// that collecting it at once lowers the peak of memory.
const largeStep = 100_000

// Options adjust an analysis.
type Options struct {
	Threshold time.Duration // 0 means DefaultThreshold
	// These are for a recording, and mean what they do in package waits.
	Progress func(done, all int64)
	States   func(waits.State)
	Messages func(send, receive *traffic.Op)
	Legs     func(rank int32, from, to traffic.Time)
	Detail   bool
}

func (o Options) threshold(u traffic.Unit) traffic.Time {
	return inUnit(traffic.Time(cmp.Or(o.Threshold, DefaultThreshold)), u)
}

func inUnit(nanoseconds traffic.Time, u traffic.Unit) traffic.Time {
	if u == traffic.Ticks {
		return traffic.Time(float64(nanoseconds) * traffic.AssumedGHz)
	}
	return nanoseconds
}

// Waiting counts the requests that one rank has open with another.
type Waiting = diagnose.Waiting

// An analyzer gathers a step's passes, one at a time.
type analyzer struct {
	*Report
	floors floors
	index  findingIndex
	shown  severity
	replay *replayFigures // nil unless the step is a replay
}

// Analyze measures a step and finds the causes of its waits. It writes no
// sentence: prose.Analyze adds those.
func Analyze(s *traffic.Step, o Options) (*Report, error) {
	if s.Program != nil {
		return analyzeProgram(s, o)
	}
	a := &analyzer{Report: newReport(s, o), floors: floors{}, index: findingIndex{}}
	var original sync.WaitGroup // It is read beside the first pass.
	if a.Evidence.Scheduled {
		original.Go(func() { a.replay = newReplayFigures(s, o) })
	}
	for i := range s.Passes + s.Warmups {
		p, err := s.Pass(i)
		if original.Wait(); err != nil {
			return nil, fmt.Errorf("pass %d of step %d: %w", i+1, s.Number, err)
		}
		if len(p.Messages) >= largeStep && i == 0 {
			debug.FreeOSMemory() // the reader's
		}
		if t := newIndexed(s, p, a.Threshold); i < s.Passes {
			a.add(i, t)
		} else {
			a.addWarmup(i, t)
		}
	}
	original.Wait()
	a.finish(s)
	return a.Report, nil
}

func newReport(s *traffic.Step, o Options) *Report {
	r := &Report{Step: s.Number, Ranks: s.Ranks, Unit: s.Unit, Threshold: o.threshold(s.Unit),
		Complete: len(s.Silent) == 0, Evidence: evidenceOf(s), LostIsBound: s.Program == nil,
		Findings: []finding.Finding{}, Worst: []Stalled{}, Passes: []PassSummary{}, Outliers: []Outlier{}, silent: len(s.Silent) > 0}
	if s.ClockError != traffic.Never {
		r.ClockError = new(s.ClockError)
	}
	return r
}

// add takes in a timed pass.
func (a *analyzer) add(pass int, t *indexed) {
	// Each of these has stretches on one core, which the others fill.
	var late []finding.Finding
	var chain *Chain
	var wg sync.WaitGroup
	if a.Evidence.PostTimes {
		wg.Go(func() {
			scheduled := a.replay.asScheduled(t)
			late, chain = scheduled.lateness()
			a.SendGap = scheduled.sendGap(late)
		})
	}
	wg.Go(func() { a.floors.add(t) })
	m := t.measure()
	wg.Wait()
	a.Messages, a.Bytes, a.Schedule = int64(len(t.Messages)), m.bytes, m.schedule
	a.Unmatched, a.Incomplete = max(a.Unmatched, int64(len(t.Lone))), max(a.Incomplete, m.open)
	a.Passes = append(a.Passes, m.PassSummary)
	if m.schedule {
		return
	}
	if pass == 0 {
		a.transits = m.transits
	} else {
		a.transits = append(a.transits, m.transits...)
	}
	a.Complete = a.Complete && m.open == 0 && t.Stop == traffic.Never && !t.step.Dump

	var waiting []Waiting
	if m.open > 0 {
		waiting = diagnose.Open(t.Pass, m.end)
	}
	found := diagnose.Failures(t.step, t.Pass, waiting, m.end)
	if a.Evidence.CallTimes {
		found = append(found, diagnose.Pass(t.step, t.Pass, t.threshold, late)...)
		a.lateOmitted = a.lateOmitted || late != nil && !slices.ContainsFunc(found, isLate)
	} else {
		found = slices.Concat(found, late, t.unexplained(m))
	}
	causes, shown := a.keep(pass, t, m, found)
	if shown {
		a.Chain, a.Waiting = chain, waiting
	}
	if a.replay != nil {
		a.replay.add(t, causes)
	}
}

// addWarmup takes in a warm-up pass, if it stalled by more than starting up explains,
// and the timed passes did not suffer the same.
func (a *analyzer) addWarmup(pass int, t *indexed) {
	found := slices.DeleteFunc(diagnose.Pass(t.step, t.Pass, t.threshold, nil), func(f finding.Finding) bool {
		i, seen := a.index[culprit{f.Cause, f.Rank}]
		return seen && f.Time < standoutFactor*a.Findings[i].Time
	})
	for i := range found {
		found[i].Warmup = true
	}
	if len(found) > 0 {
		a.keep(pass, t, t.measure(), found)
	}
}

// keep keeps a pass's stalls and findings where they are the worst so far. It
// reports whether the pass is now the one to show.
func (a *analyzer) keep(pass int, t *indexed, m *measures, found []finding.Finding) (causes Causes, shown bool) {
	rankFindings(found, a.Ranks)
	for _, f := range found {
		kept := a.index.of(a.Report, f)
		if f.Pass, f.Passes = pass, kept.Passes; kept.Passes == 0 && !kept.Warmup || f.Time > kept.Time {
			*kept = f
		}
		if !f.Warmup {
			kept.Passes++
		}
	}
	a.Stalls = Stalls{Count: max(a.Stalls.Count, m.Stalls.Count), Max: max(a.Stalls.Max, m.Stalls.Max), Time: max(a.Stalls.Time, m.Stalls.Time)}
	causes = newCauses(found)
	for _, stalled := range m.worst {
		stalled.Step, stalled.Pass, stalled.Cause = a.Step, pass, finding.Unexplained
		if f := causes.OfStall(&t.Messages[stalled.Message]); f != nil {
			stalled.Cause = f.Cause
		}
		a.Worst = keepLongest(a.Worst, stalled)
	}
	s := severityOf(t, m, found)
	if shown = pass == 0 || slices.Compare(s[:], a.shown[:]) > 0; shown {
		a.shown, a.Shown, a.Causes, a.Waits, a.Chain = s, pass, causes, m.waits, nil
		a.Waited, a.Budget.MPI = waited(found), timeInMPI(found)/traffic.Time(max(1, a.Ranks))
	}
	return causes, shown
}

// A severity orders passes: by failure, then by the worst finding, then by the
// longest stall. Late posts do not count, as every pass has the same schedule.
type severity [3]traffic.Time

func severityOf(t *indexed, m *measures, found []finding.Finding) severity {
	s := severity{2: m.Stalls.Max}
	if t.Stop != traffic.Never || len(found) > 0 && found[0].Cause.Failure() {
		s[0] = 1
	}
	if i := slices.IndexFunc(found, func(f finding.Finding) bool { return f.Cause.Stall() }); i >= 0 {
		s[1] = found[i].Time
	}
	return s
}

func isLate(f finding.Finding) bool { return f.Cause.Late() }

func (a *analyzer) finish(s *traffic.Step) {
	a.Complete = a.Complete && !a.has(finding.Incomplete) && !a.has(finding.Hang)
	rankFindings(a.Findings, a.Ranks)
	spans := make([]traffic.Time, len(a.Passes))
	for i, p := range a.Passes {
		spans[i] = p.Span
	}
	a.Span = percentiles(spans).P50
	if a.Transit = a.Passes[0].Transit; len(a.Passes) > 1 {
		a.Transit = percentiles(a.transits)
	}
	a.Outliers = a.floors.outliers(s, a.Threshold)
	a.boundLoss(s.Timestep)
	if a.replay != nil {
		a.Replay = a.replay.finish()
	}
}
