package analysis

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// AllSteps is the Step of a report that adds up many.
const AllSteps = -1

// A total adds up steps.
type total struct {
	*Report
	index    findingIndex
	transits histogram
}

func newTotal(first *Report) *total {
	r := newReport(&traffic.Step{Number: AllSteps, Unit: first.Unit}, Options{})
	r.Threshold, r.Evidence, r.Schedule = first.Threshold, first.Evidence, true
	return &total{Report: r, index: findingIndex{}}
}

func (t *total) add(r *Report) {
	t.Ranks, t.Complete, t.Schedule, t.silent = max(t.Ranks, r.Ranks), t.Complete && r.Complete, t.Schedule && r.Schedule, t.silent || r.silent
	t.Messages, t.Bytes, t.Unmatched, t.Incomplete = t.Messages+r.Messages, t.Bytes+r.Bytes, t.Unmatched+r.Unmatched, t.Incomplete+r.Incomplete
	t.Span, t.Waited, t.Lost, t.Outside = t.Span+r.Span, t.Waited+r.Waited, t.Lost+r.Lost, t.Outside+r.Outside
	t.Budget = Budget{Compute: t.Budget.Compute + r.Budget.Compute, Waiting: t.Budget.Waiting + r.Budget.Waiting, MPI: t.Budget.MPI + r.Budget.MPI}
	t.Stalls = Stalls{Count: t.Stalls.Count + r.Stalls.Count, Max: max(t.Stalls.Max, r.Stalls.Max), Time: t.Stalls.Time + r.Stalls.Time}
	t.Transit.Max = max(t.Transit.Max, r.Transit.Max)
	t.Waits.join(r.Waits)
	t.transits.add(r.transits)
	if t.ClockError != nil && (r.ClockError == nil || *r.ClockError > *t.ClockError) {
		t.ClockError = r.ClockError
	}
	if own := r.Timestep; own != nil {
		t.Timestep = cmp.Or(t.Timestep, &Timestep{})
		if t.Timestep.WallClock += own.WallClock; own.Dead != nil {
			t.Timestep.Dead = new(*cmp.Or(t.Timestep.Dead, new(Milliseconds)) + *own.Dead)
		}
	}
	if g := r.SendGap; g != nil && (t.SendGap == nil || g.Sends > t.SendGap.Sends) {
		t.SendGap = g
	}
	for _, s := range r.Worst {
		t.Worst = keepLongest(t.Worst, s)
	}
	for _, f := range r.Findings {
		sum := t.index.of(t.Report, f)
		if sum.Facts == nil {
			sum.Passes, sum.Facts = 1, &finding.Summed{Step: r.Step}
		}
		facts := sum.Facts.(*finding.Summed)
		if sum.Time, facts.Steps = sum.Time+f.Time, facts.Steps+1; f.Time > facts.Longest {
			facts.Step, facts.Longest = r.Step, f.Time
		}
	}
}

func (t *total) finish() *Report {
	rankFindings(t.Findings, t.Ranks)
	t.Transit = t.transits.percentiles(t.Transit.Max)
	t.Passes = []PassSummary{{t.Span, t.Transit, t.Stalls}}
	return t.Report
}

// A step is slow for its traffic if it took slowFactor times as long as the median
// of its peers, and slowThresholds longer. SWIFT's ordinary steps of like traffic
// differ by up to a factor of 2, and its smallest by a few time slices. Its peers
// are the steps nearest in their number of messages: up to peersEachSide with
// fewer, as many with more, and at least leastPeers. Time is not in proportion to traffic
// for far, so none may have less than 1/mostScaled of it.
const slowFactor, slowThresholds, peersEachSide, leastPeers, mostScaled = 3, 20, 4, 2, 4

// markSlowSteps sets Usual.
func markSlowSteps(steps []*Report) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(r *Report) bool { return !r.Complete || r.Schedule || r.Messages == 0 })
	slices.SortStableFunc(steps, func(a, b *Report) int { return cmp.Compare(a.Messages, b.Messages) })
	for i, r := range steps {
		var times []traffic.Time
		for _, peer := range steps[max(0, i-peersEachSide):min(len(steps), i+peersEachSide+1)] {
			// A peer with less traffic is scaled up, and one with more is not scaled down.
			scale := max(1, float64(r.Messages)/float64(peer.Messages), float64(r.Bytes)/float64(max(1, peer.Bytes)))
			if peer != r && scale <= mostScaled {
				times = append(times, traffic.Time(scale*float64(peer.Length)))
			}
		}
		usual := percentiles(times).P50
		if len(times) >= leastPeers && r.Length > max(slowFactor*usual, usual+slowThresholds*r.Threshold) {
			r.Usual = max(1, usual)
		}
	}
}
