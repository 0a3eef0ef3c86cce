package inject

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

// Prompt is how soon a rank that is waiting for a message notices it. A rank
// that took longer is taken to have computed up to then. Real steps replay
// within 3% of their span with this value, and up to 9% short with 1 ms.
const Prompt = 250_000

// Noticed is the time from which later posts of the receiver depend on a
// message, or Never. Both ends were posted strictly before it. So every wait
// points back in time and no cycle can form, whatever the log's clocks claim.
func Noticed(m *traffic.Message) traffic.Time {
	if m.Recv.Done == traffic.Never {
		return traffic.Never
	}
	return max(m.Recv.Done, m.Ready()+1)
}

// A receive had both ends posted from ready, and later posts depend on it from noticed.
type receive struct {
	id, sender     int32
	ready, noticed int64
}

func (p *Plan) findCauses(message messageOf, events []traffic.Event, o *Options) {
	paced := func(t traffic.Time) traffic.Time { return traffic.Time(o.paced(t)) }
	p.receives, p.lost, p.prompt = map[int32][]receive{}, map[int32]interval.Set{}, o.paced(Prompt)
	for id, post := range p.Posts {
		if m := *message(post); !post.Send && m.Recv.Done != traffic.Never {
			m.Send.Posted, m.Recv.Posted, m.Recv.Done = paced(m.Send.Posted), paced(m.Recv.Posted), paced(m.Recv.Done)
			p.receives[m.Dst] = append(p.receives[m.Dst], receive{transport.ID(id), m.Src, int64(m.Ready()), int64(Noticed(&m))})
		}
	}
	for _, own := range p.receives {
		slices.SortStableFunc(own, func(a, b receive) int { return cmp.Compare(a.noticed, b.noticed) })
	}
	lost := map[int32]interval.Builder{}
	for _, e := range events {
		b := lost[e.Rank]
		b.Add(paced(e.Start), paced(e.End))
		lost[e.Rank] = b
	}
	for rank, b := range lost {
		p.lost[rank] = b.Set()
	}
}

// own is the time between from and to that was the rank's own, and not lost.
func (p *Plan) own(rank int32, from, to int64) int64 {
	return to - from - int64(p.lost[rank].Overlap(traffic.Time(from), traffic.Time(to)))
}

// chain turns the times of a rank's lane into gaps.
func (l *lane) chain(p *Plan, rank int32) {
	receives, latest := p.receives[rank], int64(0)
	for i := range l.entries {
		e := &l.entries[i]
		at := e.gap
		for ; len(receives) > 0 && receives[0].noticed <= at; receives = receives[1:] {
			r, awaited := &receives[0], entry{id: receives[0].id}
			since := func(t int64) int64 { return min(p.own(rank, t, r.noticed), p.own(r.sender, t, r.noticed)) }
			if since(max(latest, r.ready)) > p.prompt {
				awaited.gap = since(latest)
			}
			l.awaited, latest = append(l.awaited, awaited), r.noticed
		}
		e.after, e.gap, latest = int32(len(l.awaited)), p.own(rank, latest, at), at
	}
}
