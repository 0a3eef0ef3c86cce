package place

import "github.com/mpistalls/mpistalls/traffic"

const (
	gatherSteps = 20_000_000
	// swapChoices bounds how many of a node's ranks are tried as the other half of a swap.
	swapChoices = 16
)

// A graph lists each rank's partners.
type graph struct {
	first []int // rank r's edges are edges[first[r]:first[r+1]]
	edges []edge
	tally tally
	steps int // edges visited
}

type edge struct {
	peer  int32
	bytes int64
}

// A tally holds one rank's bytes to each node.
type tally struct {
	nodes []int32 // those with any
	bytes []int64 // by node
}

// newGraph serves layouts that have no more nodes than ranks.
func newGraph(ranks int, links []traffic.Volume) *graph {
	g := &graph{first: make([]int, ranks+2), tally: tally{bytes: make([]int64, ranks)}}
	counts := func(l traffic.Volume) bool { return l.Src != l.Dst && l.Bytes > 0 }
	for _, l := range links {
		if counts(l) {
			g.first[l.Src+2]++
			g.first[l.Dst+2]++
		}
	}
	for r := range ranks + 1 {
		g.first[r+1] += g.first[r]
	}
	g.edges = make([]edge, g.first[ranks+1])
	add := func(r, peer int32, bytes int64) {
		g.edges[g.first[r+1]] = edge{peer, bytes}
		g.first[r+1]++
	}
	for _, l := range links {
		if counts(l) {
			add(l.Src, l.Dst, l.Bytes)
			add(l.Dst, l.Src, l.Bytes)
		}
	}
	return g
}

func (g *graph) of(r int32) []edge {
	edges := g.edges[g.first[r]:g.first[r+1]]
	g.steps += 1 + len(edges)
	return edges
}

// pull adds up r's traffic by node. The tally is valid until the next call.
func (g *graph) pull(r int32, node []int32) *tally {
	t := &g.tally
	for _, n := range t.nodes {
		t.bytes[n] = 0
	}
	t.nodes = t.nodes[:0]
	for _, e := range g.of(r) {
		if n := node[e.peer]; n != nowhere {
			if t.bytes[n] == 0 {
				t.nodes = append(t.nodes, n)
			}
			t.bytes[n] += e.bytes
		}
	}
	return t
}

// gather moves and swaps ranks towards their partners, while that lowers the
// bytes between nodes and keeps every load within the limit.
func (l *layout) gather(partners *graph, limit int64) {
	partners.steps = 0
	for changed := true; changed; {
		changed = false
		for r := range l.node {
			if partners.steps > gatherSteps {
				return
			}
			changed = l.join(partners, int32(r), limit) || changed
		}
	}
}

// join takes r to a node that it talks to more than to its own, if it can.
func (l *layout) join(partners *graph, r int32, limit int64) bool {
	home, pull := l.node[r], partners.pull(r, l.node)
	var best int64
	to, with := int32(nowhere), int32(nowhere)
	for _, n := range pull.nodes {
		gain := pull.bytes[n] - pull.bytes[home]
		if gain <= best {
			continue
		}
		if len(l.ranks[home]) > 1 && l.fits(r, n, limit) {
			best, to, with = gain, n, nowhere
			continue
		}
		others := l.atLeast(n, l.load[n]+l.Loads[r]-limit)
		for _, other := range others[:min(len(others), swapChoices)] {
			if l.load[home]-l.Loads[r]+l.Loads[other] > limit {
				break
			}
			if total := gain + l.swapGain(partners, other, r); total > best {
				best, to, with = total, n, other
			}
		}
	}
	switch {
	case best == 0:
		return false
	case with == nowhere:
		l.move(r, to)
	default:
		l.swap(r, with)
	}
	return true
}

// swapGain is what other adds to the gain of moving r to its node, by moving to r's.
func (l *layout) swapGain(partners *graph, other, r int32) (gain int64) {
	for _, e := range partners.of(other) {
		switch {
		case e.peer == r: // they stay apart, though r's gain counted them as joined
			gain -= e.bytes
		case l.node[e.peer] == l.node[r]:
			gain += e.bytes
		case l.node[e.peer] == l.node[other]:
			gain -= e.bytes
		}
	}
	return gain
}
