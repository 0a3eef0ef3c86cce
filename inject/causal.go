package inject

import (
	"cmp"
	"slices"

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

// chain turns the times of a lane's entries into gaps. receives are those of its
// rank, in the order that they were noticed.
func (l *lane) chain(p *Plan, receives []transport.ID, lost []stretch) {
	var latest int64
	for i := range l.entries {
		e := &l.entries[i]
		at := e.gap
		for ; len(receives) > 0 && p.Posts[receives[0]].noticed <= at; receives = receives[1:] {
			r, awaited := &p.Posts[receives[0]], entry{id: receives[0]}
			since := func(t int64) int64 { return min(own(lost, t, r.noticed), own(p.lost[r.sender], t, r.noticed)) }
			if since(max(latest, r.ready)) > p.prompt {
				awaited.gap = since(latest)
			}
			l.awaited, latest = append(l.awaited, awaited), r.noticed
		}
		e.after, e.gap, latest = int32(len(l.awaited)), own(lost, latest, at), at
	}
}

// receives lists each rank's completed receives in the order that it noticed them.
func (p *Plan) receives() map[int32][]transport.ID {
	byRank := map[int32][]transport.ID{}
	for id, post := range p.Posts {
		if post.noticed != transport.Never {
			byRank[post.Ref.Rank] = append(byRank[post.Ref.Rank], transport.ID(id))
		}
	}
	for _, ids := range byRank {
		slices.SortStableFunc(ids, func(a, b transport.ID) int { return cmp.Compare(p.Posts[a].noticed, p.Posts[b].noticed) })
	}
	return byRank
}

// A stretch is time that a rank is known to have lost inside MPI or without a core.
type stretch struct{ from, to int64 }

// stretches returns those of each of the process's ranks, in order and apart.
func (o *Options) stretches(events []traffic.Event) map[int32][]stretch {
	byRank := map[int32][]stretch{}
	for _, e := range slices.SortedFunc(slices.Values(events), func(a, b traffic.Event) int { return cmp.Compare(a.Start, b.Start) }) {
		before, next := byRank[e.Rank], stretch{o.paced(e.Start), o.paced(e.End)}
		if len(before) > 0 {
			next.from = max(next.from, before[len(before)-1].to)
		}
		if next.from < next.to {
			byRank[e.Rank] = append(before, next)
		}
	}
	return byRank
}

// own is the time between from and to that was the program's own, and not lost.
func own(lost []stretch, from, to int64) int64 {
	total := to - from
	i, _ := slices.BinarySearchFunc(lost, from, func(s stretch, t int64) int { return cmp.Compare(s.to, t) })
	for ; i < len(lost) && lost[i].from < to; i++ {
		total -= min(to, lost[i].to) - max(from, lost[i].from)
	}
	return total
}
