// Package predict says what a replay tells of the program's time under the replay's set-up.
package predict

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Range holds a prediction, in nanoseconds.
type Range struct {
	Low  traffic.Time `json:"low"`
	High traffic.Time `json:"high"`
}

// Bounds gives the range around the span of a pass that was replayed in causal
// pace. A log does not tell whether a rank computed or waited before it saw a
// request complete. Low takes all such time for MPI's, and puts the replay's
// transit in its place. High takes it for computing that overlaps no transit.
//
// logged is in nanoseconds, and has the same messages. Bounds returns nil if
// either pass left one undelivered.
func Bounds(logged, replayed *traffic.Pass, speed float64) *Range {
	if len(logged.Messages) != len(replayed.Details) || len(logged.Messages) == 0 {
		return nil
	}
	first, last := traffic.Never, traffic.Time(0)
	for i := range replayed.Messages {
		m := &replayed.Messages[i]
		if !m.Delivered() || m.Send.Done == traffic.Never || !logged.Messages[i].Delivered() {
			return nil
		}
		first, last = min(first, m.Send.Posted, m.Recv.Posted), max(last, m.Send.Done, m.Recv.Done)
	}
	w := walk{logged, replayed, speed, timeline(logged.Messages)}
	return &Range{Low: min(w.span(false), last-first), High: max(w.span(true), last-first)}
}

type eventKind uint8

// Of two events at one time, the completion comes first.
const (
	received eventKind = iota
	sent
	postedSend
	postedRecv
)

type event struct {
	at            traffic.Time
	rank, message int32
	kind          eventKind
}

func timeline(messages []traffic.Message) []event {
	events := make([]event, 0, 4*len(messages))
	for i := range messages {
		m, n := &messages[i], int32(i)
		events = append(events, event{m.Send.Posted, m.Src, n, postedSend}, event{m.Recv.Posted, m.Dst, n, postedRecv},
			event{inject.Noticed(m), m.Dst, n, received})
		if m.Send.Done != traffic.Never {
			events = append(events, event{max(m.Send.Done, m.Send.Posted+1), m.Src, n, sent})
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.kind, b.kind)) })
	return events
}

type walk struct {
	logged, replayed *traffic.Pass
	speed            float64
	events           []event
}

// span is the length of the critical path, with the log's gaps and the replay's costs.
func (w walk) span(computed bool) (end traffic.Time) {
	type rank struct{ logged, now traffic.Time }
	ranks, ready := map[int32]*rank{}, make([]traffic.Time, len(w.logged.Messages))
	for _, e := range w.events {
		r := ranks[e.rank]
		if r == nil {
			r = &rank{logged: w.events[0].at}
			ranks[e.rank] = r
		}
		since := func(t traffic.Time) traffic.Time { return traffic.Time(float64(e.at-t) / w.speed) }
		m, calls := &w.replayed.Messages[e.message], &w.replayed.Details[e.message]
		switch arrival := ready[e.message] + m.Transit(); {
		case e.kind == postedSend || e.kind == postedRecv:
			call := calls.Send.Returned - m.Send.Posted
			if e.kind == postedRecv {
				call = calls.Recv.Returned - m.Recv.Posted
			}
			r.now += since(r.logged)
			ready[e.message] = max(ready[e.message], r.now)
			r.now += max(0, call-inject.OrdinaryCall)
		case e.kind == received && computed:
			unexplained := since(max(r.logged, w.logged.Messages[e.message].Ready()))
			r.now = max(r.now+since(r.logged), arrival+unexplained)
		case e.kind == received:
			r.now = max(r.now, arrival)
		case computed:
			r.now += since(r.logged)
		}
		r.logged, end = e.at, max(end, r.now)
	}
	return end
}
