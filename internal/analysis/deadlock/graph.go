package deadlock

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/mpistalls/mpistalls/traffic"
)

// A wait is one operation that keeps a rank in its call.
type wait struct {
	op *traffic.Op
	// on holds the ranks whose next call could end it. The waits in one collective share the list.
	on []int
}

// waitsByRank lists what each rank that has settled in a call is waiting for.
func (p program) waitsByRank() [][]wait {
	all := make([][]wait, len(p.Ranks))
	lists := map[any][]int{}
	for rank, threads := range p.left.Threads {
		if ending := p.Ranks[rank].Ending; ending.Stuck < settled && ending.State != traffic.Hung {
			continue
		}
		for _, t := range threads {
			if p.blocked(t) {
				for _, op := range p.awaited(t) {
					all[rank] = append(all[rank], wait{op, p.needs(op, lists)})
				}
			}
		}
	}
	return all
}

func (p program) awaited(t *traffic.Thread) (ops []*traffic.Op) {
	if t.Inside {
		ops = slices.Clone(t.Posted)
	}
	asked := map[traffic.RequestID]bool{}
	for _, id := range t.Call.Awaited {
		asked[id] = true
	}
	for _, op := range p.left.Unfinished[t.Rank] {
		if asked[op.ID] {
			ops = append(ops, op)
		}
	}
	for _, sought := range t.Call.Sought {
		ops = append(ops, &traffic.Op{Request: sought, Rank: t.Rank, Site: t.Call.Site, By: t.Call.Function})
	}
	return ops
}

// needs returns the ranks that an operation waits for. lists keeps those that many operations share.
func (p program) needs(op *traffic.Op, lists map[any][]int) []int {
	switch partner := op.Paired(); {
	case op.Meeting != nil:
		if _, known := lists[op.Meeting]; !known {
			_, lists[op.Meeting] = attendance(op.Meeting)
		}
		return lists[op.Meeting]
	case partner != nil: // Only a partner that stays out of MPI can hold it up.
		if partner.Done == traffic.Never && p.position(int(partner.Rank)).Outside {
			return []int{int(partner.Rank)}
		}
	case op.Peer == traffic.AnySource && op.Comm != traffic.None:
		if _, known := lists[op.Comm]; !known {
			for _, member := range slices.Concat(p.Comms[op.Comm].Members, p.Comms[op.Comm].Remote) {
				if member != traffic.None {
					lists[op.Comm] = append(lists[op.Comm], int(member))
				}
			}
		}
		return lists[op.Comm]
	case op.Peer >= 0 && op.Kind < traffic.Collective:
		return []int{int(op.Peer)}
	}
	return nil
}

func attendance(m *traffic.Meeting) (entered, absent []int) {
	for _, a := range m.Arrivals {
		if a.Entered != traffic.Never {
			entered = append(entered, int(a.Rank))
		} else if a.Rank != traffic.None {
			absent = append(absent, int(a.Rank))
		}
	}
	slices.Sort(entered)
	slices.Sort(absent)
	return entered, absent
}

// knots returns the sets of ranks that wait only for each other, each in order.
// Every other rank waits for one of them. A rank that waits for nobody is a knot alone.
func knots(waits [][]wait) (found [][]int) {
	g := simple.NewDirectedGraph()
	for rank := range waits {
		g.AddNode(simple.Node(rank))
	}
	// A node stands for each shared list, or a collective would need an edge for every pair of ranks.
	hubs := map[*int]graph.Node{}
	for rank, list := range waits {
		for _, w := range list {
			if len(w.on) == 0 {
				continue
			}
			hub := hubs[&w.on[0]]
			if hub == nil {
				hub = simple.Node(len(waits) + len(hubs))
				hubs[&w.on[0]] = hub
				for _, on := range w.on {
					g.SetEdge(g.NewEdge(hub, simple.Node(on)))
				}
			}
			g.SetEdge(g.NewEdge(simple.Node(rank), hub))
		}
	}
	for _, component := range topo.TarjanSCC(g) {
		if ranks, closed := ranksOf(g, component, len(waits)); closed {
			found = append(found, ranks)
		}
	}
	slices.SortFunc(found, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	return found
}

// ranksOf returns a component's ranks, and whether no edge leaves it.
func ranksOf(g graph.Directed, component []graph.Node, size int) (ranks []int, closed bool) {
	inside := map[int64]bool{}
	for _, n := range component {
		if inside[n.ID()] = true; n.ID() < int64(size) {
			ranks = append(ranks, int(n.ID()))
		}
	}
	for _, n := range component {
		for to := g.From(n.ID()); to.Next(); {
			if !inside[to.Node().ID()] {
				return nil, false
			}
		}
	}
	slices.Sort(ranks)
	return ranks, true
}
