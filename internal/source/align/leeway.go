package align

import (
	"container/heap"
	"slices"
)

// searchBudget is the number of edges that leeway may visit beyond its first search.
const searchBudget = 1 << 17

// leeway bounds how far two ranks that exchanged a message could still move
// against each other. That is the shortest path of remaining slack between them,
// each way. A small job gets the exact figure. A large one gets an upper bound,
// from the direct bounds and the paths through a few ranks.
// It uses up the graphs.
func leeway(forward, backward graph, add []int64, tolerance int64) (worst int64) {
	ranks, edges := len(forward), 0
	for r := range ranks {
		edges += len(forward[r])
		for i, e := range forward[r] {
			forward[r][i].slack += add[e.to] - add[r] + tolerance
		}
		for i, e := range backward[r] {
			backward[r][i].slack += add[r] - add[e.to] + tolerance
		}
	}
	there, back := directPaths(forward, backward, edges)
	reached := make([]bool, ranks)
	spent := 0
	for hub := range forward {
		if len(forward[hub]) == 0 || len(backward[hub]) == 0 || reached[hub] && spent > searchBudget {
			continue
		}
		spent += edges + ranks
		from, to := forward.distances(hub), backward.distances(hub)
		i := 0
		for r, leaving := range forward {
			reached[r] = reached[r] || from[r] != unbounded || to[r] != unbounded
			for _, e := range leaving {
				there[i] = min(there[i], join(to[r], from[e.to]))
				back[i] = min(back[i], join(to[e.to], from[r]))
				i++
			}
		}
	}
	for i := range there {
		worst = max(worst, there[i], back[i])
	}
	return worst
}

// directPaths gives, for each edge of forward in order, its slack and that of
// the opposite edge.
func directPaths(forward, backward graph, count int) (there, back []int64) {
	there, back = make([]int64, 0, count), make([]int64, 0, count)
	opposite := slices.Repeat([]int64{unbounded}, len(forward))
	for r, edges := range forward {
		for _, e := range backward[r] {
			opposite[e.to] = min(opposite[e.to], e.slack)
		}
		for _, e := range edges {
			there, back = append(there, e.slack), append(back, opposite[e.to])
		}
		for _, e := range backward[r] {
			opposite[e.to] = unbounded
		}
	}
	return there, back
}

func join(a, b int64) int64 {
	if a > unbounded-b {
		return unbounded
	}
	return a + b
}

// distances is Dijkstra's search. No slack may be negative.
func (g graph) distances(from int) []int64 {
	distance := slices.Repeat([]int64{unbounded}, len(g))
	distance[from] = 0
	for open := (&frontier{{to: int32(from)}}); open.Len() > 0; {
		at := heap.Pop(open).(edge)
		if at.slack > distance[at.to] {
			continue
		}
		for _, e := range g[at.to] {
			if d := join(at.slack, e.slack); d < distance[e.to] {
				distance[e.to] = d
				heap.Push(open, edge{e.to, d})
			}
		}
	}
	return distance
}

type frontier []edge

func (f frontier) Len() int           { return len(f) }
func (f frontier) Less(i, j int) bool { return f[i].slack < f[j].slack }
func (f frontier) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(x any)        { *f = append(*f, x.(edge)) }

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
