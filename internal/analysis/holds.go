package analysis

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// Lateness returns how long the receive waited for the send to be posted, and the
// send for the receive. Both are Never unless both ends were posted.
func Lateness(m *traffic.Message) (sender, receiver traffic.Time) {
	if m.Ready() == traffic.Never {
		return traffic.Never, traffic.Never
	}
	return waitForSend(m).Length(), waitForReceive(m).Length()
}

// waitForSend is the time that the receive spent waiting for the send to be posted.
func waitForSend(m *traffic.Message) interval.Span {
	if m.Send.Posted == traffic.Never || m.Send.Posted <= m.Recv.Posted {
		return interval.Span{}
	}
	return interval.Span{Start: m.Recv.Posted, End: m.Send.Posted}
}

// waitForReceive is the time that the send spent waiting for the receive to be posted.
func waitForReceive(m *traffic.Message) interval.Span {
	if m.Recv.Posted == traffic.Never || m.Recv.Posted <= m.Send.Posted || isBuffered(m) {
		return interval.Span{}
	}
	return interval.Span{Start: m.Send.Posted, End: m.Recv.Posted}
}

// isBuffered reports whether the send completed well before its receive was posted,
// and so waited for nobody. One that completed just before may be clock error.
func isBuffered(m *traffic.Message) bool {
	gap := m.Recv.Posted - m.Send.Posted
	return gap > 0 && m.Send.Done < m.Recv.Posted-gap/10
}

// A hold is a request that stayed open for longer than the threshold. A log has
// no task graph, so a post is taken to depend on the hold that ended last before
// it on the same rank. Shorter requests are the ordinary cost of communicating,
// and excuse nothing.
type hold struct {
	end     traffic.Time
	message int32
	send    bool
}

func (t *indexed) start(h hold) traffic.Time {
	if h.send {
		return t.message(h.message).Send.Posted
	}
	return t.message(h.message).Recv.Posted
}

// holds are one rank's, in the order that they ended.
type holds []hold

func (t *indexed) holdsOf(rank int, spare *holds) holds {
	list := make(holds, 0, len(t.receives[rank])+len(t.sends[rank]))
	add := func(start traffic.Time, h hold) {
		if h.end != traffic.Never && start != traffic.Never && h.end-start > t.threshold {
			list = append(list, h)
		}
	}
	for _, i := range t.receives[rank] {
		m := t.message(i)
		add(m.Recv.Posted, hold{m.Recv.Done, i, false})
	}
	for _, i := range t.sends[rank] {
		m := t.message(i)
		if t.lone(i) || !isBuffered(m) {
			// Once the message has arrived, only the sender's own polling is left.
			add(m.Send.Posted, hold{min(m.Send.Done, m.Recv.Done), i, true})
		}
	}
	list.sort(spare)
	return list
}

// sort orders by end, a byte at a time. With a hold for most requests of a large
// step, a sort by comparison would be the largest cost of the analysis.
func (h holds) sort(spare *holds) {
	first, last := traffic.Never, -traffic.Never
	for _, x := range h {
		first, last = min(first, x.end), max(last, x.end)
	}
	*spare = slices.Grow((*spare)[:0], len(h))
	from, to := h, (*spare)[:len(h)]
	for shift := 0; len(h) > 1 && shift < bits.Len64(uint64(last-first)); shift += 8 {
		var next [256]int
		for _, x := range from {
			next[byte((x.end-first)>>shift)]++
		}
		at := 0
		for digit, n := range next {
			next[digit], at = at, at+n
		}
		for _, x := range from {
			slot := &next[byte((x.end-first)>>shift)]
			to[*slot] = x
			*slot++
		}
		from, to = to, from
	}
	copy(h, from)
}

// before returns the index of the last hold that ended by the given time, or -1.
// It is quickest if that lies near the given index.
func (h holds) before(at traffic.Time, near int) int {
	low := max(0, min(near, len(h)))
	high := low
	for step := 1; low > 0 && h[low-1].end > at; step *= 2 {
		low = max(0, low-step)
	}
	for step := 1; high < len(h) && h[high].end <= at; step *= 2 {
		high = min(len(h), high+step)
	}
	return low + sort.Search(high-low, func(i int) bool { return h[low+i].end > at }) - 1
}
