package align

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// Bounds returns a bound for each ordered pair of ranks with a completed receive:
// just one, if the pairs are in mpiuse.Match's order.
func Bounds(s *mpiuse.Step, pairs []mpiuse.Pair) []Bound {
	var bounds []Bound
	// That order is by sender, so only each receiver's last bound can still change.
	last := make([]int, len(s.Requests))
	for _, p := range pairs {
		from, to := p.Send.Rank, p.Recv.Rank
		done := s.At(p.Recv).Done
		if from == to || done == mpiuse.Never {
			continue
		}
		i := last[to]
		if i >= len(bounds) || bounds[i].From != from || bounds[i].To != to {
			i, last[to] = len(bounds), len(bounds)
			bounds = append(bounds, Bound{from, to, math.MaxInt64})
		}
		bounds[i].Slack = min(bounds[i].Slack, int64(done-s.At(p.Send).Posted))
	}
	return bounds
}

// Trace pairs a step's requests and puts them on one clock. The messages are in
// the order of mpiuse.Match's pairs. A tick rate of 0 leaves the times in ticks.
// Step 0 and hang dumps, whose raw times count from the start of each process,
// begin at their first post.
func Trace(s *mpiuse.Step, tickRate float64) (*traffic.Step, error) {
	pairs, lone, err := mpiuse.Match(s)
	if err != nil {
		return nil, err
	}
	add, uncertainty, tolerance := solve(len(s.Requests), Bounds(s, pairs))
	c := clock{step: s, add: add, scale: 1}
	t := &traffic.Step{Number: s.Number, Ranks: len(s.Requests), Unit: traffic.Ticks, Passes: 1,
		Dump: s.Dump, Silent: silent(s), ClockError: traffic.Never}
	if tickRate > 0 {
		t.Unit, c.scale = traffic.Nanoseconds, 1e9/tickRate
	}
	if s.Dump || s.Number == 0 {
		c.startAtFirstPost()
	}
	if uncertainty != unbounded {
		t.ClockError = c.duration(uncertainty)
	}
	if tolerance > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf(
			"The ranks' clocks contradict each other: even at the best offsets, a receive ends %s before its send is posted.",
			t.Unit.Format(c.duration(tolerance))))
	}
	for _, subtype := range s.Subtypes {
		t.Subtypes = append(t.Subtypes, subtype.Name)
	}
	for _, h := range s.Holds {
		t.Holds = append(t.Holds, traffic.Hold{Rank: h.Rank, From: c.duration(int64(h.From) + add[h.Rank]), To: c.duration(int64(h.To) + add[h.Rank])})
	}
	pass := c.pass(pairs, lone)
	if len(lone) > 0 || slices.ContainsFunc(pass.Messages, func(m traffic.Message) bool { return max(m.Send.Done, m.Recv.Done) == traffic.Never }) {
		t.Cut = s.Footless
	}
	t.Pass = func(int) (*traffic.Pass, error) { return pass, nil }
	return t, nil
}

// silent lists the ranks that others name as a peer, but that wrote nothing.
func silent(s *mpiuse.Step) (ranks []int) {
	named := make([]bool, len(s.Requests))
	for _, requests := range s.Requests {
		for i := range requests {
			named[requests[i].Peer] = true
		}
	}
	for r, requests := range s.Requests {
		if named[r] && len(requests) == 0 {
			ranks = append(ranks, r)
		}
	}
	return ranks
}

// A clock turns the raw ticks of each rank into common times.
type clock struct {
	step  *mpiuse.Step
	add   []int64
	scale float64
}

func (c *clock) startAtFirstPost() {
	first := int64(math.MaxInt64)
	for r, requests := range c.step.Requests {
		if len(requests) > 0 {
			first = min(first, int64(requests[0].Posted)+c.add[r])
		}
	}
	for r := range c.add {
		c.add[r] -= first
	}
}

func (c *clock) duration(ticks int64) traffic.Time {
	return traffic.Time(math.RoundToEven(float64(ticks) * c.scale))
}

func (c *clock) end(ref mpiuse.Ref) traffic.End {
	r, add := c.step.At(ref), c.add[ref.Rank]
	end := traffic.End{Posted: c.duration(int64(r.Posted) + add), Done: traffic.Never}
	if r.Done != mpiuse.Never {
		end.Done = c.duration(int64(r.Done) + add)
	}
	return end
}

// half is the message as one of its requests knows it.
func (c *clock) half(ref mpiuse.Ref) traffic.Message {
	r, missing := c.step.At(ref), traffic.End{Posted: traffic.Never, Done: traffic.Never}
	m := traffic.Message{Send: c.end(ref), Recv: missing, Src: ref.Rank, Dst: r.Peer,
		Size: r.Size, Tag: r.Tag, Subtype: r.Subtype, SendOrder: ref.Index}
	if !r.Send {
		m.Send, m.Recv, m.Src, m.Dst = m.Recv, m.Send, m.Dst, m.Src
		m.SendOrder, m.RecvOrder = 0, ref.Index
	}
	return m
}

func (c *clock) pass(pairs []mpiuse.Pair, lone []mpiuse.Ref) *traffic.Pass {
	p := &traffic.Pass{Messages: make([]traffic.Message, len(pairs)), Stop: traffic.Never}
	var wg sync.WaitGroup
	share := max(1<<14, len(pairs)/runtime.GOMAXPROCS(0)+1)
	for from := 0; from < len(pairs); from += share {
		wg.Go(func() {
			for i := from; i < min(from+share, len(pairs)); i++ {
				p.Messages[i] = c.half(pairs[i].Send)
				p.Messages[i].Recv, p.Messages[i].RecvOrder = c.end(pairs[i].Recv), pairs[i].Recv.Index
			}
		})
	}
	wg.Wait()
	for _, ref := range lone {
		p.Lone = append(p.Lone, c.half(ref))
	}
	return p
}
