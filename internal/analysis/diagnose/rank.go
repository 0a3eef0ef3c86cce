package diagnose

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// A rank holds the timelines of one rank. The later ones are made on first use.
type rank struct {
	events []*traffic.Event
	ends   []int32 // the messages that it sends or receives

	slow, connecting, starved    interval.Set
	sendsUnpolled, recvsUnpolled interval.Set
	computing                    interval.Set
	// behind covers its late posts, and its sends that outlasted their receives.
	behind      interval.Set
	slowCalls   []*traffic.Event
	slowKinds   []finding.SlowCalls
	stalledCost traffic.Time // the idle time of all its stalled messages

	load   *load
	search *search
	drain  *interval.Set
}

// survey sorts the pass's messages and events by rank, and draws the timelines that the events give.
func (d *diagnosis) survey(links []*link) {
	d.ranks = make([]rank, d.step.Ranks)
	for i := range d.Events {
		r := &d.ranks[d.Events[i].Rank]
		r.events = append(r.events, &d.Events[i])
	}
	ends := make([]int, len(d.ranks))
	for i := range d.Messages {
		ends[d.Messages[i].Src]++
		ends[d.Messages[i].Dst]++
	}
	for i, n := range ends {
		d.ranks[i].ends = make([]int32, 0, n)
	}
	behind := make([]interval.Builder, len(d.ranks))
	late := func(rank int32, from, to traffic.Time) {
		if from != traffic.Never && to != traffic.Never && to-from > d.threshold {
			behind[rank].Add(from, to)
		}
	}
	for i := range d.Messages {
		m, calls := &d.Messages[i], &d.Details[i]
		if d.ranks[m.Src].ends = append(d.ranks[m.Src].ends, int32(i)); m.Dst != m.Src {
			d.ranks[m.Dst].ends = append(d.ranks[m.Dst].ends, int32(i))
		}
		late(m.Src, calls.Send.Due, m.Send.Posted)
		late(m.Dst, calls.Recv.Due, m.Recv.Posted)
		late(m.Src, m.Recv.Done, m.Send.Done)
	}
	for _, l := range links {
		for _, i := range l.stalled {
			cost := d.step.Idle(&d.Messages[i])
			d.ranks[l.src].stalledCost += cost
			d.ranks[l.dst].stalledCost += cost
		}
	}
	connecting := d.connectingCalls()
	for i := range d.ranks {
		d.ranks[i].behind = behind[i].Set()
		d.readEvents(int32(i), connecting)
	}
}

func (d *diagnosis) readEvents(i int32, connectingCalls map[*traffic.Event]bool) {
	r := &d.ranks[i]
	var slow, connecting, starved, busy, sends, recvs, computing interval.Builder
	inside := starvedInside(r.events)
	for _, e := range r.events {
		length, queued := e.End-e.Start, e.Queued
		if e.Kind != traffic.Gap && !whollyQueued(e) {
			queued = max(queued, inside.Overlap(e.Start, e.End))
		}
		switch e.Kind {
		case traffic.Compute:
			computing.Add(e.Start, e.End)
		case traffic.SendsUnpolled:
			sends.Add(e.Start, e.End)
		case traffic.RecvsUnpolled:
			recvs.Add(e.Start, e.End)
		case traffic.PostCall, traffic.TestCall, traffic.Gap:
			busy.Add(e.Start, e.End)
			// An event that was mostly one thing is that thing throughout.
			cut := e.Start + queued
			isSlow := e.Kind != traffic.Gap && d.isSlow(i, e, length-queued)
			if isSlow && !exceeds(queued, mostlyStarved, length) {
				cut = e.Start
			} else if !isSlow && exceeds(queued, half, length) {
				cut = e.End
			}
			if starved.Add(e.Start, cut); isSlow && connectingCalls[e] {
				connecting.Add(cut, e.End)
			} else if isSlow {
				slow.Add(cut, e.End)
				r.slowCalls = append(r.slowCalls, e)
			}
		}
	}
	r.connecting, r.starved, r.computing = connecting.Set(), starved.Set(), computing.Set()
	kinds, short := d.slowKinds(i)
	slow.AddSet(short)
	r.slow, r.slowKinds = slow.Set(), kinds
	// A side that went untested during a long call or gap has that for its cause.
	other := busy.Set()
	_, r.sendsUnpolled = sends.Set().Split(other)
	_, r.recvsUnpolled = recvs.Set().Split(other)
	r.sendsUnpolled, r.recvsUnpolled = atLeast(r.sendsUnpolled, d.threshold/2), atLeast(r.recvsUnpolled, d.threshold/2)
}

// The shares of an event that a thread may have spent without a core.
const (
	half = 0.5
	// A slow call that shared its core with one other thread had it for about half of the time, and is still slow throughout.
	mostlyStarved = 0.6
	// From here on, the little that ran cannot be what another thread waited for.
	whollyStarved = 0.75
)

func exceeds(part traffic.Time, share float64, whole traffic.Time) bool {
	return float64(part) >= share*float64(whole)
}

func whollyQueued(e *traffic.Event) bool { return exceeds(e.Queued, whollyStarved, e.End-e.Start) }

// starvedInside covers the calls in which a thread lost its core. It may have
// held one of MPI's locks, so another thread's call then waits through no fault of MPI's.
func starvedInside(events []*traffic.Event) interval.Set {
	var calls interval.Builder
	for _, e := range events {
		if (e.Kind == traffic.PostCall || e.Kind == traffic.TestCall) && whollyQueued(e) {
			calls.Add(e.Start, e.End)
		}
	}
	return calls.Set()
}

// workFactor is how much longer than on an idle path, with its warm caches, work may honestly take.
const workFactor = 4

// isSlow reports whether a call ran long, and longer than the messages that it may have been moving explain.
func (d *diagnosis) isSlow(rank int32, e *traffic.Event, own traffic.Time) bool {
	return own >= d.threshold && own-d.loadOf(rank).workIn(e) >= d.threshold
}
