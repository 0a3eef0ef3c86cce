package place

import "slices"

// spread is the hierarchical greedy balancer, after Charm++'s HierarchicalLB.
// Each leaf above the limit sheds its smallest ranks. Each branch hands what its
// children passed up to the lightest node below it, largest first, and passes up
// what does not fit there. The root must place all that reaches it.
func (l *layout) spread(partners *graph, limit int64) {
	passed := make([][]int32, l.Nodes)
	for n := range passed {
		passed[n] = l.shed(int32(n), limit)
	}
	leaves := int32(1)
	for level := 1; level < len(l.tree); level++ {
		leaves *= fanOut
		up := make([][]int32, len(l.tree[level]))
		for i := range up {
			pool := slices.Concat(passed[i*fanOut : min(len(passed), (i+1)*fanOut)]...)
			slices.SortFunc(pool, l.lighter)
			for _, r := range slices.Backward(pool) {
				n := l.tree[level][i].lightest
				if len(up) > 1 && (n == nowhere || !l.fits(r, n, limit)) {
					up[i] = append(up[i], r)
					continue
				}
				l.move(r, l.prefer(partners, r, n, leaves, limit))
			}
		}
		passed = up
	}
}

// shed takes the smallest ranks off node n until it is within the limit. Idle
// ranks stay, since their going would not help, and so does the largest.
func (l *layout) shed(n int32, limit int64) []int32 {
	busy := l.atLeast(n, 1)
	count := 0
	for ; count < len(busy)-1 && l.load[n] > limit; count++ {
		l.load[n] -= l.Loads[busy[count]]
		l.node[busy[count]] = nowhere
	}
	shed := slices.Clone(busy[:count])
	idle := len(l.ranks[n]) - len(busy)
	l.ranks[n] = slices.Delete(l.ranks[n], idle, idle+count)
	l.refresh(n)
	return shed
}

// prefer chooses between the lightest node of a branch and the others of its
// leaves where r also fits. They are equal choices, so r's partners decide.
func (l *layout) prefer(partners *graph, r, lightest, leaves int32, limit int64) int32 {
	best := lightest
	pull := partners.pull(r, l.node)
	for _, n := range pull.nodes {
		if n/leaves == lightest/leaves && pull.bytes[n] > pull.bytes[best] && l.fits(r, n, limit) {
			best = n
		}
	}
	return best
}
