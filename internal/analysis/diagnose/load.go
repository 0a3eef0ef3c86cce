package diagnose

import (
	"slices"
	"sort"
	"sync"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// A series sums costs up to any time.
type series []interval.Point

// upTo returns the number and the cost of the points at or before t.
func (s series) upTo(t traffic.Time) (count int, cost traffic.Time) {
	if count = sort.Search(len(s), func(i int) bool { return s[i].At > t }); count > 0 {
		cost = s[count-1].Value
	}
	return count, cost
}

// A request is one end of a message that finished.
type request struct {
	traffic.End
	*traffic.Calls
	ready, cost traffic.Time
}

// points returns, in order, what add makes of a rank's requests.
func (d *diagnosis) points(room []interval.Point, rank int32, add func([]interval.Point, request) []interval.Point) []interval.Point {
	points := slices.Grow(room[:0], len(d.ranks[rank].ends))
	for _, i := range d.ranks[rank].ends {
		if m := &d.Messages[i]; m.Delivered() && m.Send.Done != traffic.Never {
			if m.Src == rank {
				points = add(points, request{m.Send, &d.Details[i].Send, min(m.Ready(), m.Send.Done), d.costs[i]})
			}
			if m.Dst == rank {
				points = add(points, request{m.Recv, &d.Details[i].Recv, min(m.Ready(), m.Recv.Done), d.costs[i]})
			}
		}
	}
	interval.SortPoints(points)
	return points
}

func (d *diagnosis) series(room []interval.Point, rank int32, at func(request) traffic.Time) series {
	s := d.points(room, rank, func(s []interval.Point, q request) []interval.Point {
		return append(s, interval.Point{At: at(q), Value: q.cost})
	})
	for i := 1; i < len(s); i++ {
		s[i].Value += s[i-1].Value
	}
	return s
}

// spare returns room for a rank's points, which the next call takes back.
func (d *diagnosis) spare(rank int32) []interval.Point {
	d.room = slices.Grow(d.room, 2*len(d.ranks[rank].ends))
	return d.room
}

// A load says what a rank had under way at any time. Its series are large, so
// each is made when it is first needed.
type load struct {
	ready, done func() series
	posted      func() []traffic.Time
	// unseen is when a request was last known to be unfinished. It lies in the
	// spare room, so it is valid only while the rank's events are read.
	unseen func() series
}

func (d *diagnosis) loadOf(rank int32) *load {
	r := &d.ranks[rank]
	if r.load != nil {
		return r.load
	}
	d.findCosts()
	began := map[traffic.Time]traffic.Time{} // A long test that failed may still have done the work.
	for _, e := range r.events {
		if e.Kind == traffic.TestCall {
			began[e.End] = e.Start
		}
	}
	by := func(at func(request) traffic.Time) func() series {
		return sync.OnceValue(func() series { return d.series(nil, rank, at) })
	}
	r.load = &load{
		posted: sync.OnceValue(func() []traffic.Time {
			points := d.series(d.spare(rank), rank, func(q request) traffic.Time { return q.Posted })
			times := make([]traffic.Time, len(points))
			for i, p := range points {
				times[i] = p.At
			}
			return times
		}),
		ready: by(func(q request) traffic.Time { return q.ready }),
		done:  by(func(q request) traffic.Time { return q.Done }),
	}
	r.load.unseen = sync.OnceValue(func() series {
		return d.series(d.spare(rank), rank, func(q request) traffic.Time {
			if start, long := began[q.Missed]; long {
				return max(q.ready, start)
			} else if q.Missed != traffic.Never {
				return max(q.ready, q.Missed)
			}
			return q.ready
		})
	})
	return r.load
}

// underWay is the number and cost of the requests that had both ends posted at t, and were not complete.
func (l *load) underWay(t traffic.Time) (count int, cost traffic.Time) {
	ready, readyCost := l.ready().upTo(t)
	done, doneCost := l.done().upTo(t)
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
	posted, _ := slices.BinarySearch(l.posted(), t+1)
	ready, _ := l.ready().upTo(t)
	return posted - ready
}

// workIn is how long a call may have been at honest work: on the requests under
// way when it began that no later test found unfinished, and on those that
// became ready while it was at that.
func (l *load) workIn(call *traffic.Event) (work traffic.Time) {
	_, done := l.done().upTo(call.Start)
	const rounds = 8 // The work that fits grows with the time allowed, and settles in a few.
	for range rounds {
		_, begun := l.unseen().upTo(min(call.Start+work, call.End))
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
	// Each post and completion has its time, and that since which it could have happened.
	steps := d.points(d.spare(rank), rank, func(steps []interval.Point, q request) []interval.Point {
		return append(steps, interval.Point{At: q.Returned, Value: q.Due}, interval.Point{At: q.Done, Value: q.ready})
	})
	var busy interval.Builder
	var previous traffic.Time
	for _, s := range steps {
		from := max(previous, s.Value)
		if previous = s.At; s.At-from <= d.threshold/2 && from > s.Value {
			busy.Add(from, s.At) // It had been waiting for its turn.
		} else if count, cost := l.underWay(s.At - 1); count > 1 && s.At-from <= d.threshold/2+workFactor*cost {
			busy.Add(from, s.At)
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
	timeline.Grow(len(l.stalled))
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
