package place

import (
	"math/rand/v2"
	"slices"
)

const (
	annealRanks  = 512 // above this, random tries rarely hit on anything
	annealStages = 64
	annealTries  = 200     // for each rank and stage
	annealSteps  = 100_000 // edges visited in a stage
	overloadCost = 3       // of a byte above the limit, in bytes between nodes
)

// An annealer lowers the bytes between nodes by simulated annealing. It may pass
// through overloaded layouts, and so can move whole groups of partners, which
// gather cannot when nodes are nearly full. It counts in integers, so that every
// machine finds the same answer.
type annealer struct {
	Problem
	partners *graph
	limit    int64
	node     []int32
	load     []int64
	count    []int
	between  int64 // relative to the start
	overload int64
}

// anneal returns the layout with the fewest bytes between nodes that it met
// within the limit.
func anneal(start *layout, partners *graph, limit int64) *layout {
	a := annealer{Problem: start.Problem, partners: partners, limit: limit,
		node: slices.Clone(start.node), load: slices.Clone(start.load)}
	for _, ranks := range start.ranks {
		a.count = append(a.count, len(ranks))
	}
	best, least := slices.Clone(a.node), int64(0)
	rng := rand.New(rand.NewPCG(0, 0))
	heat := slices.Max(a.Loads)
	for range annealStages {
		partners.steps = 0
		for try := 0; try < annealTries*len(a.node) && partners.steps < annealSteps; try++ {
			a.try(rng, rng.Int64N(heat+1))
			if a.overload == 0 && a.between < least {
				least = a.between
				copy(best, a.node)
			}
		}
		heat -= heat / 10
	}
	return newLayout(a.Problem, best)
}

// try makes a random move or swap, and takes it back if it costs more than allowed.
func (a *annealer) try(rng *rand.Rand, allowed int64) {
	r, other := int32(rng.IntN(len(a.node))), int32(rng.IntN(len(a.node)))
	from, to := a.node[r], a.node[other]
	if from == to {
		return
	}
	swap := a.count[to] == a.Cap || a.count[from] == 1 || rng.IntN(2) == 0
	before := a.cost()
	a.move(r, to)
	if swap {
		a.move(other, from)
	}
	if a.cost()-before <= allowed {
		return
	}
	a.move(r, from)
	if swap {
		a.move(other, to)
	}
}

func (a *annealer) cost() int64 { return a.between + overloadCost*a.overload }

func (a *annealer) move(r, to int32) {
	from := a.node[r]
	for _, e := range a.partners.of(r) {
		switch a.node[e.peer] {
		case from:
			a.between += e.bytes
		case to:
			a.between -= e.bytes
		}
	}
	a.node[r] = to
	a.add(from, -1, -a.Loads[r])
	a.add(to, 1, a.Loads[r])
}

func (a *annealer) add(n int32, ranks int, load int64) {
	a.overload += max(0, a.load[n]+load-a.limit) - max(0, a.load[n]-a.limit)
	a.load[n] += load
	a.count[n] += ranks
}
