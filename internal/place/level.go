package place

import "slices"

// Effort is counted in steps and not in time, so that the answer does not depend
// on the machine.
const (
	levelSteps  = 10_000_000
	searchSteps = 5_000_000
	searchRanks = 64 // above this, search gets nowhere in its steps
)

// refine tries ever dearer ways to bring the largest load down to the goal.
func (l *layout) refine(goal int64) *layout {
	l.level(goal)
	if l.largest() > goal {
		if fresh := largestFirst(l.Problem, goal); fresh.largest() < l.largest() {
			l = fresh
		}
	}
	if l.largest() > goal && len(l.node) <= searchRanks {
		return search(l, goal)
	}
	return l
}

// level lowers the heaviest node by one move or swap at a time, until it meets
// the goal or nothing helps.
func (l *layout) level(goal int64) {
	other := int32(0)
	for steps, failures := 0, 0; steps < levelSteps && failures <= l.Nodes && l.largest() > goal; {
		heavy, light := l.root().heaviest, l.root().lightest
		if failures > 0 || light == nowhere {
			other = (other + 1) % int32(l.Nodes)
			light = other
		}
		steps += len(l.ranks[heavy]) + len(l.ranks[light])
		failures++
		if l.exchange(heavy, light) {
			failures = 0
			steps += fanOut * len(l.tree)
		}
	}
}

// exchange makes the move or swap that brings two nodes closest to equal, if any
// brings them closer.
func (l *layout) exchange(heavy, light int32) bool {
	gap := l.load[heavy] - l.load[light]
	var best int64
	give, take := int32(nowhere), int32(nowhere)
	consider := func(a, b int32, shift int64) {
		if gain := min(shift, gap-shift); gain > best {
			best, give, take = gain, a, b
		}
	}
	others, j := l.ranks[light], 0
	for _, a := range l.ranks[heavy] {
		if l.hasRoom(light) {
			consider(a, nowhere, l.Loads[a])
		}
		for j < len(others) && l.Loads[others[j]] < l.Loads[a]-gap/2 {
			j++
		}
		for _, b := range others[max(0, j-1):min(len(others), j+1)] {
			consider(a, b, l.Loads[a]-l.Loads[b])
		}
	}
	switch {
	case best == 0:
		return false
	case take == nowhere:
		l.move(give, light)
	default:
		l.swap(give, take)
	}
	return true
}

// largestFirst starts afresh, and gives each rank to the lightest node: Graham's LPT rule.
// It scatters partners, but copes with full nodes and with a few large ranks.
func largestFirst(p Problem, goal int64) *layout {
	l := newLayout(p, slices.Repeat([]int32{nowhere}, len(p.Loads)))
	for _, r := range slices.Backward(p.ascending()) {
		l.move(r, l.root().lightest)
	}
	l.level(goal)
	return l
}

// A searcher is a branch-and-bound search for a lower largest load.
type searcher struct {
	Problem
	order      []int32 // heaviest first
	node, best []int32
	load       []int64
	count      []int
	bound      int64 // the largest load of best
	goal       int64
	total      int64
	steps      int
}

// search returns the best layout there is, or the best that it finds in its
// steps. With a few ranks per node, single moves and swaps can stop well short.
func search(start *layout, goal int64) *layout {
	p := start.Problem
	s := searcher{Problem: p, order: p.ascending(), node: make([]int32, len(p.Loads)), best: start.node,
		load: make([]int64, p.Nodes), count: make([]int, p.Nodes), bound: start.largest(), goal: goal, total: sum(p.Loads)}
	slices.Reverse(s.order)
	s.place(0)
	return newLayout(p, s.best)
}

func (s *searcher) place(i int) {
	if i == len(s.order) {
		s.best, s.bound = slices.Clone(s.node), slices.Max(s.load)
		return
	}
	r := s.order[i]
	for n := range s.load {
		if s.steps > searchSteps || s.bound <= s.goal {
			return
		}
		s.steps++
		if s.count[n] == s.Cap || s.load[n]+s.Loads[r] >= s.bound || s.hasTwin(n) {
			continue
		}
		s.node[r] = int32(n)
		s.load[n] += s.Loads[r]
		s.count[n]++
		if s.promising() {
			s.place(i + 1)
		}
		s.load[n] -= s.Loads[r]
		s.count[n]--
	}
}

// hasTwin reports whether an earlier node is in the same state as n, and so has
// led to the same layouts already.
func (s *searcher) hasTwin(n int) bool {
	for m := range n {
		if s.load[m] == s.load[n] && s.count[m] == s.count[n] {
			return true
		}
	}
	return false
}

// promising reports whether the nodes can still hold everything below the bound.
func (s *searcher) promising() bool {
	smallest := s.Loads[s.order[len(s.order)-1]]
	var room int64
	for n, load := range s.load {
		switch {
		case load >= s.bound:
			return false
		case s.count[n] < s.Cap && load+smallest < s.bound:
			room += s.bound - 1
		default:
			room += load
		}
	}
	return room >= s.total
}
