package diagnose

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// A series sums costs up to any time.
type series []point

type point struct{ at, cost traffic.Time }

func (s series) accumulate() {
	slices.SortFunc(s, func(a, b point) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(s); i++ {
		s[i].cost += s[i-1].cost
	}
}

// upTo returns the number and the cost of the points at or before t.
func (s series) upTo(t traffic.Time) (count int, cost traffic.Time) {
	if count = sort.Search(len(s), func(i int) bool { return s[i].at > t }); count > 0 {
		cost = s[count-1].cost
	}
	return count, cost
}

// A load says what a rank had under way at any time. A request costs its idle
// time and its search of the match queue.
type load struct {
	posted, ready, done series
	// unseen is when a request was last known to be unfinished.
	unseen series
	// steps are the rank's posts and completions, in order.
	steps []step
}

// A step is something that a rank did at a time, and could have done since another.
type step struct{ at, since traffic.Time }

func (d *diagnosis) loadOf(rank int32) *load {
	r := &d.ranks[rank]
	if r.load != nil {
		return r.load
	}
	began := map[traffic.Time]traffic.Time{} // A long test that failed may still have done the work.
	for _, e := range r.events {
		if e.Kind == traffic.TestCall {
			began[e.End] = e.Start
		}
	}
	l, n := &load{}, len(r.ends)
	l.posted, l.ready, l.done, l.unseen = make(series, 0, n), make(series, 0, n), make(series, 0, n), make(series, 0, n)
	l.steps = make([]step, 0, 2*n)
	add := func(i int32, e traffic.End, calls *traffic.Calls) {
		m := &d.Messages[i]
		ready, cost := min(m.Ready(), e.Done), d.step.Idle(m)+d.searchTime(i)
		unseen := ready
		if start, long := began[calls.Missed]; long {
			unseen = max(ready, start)
		} else if calls.Missed != traffic.Never {
			unseen = max(ready, calls.Missed)
		}
		l.posted, l.ready = append(l.posted, point{at: e.Posted}), append(l.ready, point{ready, cost})
		l.done, l.unseen = append(l.done, point{e.Done, cost}), append(l.unseen, point{unseen, cost})
		l.steps = append(l.steps, step{calls.Returned, calls.Due}, step{e.Done, ready})
	}
	for _, i := range r.ends {
		if m := &d.Messages[i]; m.Delivered() && m.Send.Done != traffic.Never {
			if m.Src == rank {
				add(i, m.Send, &d.Details[i].Send)
			}
			if m.Dst == rank {
				add(i, m.Recv, &d.Details[i].Recv)
			}
		}
	}
	var sorting sync.WaitGroup
	for _, s := range []series{l.posted, l.ready, l.done, l.unseen} {
		sorting.Go(s.accumulate)
	}
	slices.SortFunc(l.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	sorting.Wait()
	r.load = l
	return l
}

// underWay is the number and cost of the requests that had both ends posted at t, and were not complete.
func (l *load) underWay(t traffic.Time) (count int, cost traffic.Time) {
	ready, readyCost := l.ready.upTo(t)
	done, doneCost := l.done.upTo(t)
	return ready - done, readyCost - doneCost
}

// peak is about the most requests that were under way at once in some time.
func (l *load) peak(when interval.Set) (most int) {
	const samples = 64
	for _, span := range when {
		for i := range traffic.Time(samples) {
			count, _ := l.underWay(span.Start + span.Length()/samples*i)
			most = max(most, count)
		}
	}
	return most
}

// waiting is the number of requests whose partner had not been posted at t.
func (l *load) waiting(t traffic.Time) int {
	posted, _ := l.posted.upTo(t)
	ready, _ := l.ready.upTo(t)
	return posted - ready
}

// workIn is how long a call may have been at honest work: on the requests under
// way when it began that no later test found unfinished, and on those that
// became ready while it was at that.
func (l *load) workIn(call *traffic.Event) (work traffic.Time) {
	_, done := l.done.upTo(call.Start)
	const rounds = 8 // The work that fits grows with the time allowed, and settles in a few.
	for range rounds {
		_, begun := l.unseen.upTo(min(call.Start+work, call.End))
		work = workFactor * (begun - done)
	}
	return work
}

// draining is the timeline of backlog: the rank went from one post or completion
// to the next without a pause, with more than one request under way.
func (d *diagnosis) draining(rank int32) interval.Set {
	r := &d.ranks[rank]
	if r.drain != nil {
		return *r.drain
	}
	l := d.loadOf(rank)
	var busy interval.Builder
	var previous traffic.Time
	for _, s := range l.steps {
		from := max(previous, s.since)
		if previous = s.at; s.at-from <= d.threshold/2 && from > s.since {
			busy.Add(from, s.at) // It had been waiting for its turn.
		} else if count, cost := l.underWay(s.at - 1); count > 1 && s.at-from <= d.threshold/2+workFactor*cost {
			busy.Add(from, s.at)
		}
	}
	r.drain = new(atLeast(busy.Set(), d.threshold/2))
	return *r.drain
}

// untested is the timeline of a link's receives that nobody tested for longer
// than the threshold. With buried set, it covers only those that lay among many
// more requests that could not yet complete: their poller was busy testing those.
func (d *diagnosis) untested(l *link, buried bool) interval.Set {
	// Fewer than many are swept well within a threshold. Under the ratio, it is those under way that take the time.
	const many, ratio = 256, 4
	var timeline interval.Builder
	for _, i := range l.stalled {
		calls := &d.Details[i].Recv
		from := d.Messages[i].Ready()
		if calls.Missed != traffic.Never {
			from = max(from, calls.Missed)
		}
		// A message that was long overdue at its last test has another cause first.
		if calls.Tested-from <= d.threshold || buried && 2*(calls.Tested-from) < d.Messages[i].Transit() {
			continue
		}
		if buried {
			own := d.loadOf(l.dst)
			if count, _ := own.underWay(calls.Tested); own.waiting(calls.Tested) < max(many, ratio*count) {
				continue
			}
		}
		timeline.Add(from, calls.Tested)
	}
	return timeline.Set()
}
