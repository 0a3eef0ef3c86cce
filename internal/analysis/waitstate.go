package analysis

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/mpistalls/mpistalls/traffic"
)

// A longWait is a request that stayed open for longer than the threshold. A log has
// no task graph, so a post is taken to depend on the long wait that ended last before
// it on the same rank. Shorter requests are the ordinary cost of communicating.
type longWait struct {
	end     traffic.Time
	message int32
	send    bool
}

func (t *indexed) start(h longWait) traffic.Time {
	if h.send {
		return t.message(h.message).Send.Posted
	}
	return t.message(h.message).Recv.Posted
}

// longWaits are one rank's, in the order that they ended.
type longWaits []longWait

func (t *indexed) longWaitsOf(rank int, spare *longWaits) longWaits {
	list := make(longWaits, 0, len(t.receives[rank])+len(t.sends[rank]))
	add := func(start traffic.Time, h longWait) {
		if h.end != traffic.Never && start != traffic.Never && h.end-start > t.threshold {
			list = append(list, h)
		}
	}
	for _, i := range t.receives[rank] {
		m := t.message(i)
		add(m.Recv.Posted, longWait{m.Recv.Done, i, false})
	}
	for _, i := range t.sends[rank] {
		m := t.message(i)
		if t.lone(i) || !m.Buffered() {
			// Once the message has arrived, only the sender's own polling is left.
			add(m.Send.Posted, longWait{min(m.Send.Done, m.Recv.Done), i, true})
		}
	}
	list.sort(spare)
	return list
}

// sort orders by end, a byte at a time. With a long wait for most requests of a large
// step, a sort by comparison would be the largest cost of the analysis.
func (h longWaits) sort(spare *longWaits) {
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

// before returns the index of the last long wait that ended by the given time, or -1.
// It is quickest if that lies near the given index.
func (h longWaits) before(at traffic.Time, near int) int {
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
