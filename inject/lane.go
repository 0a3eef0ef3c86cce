package inject

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/transport"
)

// slack is how late a causal post may return without putting off the next one.
// The logged gaps already hold the cost of an ordinary call.
const slack = 20_000

// A lane is a sequence of posts that go out in order.
type lane struct {
	entries []entry
	// gates are the receives that causal posts wait for, in the order they became known.
	gates    []transport.ID
	pace     Pace
	windowed bool

	next, passed int   // cursors into entries and gates
	base         int64 // the time that the next entry's gap counts from
}

type entry struct {
	gap   int64 // since the start of the pass; in causal pace, since the latest event before it
	id    transport.ID
	gates int32 // how many of the lane's gates must be complete
}

// due returns when the next post is due, or Never while it waits for a receive.
func (l *lane) due(records []transport.Record) int64 {
	e := &l.entries[l.next]
	for ; l.passed < int(e.gates); l.passed++ {
		done := atomic.LoadInt64(&records[l.gates[l.passed]].Done)
		if done == 0 {
			return transport.Never
		}
		l.base = max(l.base, done)
	}
	return l.base + e.gap
}

// advance moves on after a post. In log pace the due time is a pure function of
// the start, so lateness never builds up.
func (l *lane) advance(due, returned int64) {
	l.next++
	if l.pace == Causal {
		l.base = max(due, returned-slack)
	}
}

// chain turns the entries' times into gaps behind their gates.
func (l *lane) chain(p *Plan, gates []transport.ID, holds []hold) {
	l.gates = gates
	var latest int64
	var passed int32
	for i := range l.entries {
		e := &l.entries[i]
		at := e.gap
		for ; int(passed) < len(gates) && p.Posts[gates[passed]].known <= at; passed++ {
			latest = max(latest, p.Posts[gates[passed]].known)
		}
		e.gates, e.gap = passed, at-latest-held(holds, latest, at)
		latest = at
	}
}

// gates lists each rank's logged receives by the time they became known.
func (p *Plan) gates() map[int32][]transport.ID {
	byRank := map[int32][]transport.ID{}
	for id, post := range p.Posts {
		if post.known != transport.Never {
			byRank[post.Ref.Rank] = append(byRank[post.Ref.Rank], transport.ID(id))
		}
	}
	for _, ids := range byRank {
		slices.SortFunc(ids, func(a, b transport.ID) int { return cmp.Compare(p.Posts[a].known, p.Posts[b].known) })
	}
	return byRank
}

// A hold is time that an exported replay lost inside MPI. It is not the
// application's own time, so causal gaps leave it out.
type hold struct{ from, to int64 }

// holds returns the holds of each of the process's ranks, in order and apart.
func (o *Options) holds(step *mpiuse.Step) map[int32][]hold {
	sorted := slices.SortedFunc(slices.Values(step.Holds), func(a, b mpiuse.Hold) int { return cmp.Compare(a.From, b.From) })
	byRank := map[int32][]hold{}
	for _, h := range sorted {
		if int(h.Rank) >= len(step.Requests) || o.process(h.Rank) != o.Process {
			continue
		}
		own, next := byRank[h.Rank], hold{o.at(h.Rank, h.From), o.at(h.Rank, h.To)}
		if len(own) > 0 {
			next.from = max(next.from, own[len(own)-1].to)
		}
		if next.from < next.to {
			byRank[h.Rank] = append(own, next)
		}
	}
	return byRank
}

func held(holds []hold, from, to int64) (total int64) {
	i, _ := slices.BinarySearchFunc(holds, from, func(h hold, t int64) int { return cmp.Compare(h.to, t) })
	for ; i < len(holds) && holds[i].from < to; i++ {
		total += min(to, holds[i].to) - max(from, holds[i].from)
	}
	return total
}
