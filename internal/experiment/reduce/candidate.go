package reduce

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// An operation is a send with its receive, so that no cut can part them. Its ranks
// are numbered as in the full traffic.
type operation struct {
	traffic.Message
	recorded
}

// A candidate is some of the traffic, ordered by when both ends are posted. It is
// never changed in place.
type candidate []operation

func newCandidate(messages []traffic.Message) candidate {
	c := make(candidate, len(messages))
	for i, m := range messages {
		c[i] = operation{m, recorded{group: int32(i)}}
	}
	slices.SortStableFunc(c, func(a, b operation) int { return cmp.Compare(a.Ready(), b.Ready()) })
	return c
}

// ranks lists the ranks in use.
func (c candidate) ranks() []int32 {
	all := make([]int32, 0, 2*len(c))
	for _, m := range c {
		all = append(all, m.Src, m.Dst)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// origin is the time of the first post.
func (c candidate) origin() traffic.Time {
	origin := traffic.Never
	for _, m := range c {
		origin = min(origin, m.Send.Posted, m.Recv.Posted)
	}
	return origin
}

// span runs from the first post to the last.
func (c candidate) span() traffic.Time { return c[len(c)-1].Ready() - c.origin() }

// times points at each time of a post or a completion.
func (c candidate) times() (times []*traffic.Time) {
	for i := range c {
		times = append(times, &c[i].Send.Posted, &c[i].Recv.Posted, &c[i].Send.Done, &c[i].Recv.Done)
	}
	return slices.DeleteFunc(times, func(p *traffic.Time) bool { return *p == traffic.Never })
}

// step makes a log with dense ranks and its first post at 0. Each rank keeps its
// posting order, so MPI pairs the requests as it did in the full log.
func (c candidate) step(full *traffic.Step) *traffic.Step {
	c, ranks, origin := slices.Clone(c), c.ranks(), c.origin()
	for _, t := range c.times() {
		*t -= origin
	}
	pass := &traffic.Pass{Stop: traffic.Never}
	for _, m := range c {
		m.Src, m.Dst = dense(ranks, m.Src), dense(ranks, m.Dst)
		pass.Messages = append(pass.Messages, m.Message)
	}
	return &traffic.Step{Number: full.Number, Ranks: len(ranks), Unit: traffic.Nanoseconds, Subtypes: full.Subtypes, SyncLimit: full.SyncLimit,
		Passes: 1, Pass: func(int) (*traffic.Pass, error) { return pass, nil }}
}

// dense renumbers a rank by its place among those in use. Wildcards and None stay.
func dense(ranks []int32, rank int32) int32 {
	at, _ := slices.BinarySearch(ranks, rank)
	return min(rank, int32(at))
}

// digest identifies a candidate.
func (c candidate) digest() string {
	var b []byte
	for _, m := range c {
		for _, v := range [...]int64{int64(m.Send.Posted), int64(m.Recv.Posted), int64(m.Src), int64(m.Dst),
			int64(m.group), int64(m.longestGap), m.Size, int64(m.Tag), int64(m.Subtype)} {
			b = binary.AppendVarint(b, v)
		}
	}
	return digestOf(b)
}

// where returns the operations that keep accepts.
func (c candidate) where(keep func(i int, m *operation) bool) candidate {
	var kept candidate
	for i := range c {
		if keep(i, &c[i]) {
			kept = append(kept, c[i])
		}
	}
	return kept
}

// resized gives each operation the size that to returns for its present one.
func (c candidate) resized(to func(size int64) int64) candidate {
	c = slices.Clone(c)
	for i := range c {
		if !c[i].pinned {
			c[i].Size = to(c[i].Size)
		}
	}
	return c
}

// tightened shortens to limit each longer gap in which no rank posts or
// completes anything. All events keep their order.
func (c candidate) tightened(limit traffic.Time) candidate {
	c = slices.Clone(c)
	times := c.times()
	slices.SortFunc(times, func(a, b *traffic.Time) int { return cmp.Compare(*a, *b) })
	previous, removed := *times[0], traffic.Time(0)
	for _, p := range times {
		removed += max(0, *p-previous-limit)
		previous = *p
		*p -= removed
	}
	for i := range c {
		c[i].longestGap = min(c[i].longestGap, limit)
	}
	return c
}

// retagged closes the gaps that cuts left between the tags, so that what was
// regular can be written as a loop again.
func (c candidate) retagged() candidate {
	c, tags := slices.Clone(c), distinct(c, func(_ int, m *operation) int32 { return m.Tag })
	tags = slices.DeleteFunc(tags, func(tag int32) bool { return tag < 0 })
	for i := range c {
		if at, found := slices.BinarySearch(tags, c[i].Tag); found {
			c[i].Tag = tags[0] + int32(at)
		}
	}
	return c
}

func (c candidate) pinned() candidate {
	return c.where(func(_ int, m *operation) bool { return m.pinned })
}
