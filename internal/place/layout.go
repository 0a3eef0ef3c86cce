package place

import (
	"cmp"
	"slices"
)

// fanOut is the number of children of each branch of the tree.
const fanOut = 8

// nowhere is the node of a rank that has been shed and not yet placed.
const nowhere = -1

// A layout is an assignment being improved. Its nodes are the leaves of a tree.
type layout struct {
	Problem
	node  []int32   // by rank
	ranks [][]int32 // by node, lightest first
	load  []int64   // by node
	tree  [][]branch
}

// A branch names the extreme nodes below it. Level 0 holds the leaves.
type branch struct {
	heaviest int32
	lightest int32 // among those with room for another rank, or nowhere
}

// newLayout starts from a copy of node, in which a rank may be nowhere.
func newLayout(p Problem, node []int32) *layout {
	l := &layout{Problem: p, node: slices.Clone(node), ranks: make([][]int32, p.Nodes), load: make([]int64, p.Nodes)}
	for r, n := range node {
		if n != nowhere {
			l.ranks[n] = append(l.ranks[n], int32(r))
			l.load[n] += p.Loads[r]
		}
	}
	for _, ranks := range l.ranks {
		slices.SortFunc(ranks, p.lighter)
	}
	for width := p.Nodes; ; width = (width + fanOut - 1) / fanOut {
		level := len(l.tree)
		l.tree = append(l.tree, make([]branch, width))
		for i := range width {
			l.tree[level][i] = l.summarise(level, i)
		}
		if width == 1 {
			return l
		}
	}
}

func (l *layout) summarise(level, i int) branch {
	if level == 0 {
		if n := int32(i); l.hasRoom(n) {
			return branch{heaviest: n, lightest: n}
		}
		return branch{heaviest: int32(i), lightest: nowhere}
	}
	below := l.tree[level-1]
	b := below[i*fanOut]
	for _, c := range below[i*fanOut+1 : min(len(below), (i+1)*fanOut)] {
		if l.load[c.heaviest] > l.load[b.heaviest] {
			b.heaviest = c.heaviest
		}
		if c.lightest != nowhere && (b.lightest == nowhere || l.load[c.lightest] < l.load[b.lightest]) {
			b.lightest = c.lightest
		}
	}
	return b
}

// refresh brings the branches above node n up to date.
func (l *layout) refresh(n int32) {
	i := int(n)
	for level := range l.tree {
		l.tree[level][i] = l.summarise(level, i)
		i /= fanOut
	}
}

func (l *layout) root() branch         { return l.tree[len(l.tree)-1][0] }
func (l *layout) largest() int64       { return l.load[l.root().heaviest] }
func (l *layout) hasRoom(n int32) bool { return len(l.ranks[n]) < l.Cap }

// fits reports whether node n can take rank r and stay within limit.
func (l *layout) fits(r, n int32, limit int64) bool {
	return l.hasRoom(n) && l.load[n]+l.Loads[r] <= limit
}

// move puts rank r on node n.
func (l *layout) move(r, n int32) {
	if from := l.node[r]; from != nowhere {
		i, _ := slices.BinarySearchFunc(l.ranks[from], r, l.lighter)
		l.ranks[from] = slices.Delete(l.ranks[from], i, i+1)
		l.load[from] -= l.Loads[r]
		l.refresh(from)
	}
	i, _ := slices.BinarySearchFunc(l.ranks[n], r, l.lighter)
	l.ranks[n] = slices.Insert(l.ranks[n], i, r)
	l.load[n] += l.Loads[r]
	l.node[r] = n
	l.refresh(n)
}

func (l *layout) swap(a, b int32) {
	na, nb := l.node[a], l.node[b]
	l.move(a, nb)
	l.move(b, na)
}

// atLeast returns node n's ranks from the first whose load is at least load.
func (l *layout) atLeast(n int32, load int64) []int32 {
	i, _ := slices.BinarySearchFunc(l.ranks[n], load, func(r int32, load int64) int {
		return cmp.Compare(l.Loads[r], load)
	})
	return l.ranks[n][i:]
}

// fillEmpty gives each empty node the lightest rank of a node that has several.
// That cannot raise the largest load.
func (l *layout) fillEmpty() {
	donor := 0
	for n := range l.ranks {
		if len(l.ranks[n]) > 0 {
			continue
		}
		for len(l.ranks[donor]) < 2 {
			donor++
		}
		l.move(l.ranks[donor][0], int32(n))
	}
}
