package align

import (
	"math"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/traffic"
)

// BoundsOf returns a bound for each ordered pair of ranks with a completed receive:
// just one, if the messages are in the order of their senders.
func BoundsOf(ranks int, raw []traffic.Message) []Bound {
	var bounds []Bound
	// In that order, only each receiver's last bound can still change.
	last := make([]int, ranks)
	for j := range raw {
		m := &raw[j]
		if m.Src == m.Dst || m.Recv.Done == traffic.Never {
			continue
		}
		i := last[m.Dst]
		if i >= len(bounds) || bounds[i].From != m.Src || bounds[i].To != m.Dst {
			i, last[m.Dst] = len(bounds), len(bounds)
			bounds = append(bounds, Bound{m.Src, m.Dst, math.MaxInt64})
		}
		bounds[i].Slack = min(bounds[i].Slack, int64(m.Recv.Done-m.Send.Posted))
	}
	return bounds
}

// Adopt puts a raw pass on one clock, in place, and makes it the step's only one.
func Adopt(t *traffic.Step, raw *traffic.Pass, tickRate float64) {
	add, uncertainty, tolerance := Offsets(t.Ranks, BoundsOf(t.Ranks, raw.Messages))
	c := NewClock(t, add, tickRate, func() []traffic.Time { return FirstPosts(t.Ranks, raw) })
	c.Apply(t, raw)
	if uncertainty != unbounded {
		t.ClockError = c.duration(uncertainty)
	}
	if tolerance > 0 {
		t.Doubts = append(t.Doubts, traffic.ClocksContradict{By: c.duration(tolerance)})
	}
}

// A Clock turns the raw ticks of each rank into common times.
type Clock struct {
	Offsets  []int64      // by rank
	Origin   int64        // the tick that becomes time 0, once the offset is added
	TickRate float64      // Hz; with 0 the times stay in ticks
	Skip     traffic.Time // is taken off every time
}

// NewClock starts step 0 and hang dumps, whose raw times count from the start of
// each process, at their first post.
func NewClock(t *traffic.Step, offsets []int64, tickRate float64, firstPosts func() []traffic.Time) Clock {
	c := Clock{Offsets: offsets, TickRate: tickRate}
	if t.Dump || t.Number == 0 {
		c.Origin = c.earliest(firstPosts())
	}
	return c
}

// StartAt skips to the earliest of the ranks' raw first posts or, if it is later, to a positive tick.
func (c *Clock) StartAt(firstPosts []traffic.Time, tick traffic.Time) {
	first := c.earliest(firstPosts)
	if tick > 0 {
		first = max(first, int64(tick))
	}
	c.Skip = c.duration(first - c.Origin)
}

// FirstPosts returns each rank's first post, or Never.
func FirstPosts(ranks int, p *traffic.Pass) []traffic.Time {
	first := slices.Repeat([]traffic.Time{traffic.Never}, ranks)
	for _, m := range p.All() {
		first[m.Src] = min(first[m.Src], m.Send.Posted)
		first[m.Dst] = min(first[m.Dst], m.Recv.Posted)
	}
	return first
}

func (c *Clock) earliest(byRank []traffic.Time) int64 {
	first := int64(math.MaxInt64)
	for rank, t := range byRank {
		if t != traffic.Never {
			first = min(first, int64(t)+c.Offsets[rank])
		}
	}
	return first
}

// Apply converts a raw pass in place, and makes it the step's only one.
func (c *Clock) Apply(t *traffic.Step, raw *traffic.Pass) {
	parallel.For(len(raw.Messages)+len(raw.Lone), batch, func(i int) {
		m := raw.At(i)
		m.Send = traffic.End{Posted: c.time(m.Src, m.Send.Posted), Done: c.time(m.Src, m.Send.Done)}
		m.Recv = traffic.End{Posted: c.time(m.Dst, m.Recv.Posted), Done: c.time(m.Dst, m.Recv.Done)}
	})
	for i := range raw.Events {
		e := &raw.Events[i]
		e.Start, e.End = c.time(e.Rank, e.Start), c.time(e.Rank, e.End)
	}
	t.Passes, t.Pass = 1, func(int) (*traffic.Pass, error) { return raw, nil }
	if t.Unit, t.ClockError = traffic.Ticks, traffic.Never; c.TickRate > 0 {
		t.Unit = traffic.Nanoseconds
	}
}

func (c *Clock) time(rank int32, raw traffic.Time) traffic.Time {
	if raw == traffic.Never {
		return raw
	}
	return c.duration(int64(raw)+c.Offsets[rank]-c.Origin) - c.Skip
}

func (c *Clock) duration(ticks int64) traffic.Time {
	if c.TickRate == 0 {
		return traffic.Time(ticks)
	}
	const far = float64(traffic.Never / 2) // a wrong tick rate must not overflow
	return traffic.Time(max(-far, min(far, math.RoundToEven(float64(ticks)*(1e9/c.TickRate)))))
}
