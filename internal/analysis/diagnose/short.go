package diagnose

import (
	"sort"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// ordinaryCall is what any call may take beyond its message's work, with cold caches or an interrupt.
	ordinaryCall = 10_000
	// Noise lengthens a few calls in a hundred. So slow ones are MPI's own only if
	// they are at least fewestSlow, and one in slowOneIn of their kind.
	fewestSlow, slowOneIn = 8, 8
)

// slowKinds finds the kinds of call that are slow as a rule, however short each is, and their timeline.
func (d *diagnosis) slowKinds(rank int32) (found []finding.SlowCalls, timeline interval.Set) {
	r := &d.ranks[rank]
	var sums [finding.CallKinds]finding.SlowCalls
	var slow [finding.CallKinds]interval.Builder
	see := func(kind finding.CallKind, m *traffic.Message, from, to traffic.Time) {
		if sums[kind].All++; to != traffic.Never && to-from > ordinaryCall &&
			to-from-r.starved.Overlap(from, to) > ordinaryCall+workFactor*d.step.Idle(m) {
			sums[kind].Slow++
			slow[kind].Add(from, to)
		}
	}
	for _, i := range r.ends {
		m, calls := &d.Messages[i], &d.Details[i]
		if m.Src == rank {
			see(finding.SendCalls, m, m.Send.Posted, calls.Send.Returned)
			see(finding.TestCalls, m, calls.Send.Tested, m.Send.Done)
		}
		if m.Dst == rank {
			see(finding.RecvCalls, m, m.Recv.Posted, calls.Recv.Returned)
			see(finding.TestCalls, m, calls.Recv.Tested, m.Recv.Done)
		}
	}
	var all interval.Builder
	for kind := range finding.CallKinds {
		sum := sums[kind]
		if sum.Slow < fewestSlow || slowOneIn*sum.Slow < sum.All {
			continue
		}
		factor := traffic.Time(1)
		if kind == finding.TestCalls { // Tests move other messages as a rule, and those that failed were slow too.
			factor = workFactor
			for _, e := range r.events {
				if e.Kind == traffic.TestCall {
					slow[kind].Add(e.Start, e.End)
				}
			}
		}
		_, when := slow[kind].Set().Split(r.starved)
		if sum.Kind, sum.Time = kind, when.Length(); sum.Time >= d.threshold && sum.Time > 2*d.workDuring(rank, when, factor) {
			found = append(found, sum)
			all.AddSet(when)
		}
	}
	_, timeline = all.Set().Split(r.connecting)
	return found, timeline
}

// workDuring is how much of some time a rank may have spent on the requests that were
// under way in it, if each takes factor times as long as on an idle path. Each counts once.
func (d *diagnosis) workDuring(rank int32, when interval.Set, factor traffic.Time) (work traffic.Time) {
	d.findCosts()
	for _, i := range d.ranks[rank].ends {
		m := &d.Messages[i]
		done := m.Recv.Done
		if m.Dst != rank {
			done = m.Send.Done
		}
		work += overlapUpTo(when, m.Send.Posted, done, factor*d.costs[i])
	}
	return work
}

// overlapUpTo is Set.Overlap, but stops at most, since a request may outlast thousands of calls.
func overlapUpTo(s interval.Set, start, end, most traffic.Time) (total traffic.Time) {
	for i := sort.Search(len(s), func(i int) bool { return s[i].End > start }); i < len(s) && s[i].Start < end && total < most; i++ {
		total += min(s[i].End, end) - max(s[i].Start, start)
	}
	return min(max(0, total), most)
}
