package analysis

import (
	"slices"
	"sort"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/traffic"
)

// worstKept is the length of Report.Worst.
const worstKept = 10

// measures are the figures of one pass.
type measures struct {
	PassSummary
	bytes    int64
	open     int64        // requests with no completion
	end      traffic.Time // of the records
	schedule bool
	waits    Waits
	transits []traffic.Time
	worst    []Stalled
	inbound  []inbound // by receiver
}

// inbound holds the stalls of the messages to one rank.
type inbound struct {
	count   int64
	longest traffic.Time
	when    interval.Set
	worst   []Stalled
}

func (t *indexed) measure() *measures {
	m := &measures{inbound: make([]inbound, t.step.Ranks)}
	t.count(m)
	if m.schedule {
		return m
	}
	t.split(m)
	m.Transit = percentiles(m.transits)
	parallel.For(t.step.Ranks, 1, func(rank int) { m.inbound[rank] = t.stallsTo(rank) })
	var stalled interval.Builder
	for _, in := range m.inbound {
		m.Stalls.Count += in.count
		m.Stalls.Max = max(m.Stalls.Max, in.longest)
		stalled.AddSet(in.when)
		for _, s := range in.worst {
			m.worst = keepLongest(m.worst, s)
		}
	}
	m.Stalls.Time = stalled.Set().Length()
	return m
}

// count finds the span and the requests left open.
func (t *indexed) count(m *measures) {
	start, end, completed := traffic.Never, -traffic.Never, false
	see := func(e traffic.End, exists bool) {
		if e.Posted != traffic.Never {
			start, end = min(start, e.Posted), max(end, e.Posted)
		}
		if e.Done != traffic.Never {
			end, completed = max(end, e.Done), true
		} else if exists {
			m.open++
		}
	}
	for i := range t.Messages {
		message := &t.Messages[i]
		m.bytes += message.Size
		see(message.Send, true)
		see(message.Recv, true)
	}
	for _, message := range t.Lone {
		see(message.Send, message.Send.Posted != traffic.Never)
		see(message.Recv, message.Recv.Posted != traffic.Never)
	}
	if start == traffic.Never {
		return
	}
	m.Span, m.end = end-start, end
	if t.Stop != traffic.Never {
		m.end = max(end, t.Stop)
	}
	m.schedule = !completed && !t.evidence.CallTimes && !t.step.Dump && len(t.step.Cut) == 0
}

// split collects the transits, and shares out the waiting.
func (t *indexed) split(m *measures) {
	var sender, receiver, both float64
	m.transits = make([]traffic.Time, 0, len(t.Messages))
	for i := range t.Messages {
		if message := &t.Messages[i]; message.Delivered() {
			m.transits = append(m.transits, message.Transit())
			sender, receiver, both = sender+float64(message.LateSender()), receiver+float64(message.LateReceiver()), both+float64(message.Transit())
		}
	}
	if sum := sender + receiver + both; sum > 0 {
		m.waits = Waits{sender / sum, receiver / sum, both / sum, sum}
	}
}

// Stall returns a message's stall and when it ended, or 0 and Never if it has none.
// For a message that a failed pass left on its way, the stall is a lower bound.
func Stall(s *traffic.Step, p *traffic.Pass, m *traffic.Message) (stall, end traffic.Time) {
	switch {
	case m.Delivered():
		return s.Stall(m), m.Recv.Done
	case m.Ready() != traffic.Never && p.Stop != traffic.Never:
		return max(0, p.Stop-m.Ready()-s.Idle(m)), p.Stop
	}
	return 0, traffic.Never
}

func (t *indexed) stallsTo(rank int) (in inbound) {
	var when interval.Builder
	for _, i := range t.receives[rank] {
		m := t.message(i)
		stall, end := Stall(t.step, t.Pass, m)
		in.longest = max(in.longest, stall)
		if stall <= t.threshold {
			continue
		}
		in.count++
		when.Add(end-stall, end)
		if len(in.worst) < worstKept || stall > in.worst[worstKept-1].Stall {
			in.worst = keepLongest(in.worst,
				Stalled{Envelope: t.envelope(i), Ready: m.Ready(), Stall: stall, Unfinished: !m.Delivered()})
		}
	}
	in.when = when.Set()
	return in
}

// keepLongest adds s to a list of the longest stalls, longest first.
func keepLongest(list []Stalled, s Stalled) []Stalled {
	at := sort.Search(len(list), func(i int) bool { return list[i].Stall < s.Stall })
	list = slices.Insert(list, at, s)
	return list[:min(len(list), worstKept)]
}

// unexplained reports a log's stalls. A log stamps a completion when a worker
// notices it, so it cannot say why one came late.
func (t *indexed) unexplained(m *measures) (findings []finding.Finding) {
	for rank, in := range m.inbound {
		if in.count > 0 {
			findings = append(findings, finding.Finding{Cause: finding.Unexplained, Rank: rank, Time: in.when.Length(), When: in.when,
				Facts: finding.SlowTransits{Count: in.count, Longest: in.longest, Message: in.worst[0].Envelope}})
		}
	}
	return findings
}
