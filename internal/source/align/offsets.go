// Package align puts the ranks of a SWIFT log on one clock, from the rule that
// no receive completes before its send is posted.
package align

import "math"

// unbounded is the uncertainty when some rank's clock is not held from both sides.
const unbounded = math.MaxInt64

// A Bound is the least time, on the ranks' raw clocks, from the post of a send
// on From to the completion of its receive on To.
type Bound struct {
	From, To int32
	Slack    int64
}

// Offsets returns what to add to each rank's times so that no bound is negative.
// Steps start at a barrier, so the raw clocks move only as far as they must.
// No offset is negative.
//
// The uncertainty bounds the error of a time difference between two ranks that
// exchanged a message, and may be unbounded. If no offsets satisfy every bound,
// the worst violation is made as small as it can be and added to the uncertainty.
// That violation is the tolerance.
func Offsets(ranks int, b []Bound) (add []int64, uncertainty, tolerance int64) {
	forward, backward := newGraphs(ranks, b)
	add, needed := forward.lift(0)
	for add == nil {
		tolerance = needed
		add, needed = forward.lift(tolerance)
	}
	// One clock that runs ahead is better set back than all the others forward.
	if back, _ := backward.lift(tolerance); back != nil && total(back) < total(add) {
		var most int64
		for _, v := range back {
			most = max(most, v)
		}
		for r, v := range back {
			add[r] = most - v
		}
	}
	uncertainty = leeway(forward, backward, add, tolerance)
	if uncertainty != unbounded {
		uncertainty += tolerance
	}
	return add, uncertainty, tolerance
}

func total(v []int64) (sum float64) {
	for _, x := range v {
		sum += float64(x)
	}
	return sum
}

// A graph lists the bounds by the rank that they leave.
type graph [][]edge

type edge struct {
	to    int32
	slack int64
}

func newGraphs(ranks int, bounds []Bound) (forward, backward graph) {
	forward, backward = make(graph, ranks), make(graph, ranks)
	leaving, entering := make([]int, ranks), make([]int, ranks)
	for _, b := range bounds {
		leaving[b.From]++
		entering[b.To]++
	}
	for r := range ranks {
		forward[r], backward[r] = make([]edge, 0, leaving[r]), make([]edge, 0, entering[r])
	}
	for _, b := range bounds {
		if b.From != b.To {
			forward[b.From] = append(forward[b.From], edge{b.To, b.Slack})
			backward[b.To] = append(backward[b.To], edge{b.From, b.Slack})
		}
	}
	return forward, backward
}

// lift finds the least offsets that bring every slack up to -tolerance, by
// Bellman and Ford's method. If there are none it returns nil, and a larger
// tolerance that mends the cycle of bounds that it met.
func (g graph) lift(tolerance int64) (add []int64, needed int64) {
	add = make([]int64, len(g))
	via := make([]edge, len(g)) // the bound that last moved each rank, reversed
	settled := make([]bool, len(g))
	for r := range via {
		via[r].to = -1
	}
	for moved := true; moved; {
		moved = false
		for r, edges := range g {
			if settled[r] {
				continue
			}
			settled[r] = true
			for _, e := range edges {
				if least := add[r] - e.slack - tolerance; least > add[e.to] {
					add[e.to], via[e.to] = least, edge{int32(r), e.slack}
					settled[e.to], moved = false, true
				}
			}
		}
		if deficit, found := worstCycle(via); found {
			return nil, max(deficit, tolerance+1)
		}
	}
	return add, tolerance
}

// worstCycle returns the largest mean violation of the cycles in via, rounded up.
func worstCycle(via []edge) (deficit int64, found bool) {
	walk := make([]int, len(via))
	for start := range via {
		r := int32(start)
		for r >= 0 && walk[r] == 0 {
			walk[r], r = start+1, via[r].to
		}
		if r < 0 || walk[r] != start+1 {
			continue
		}
		sum, n := float64(via[r].slack), 1.0
		for at := via[r].to; at != r; at = via[at].to {
			sum, n = sum+float64(via[at].slack), n+1
		}
		deficit, found = max(deficit, int64(math.Ceil(-sum/n))), true
	}
	return deficit, found
}
