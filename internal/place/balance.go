package place

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// tolerance is how far above the mean a node's load still counts as balanced.
const tolerance = 1.005

// A Problem is a set of ranks to spread over nodes.
type Problem struct {
	Loads []int64          // by rank; never negative
	Links []traffic.Volume // Their direction does not matter, and a pair may have several.
	Nodes int
	Cap   int // the most ranks on one node; 0 for no limit
}

// NewProblem returns a problem that lacks only its nodes. A rank's load is the
// bytes that it sends and receives.
func NewProblem(ranks int, volumes []traffic.Volume) (Problem, error) {
	if len(volumes) == 0 {
		return Problem{}, errors.New("there are no messages to place ranks by; choose a busier step")
	}
	p := Problem{Loads: make([]int64, ranks), Links: volumes}
	for _, v := range volumes {
		p.Loads[v.Src] += v.Bytes
		p.Loads[v.Dst] += v.Bytes
	}
	return p, nil
}

// Solve returns the node of each rank. The same problem always gives the same
// answer, its largest load is never above Block's, and no node is left empty
// while another holds two ranks.
func (p Problem) Solve() ([]int32, error) {
	ranks := len(p.Loads)
	switch {
	case p.Nodes < 1:
		return nil, fmt.Errorf("cannot place ranks on %d nodes; give at least 1", p.Nodes)
	case p.Cap < 0:
		return nil, fmt.Errorf("cannot hold a node to %d ranks; give at least 1", p.Cap)
	case p.Cap > 0 && (ranks+p.Nodes-1)/p.Nodes > p.Cap:
		return nil, fmt.Errorf("%d ranks do not fit on %d nodes at %d per node; use %d nodes, or allow %d per node",
			ranks, p.Nodes, p.Cap, (ranks+p.Cap-1)/p.Cap, (ranks+p.Nodes-1)/p.Nodes)
	}
	block := Block(ranks, p.Nodes)
	if p.Nodes == 1 || p.Nodes >= ranks {
		return block, nil
	}
	if p.Cap == 0 {
		p.Cap = ranks
	}
	partners := newGraph(ranks, p.Links)
	limit := int64(tolerance * float64(sum(p.Loads)) / float64(p.Nodes))
	before := p.Score(block)

	l := newLayout(p, block)
	l.spread(partners, limit)
	if l.largest() > before.Largest {
		l = newLayout(p, block)
	}
	l = l.refine(max(limit, slices.Max(p.Loads)))
	l.fillEmpty()

	limit = min(before.Largest, max(limit, l.largest()))
	if ranks <= annealRanks && len(p.Links) > 0 {
		l = anneal(l, partners, limit)
	}
	l.gather(partners, limit)
	if l.largest() == before.Largest && p.Score(l.node).Between >= before.Between {
		return block, nil
	}
	return l.node, nil
}

// Block is the layout that launchers give by default: consecutive ranks share a
// node, and the first nodes take one more if the ranks do not divide evenly.
func Block(ranks, nodes int) []int32 {
	node := make([]int32, 0, ranks)
	for n := range min(nodes, ranks) {
		count := ranks / nodes
		if n < ranks%nodes {
			count++
		}
		for range count {
			node = append(node, int32(n))
		}
	}
	return node
}

// A Score says how good a layout is. Its JSON form is part of the user interface.
type Score struct {
	Largest int64 `json:"largest_load"`
	// Imbalance is the largest load over the mean, so 1 is perfect.
	Imbalance float64 `json:"imbalance"`
	Between   int64   `json:"bytes_between_nodes"`
	MinRanks  int     `json:"min_ranks_per_node"`
	MaxRanks  int     `json:"max_ranks_per_node"`
}

// Score measures the layout that puts rank r on node[r].
func (p Problem) Score(node []int32) Score {
	loads, counts := make([]int64, p.Nodes), make([]int, p.Nodes)
	for r, n := range node {
		loads[n] += p.Loads[r]
		counts[n]++
	}
	s := Score{Largest: slices.Max(loads), Imbalance: 1, MinRanks: slices.Min(counts), MaxRanks: slices.Max(counts)}
	if total := sum(loads); total > 0 {
		s.Imbalance = float64(s.Largest) * float64(p.Nodes) / float64(total)
	}
	for _, l := range p.Links {
		if node[l.Src] != node[l.Dst] {
			s.Between += l.Bytes
		}
	}
	return s
}

// lighter orders ranks by load, and equal ones by number.
func (p Problem) lighter(a, b int32) int {
	return cmp.Or(cmp.Compare(p.Loads[a], p.Loads[b]), cmp.Compare(a, b))
}

// ascending returns every rank, lightest first.
func (p Problem) ascending() []int32 {
	order := make([]int32, len(p.Loads))
	for r := range order {
		order[r] = int32(r)
	}
	slices.SortFunc(order, p.lighter)
	return order
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}
