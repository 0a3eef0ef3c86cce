package waits

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Path is the critical path: the chain of work that ends the run, and on which no rank waits for another.
type Path struct {
	Start int   `json:"start_rank"`
	Waits int64 `json:"waits"` // at which it passes to another rank
	// Ranks adds up to the span. Legs has its longest parts. Both have the longest first.
	Ranks []Leg `json:"ranks"`
	Legs  []Leg `json:"legs"`
}

// A Leg is the path's time on one rank. Site is the call that ends it, for which another rank waited.
type Leg struct {
	Rank int          `json:"rank"`
	Time traffic.Time `json:"time"`
	Site string       `json:"site,omitempty"`
}

const (
	// hopsKept bounds the memory. When it is reached the path so far is summed, as if
	// it ended on the present rank. Paths from different ranks soon join.
	hopsKept = 1 << 20
	legsKept = 10
)

// A hop is the end of one rank's wait for another.
type hop struct {
	at               traffic.Time
	rank, peer, site int32
}

type path struct {
	hops   []hop
	summed traffic.Time
	legs   map[[2]int32]traffic.Time // by rank and site
	show   func(rank int32, from, to traffic.Time)
	Path
}

func (a *analyzer) hop(s *stretch, peer int32, at traffic.Time, site int32) {
	if a.path.hops = append(a.path.hops, hop{at, s.Rank, peer, site}); len(a.path.hops) == hopsKept {
		a.path.sum(s.Rank, s.to)
	}
}

// sum walks back from a rank and time.
func (p *path) sum(rank int32, end traffic.Time) {
	first := p.legs == nil
	if first {
		p.legs = map[[2]int32]traffic.Time{}
	}
	at, site := end, traffic.None
	for _, h := range slices.Backward(p.hops) {
		if h.rank == rank && p.summed <= h.at && h.at <= at {
			p.leg(rank, site, h.at, at)
			rank, at, site = h.peer, h.at, h.site
			p.Waits++
		}
	}
	if p.leg(rank, site, p.summed, at); first {
		p.Start = int(rank)
	}
	p.hops, p.summed = p.hops[:0], end
}

func (p *path) leg(rank, site int32, from, to traffic.Time) {
	if p.legs[[2]int32{rank, site}] += to - from; p.show != nil && to > from {
		p.show(rank, from, to)
	}
}

func (a *analyzer) criticalPath() Path {
	p, end := &a.path, a.result.Run.To
	p.sum(int32(max(0, slices.IndexFunc(a.program.Ranks, func(r traffic.Rank) bool { return r.End == end }))), max(end, p.summed))
	byRank := map[int]Leg{}
	for id, time := range p.legs {
		rank := int(id[0])
		byRank[rank] = Leg{Rank: rank, Time: byRank[rank].Time + time}
		p.Legs = append(p.Legs, Leg{rank, time, a.site(id[1])})
	}
	longestFirst := func(x, y Leg) int {
		return cmp.Or(cmp.Compare(y.Time, x.Time), cmp.Compare(x.Rank, y.Rank), cmp.Compare(x.Site, y.Site))
	}
	p.Ranks = slices.SortedFunc(maps.Values(byRank), longestFirst)
	slices.SortFunc(p.Legs, longestFirst)
	p.Legs = p.Legs[:min(len(p.Legs), legsKept)]
	return p.Path
}
