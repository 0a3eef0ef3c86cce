package plots

import (
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// columns is the number of stretches into which a timeline cuts the pass.
const columns = 360

// A level is the mean number of requests in flight in each stretch.
type level []float64

// A flight holds the levels of one rank, or the sum over a group of ranks.
type flight struct {
	posted [2]level // by side
	ready  [2]level // those whose partner is posted too
}

// flights takes constant time for each request, however long it was in flight.
// Requests that never finished stay until the end.
func flights(v *view.View, g grouping) []flight {
	all := make([]flight, g.count)
	for i := range all {
		for _, side := range view.Sides {
			all[i].posted[side], all[i].ready[side] = make(level, columns+2), make(level, columns+2)
		}
	}
	perTime := columns / float64(v.End-v.Start)
	add := func(l level, from, to traffic.Time) {
		if to = min(to, v.End); from < to {
			l.change(float64(from-v.Start)*perTime, 1)
			l.change(float64(to-v.Start)*perTime, -1)
		}
	}
	for _, m := range v.Pass.All() {
		for _, side := range view.Sides {
			end, rank := side.Of(m)
			add(all[rank/g.size].posted[side], end.Posted, end.Done)
			add(all[rank/g.size].ready[side], m.Ready(), end.Done)
		}
	}
	for i := range all {
		for _, side := range view.Sides {
			all[i].posted[side], all[i].ready[side] = all[i].posted[side].sum(), all[i].ready[side].sum()
		}
	}
	return all
}

// change records a step at a fractional column, as differences that sum adds up.
func (l level) change(at, by float64) {
	column := int(at)
	part := at - float64(column)
	l[column] += by * (1 - part)
	l[column+1] += by * part
}

func (l level) sum() level {
	for i := 1; i < len(l); i++ {
		l[i] += l[i-1]
	}
	return l[:columns]
}
