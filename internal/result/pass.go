package result

import (
	"cmp"
	"slices"
	"weak"

	"github.com/mpistalls/mpistalls/internal/clock"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

var eventKinds = map[tracefile.EventKind]traffic.EventKind{
	tracefile.PostCall: traffic.PostCall, tracefile.TestCall: traffic.TestCall, tracefile.Gap: traffic.Gap,
	tracefile.SendsUnpolled: traffic.SendsUnpolled, tracefile.RecvsUnpolled: traffic.RecvsUnpolled,
	tracefile.Compute: traffic.Compute, tracefile.MoveToSend: traffic.MoveToSend, tracefile.MoveToRecv: traffic.MoveToRecv,
	tracefile.Resize: traffic.Resize,
}

// timer returns the function that puts a process's times on the clock of a stored pass.
func (r *replay) timer(stored, process int) func(int64) traffic.Time {
	start := r.Clocks[0].At
	for p, f := range r.traces {
		if f != nil && stored < len(f.Summaries) {
			start = r.Clocks.Common(p, f.Summaries[stored].Start)
			break
		}
	}
	// Within a host the offset never changes, which spares millions of searches.
	ahead := r.Clocks[0].Offsets[process].Ahead
	drifts := slices.ContainsFunc(r.Clocks, func(s clock.Sync) bool { return s.Offsets[process].Ahead != ahead })
	return func(t int64) traffic.Time {
		switch {
		case t == 0:
			return traffic.Never
		case drifts:
			t = r.Clocks.Common(process, t)
		default:
			t -= ahead
		}
		return traffic.Time(min(max(t-start, -clock.Latest), clock.Latest))
	}
}

func (r *replay) pass(i int) (*traffic.Pass, error) {
	if kept, ok := r.loaded.Load(i); ok {
		if p := kept.(weak.Pointer[traffic.Pass]).Value(); p != nil {
			return p, nil
		}
	}
	messages, err := r.describe(func(e *tracefile.Entry, m *traffic.Message, _, _ *traffic.End) {
		m.Sync = m.Sync || e.Op == transport.Issend
	})
	if err != nil {
		return nil, err
	}
	stored := r.passes[i]
	none := traffic.Calls{Due: traffic.Never, Returned: traffic.Never, Missed: traffic.Never, Tested: traffic.Never}
	p := &traffic.Pass{
		Messages: messages,
		Details:  slices.Repeat([]traffic.Detail{{Send: none, Recv: none}}, len(messages)),
		Cold:     stored == 0, Last: i == r.timed-1, Stop: traffic.Never, Counters: map[string]int64{},
	}
	finished := true
	for process, f := range r.traces {
		if f == nil || stored >= len(f.Summaries) {
			finished = false
			continue
		}
		own, at := &f.Summaries[stored], r.timer(stored, process)
		events, err := f.Pass(stored, func(first int, records []transport.Record) { addRecords(p, records, r.ends[process][first:], at) })
		if err != nil {
			return nil, err
		}
		r.addEvents(p, events, process, at)
		addCounters(p.Counters, own.Counters)
		p.Warmup, finished = own.Warmup != 0, finished && own.Finished != 0
	}
	if !finished {
		p.Stop = r.stop(stored)
	}
	slices.SortStableFunc(p.Events, func(a, b traffic.Event) int { return cmp.Compare(a.Start, b.Start) })
	r.loaded.Store(i, weak.Make(p))
	return p, nil
}

// stop is when the last process that took part in an unfinished pass left it.
func (r *replay) stop(stored int) (stop traffic.Time) {
	for process, f := range r.traces {
		if f != nil && stored < len(f.Summaries) && !slices.Contains(r.silent, process) {
			at := r.timer(stored, process)
			for _, t := range f.Threads {
				if t.Seen != 0 {
					stop = max(stop, at(t.Seen))
				}
			}
			if f.Stuck > 0 && f.Seen != 0 {
				stop = max(stop, at(f.Seen))
			}
		}
	}
	return stop
}

func addRecords(p *traffic.Pass, records []transport.Record, ends []end, at func(int64) traffic.Time) {
	for id := range records {
		record, where := &records[id], ends[id]
		e, calls := &p.Messages[where.message()].Recv, &p.Details[where.message()].Recv
		if where.send() {
			e, calls = &p.Messages[where.message()].Send, &p.Details[where.message()].Send
		}
		*e = traffic.End{Posted: at(record.Enter), Done: at(record.Done)}
		*calls = traffic.Calls{Due: at(record.Due), Returned: at(record.Posted),
			Missed: at(record.Missed), Tested: at(record.Tested), Tests: record.Tests}
	}
}

func (r *replay) addEvents(p *traffic.Pass, events []tracefile.Event, process int, at func(int64) traffic.Time) {
	ranks := r.Setup.Processes[process].Ranks
	events = longest(events, len(ranks))
	p.Events = slices.Grow(p.Events, len(events)*len(ranks))
	for _, e := range events {
		kind, known := eventKinds[e.Kind]
		if !known || e.Start <= 0 || e.End < e.Start { // The process died while writing it.
			continue
		}
		length := e.End - e.Start
		queued := min(max(0, e.Queued), length)
		event := traffic.Event{Kind: kind, Thread: e.Thread, Start: at(e.Start), End: at(e.End), Message: -1, Value: e.Value,
			Queued: traffic.Time(queued), Blocked: traffic.Time(min(max(0, e.Blocked), length-queued))}
		if ends := r.ends[process]; e.Request >= 0 && int(e.Request) < len(ends) {
			event.Message = ends[e.Request].message()
		}
		for _, rank := range ranks {
			event.Rank = int32(rank)
			p.Events = append(p.Events, event)
		}
	}
}

// longest thins the events of a process with many folded ranks, each of which gets a copy of them.
func longest(events []tracefile.Event, ranks int) []tracefile.Event {
	const mostCopies = 1 << 19 // about 40 MB
	if ranks <= 1 || len(events)*ranks <= mostCopies {
		return events
	}
	slices.SortFunc(events, func(a, b tracefile.Event) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
	return events[:mostCopies/ranks]
}

func addCounters(into map[string]int64, own [16]int64) {
	for c, name := range tracefile.CounterNames {
		switch {
		case own[c] <= 0:
		case tracefile.Counter(c) >= tracefile.PeakSendQueue:
			into[name] = max(into[name], own[c])
		default:
			into[name] += own[c]
		}
	}
}
