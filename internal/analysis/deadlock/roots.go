package deadlock

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// A root is why some ranks cannot go on. It is proven if no more time could help.
type root struct {
	finding.Finding
	proven bool
}

// rootsKept bounds the findings: a symmetric mistake makes a knot of every pair of ranks.
const rootsKept = 10

// roots explains each knot of the wait-for graph that holds a rank up.
func (p program) roots() (roots []root) {
	waits := p.waitsByRank()
	if f, found := p.mismatch(); found && slices.ContainsFunc(waits, func(w []wait) bool { return w != nil }) {
		return []root{{p.timed(f), true}} // It puts every later collective out of step.
	}
	waiters := make([]*wait, len(waits)) // one for each rank that is waited for
	for _, list := range waits {
		for i, w := range list {
			for _, on := range w.on {
				if waiters[on] == nil {
					waiters[on] = &list[i]
				}
			}
		}
	}
	for _, knot := range knots(waits) {
		rank := knot[0]
		var r root
		switch at := p.position(rank); {
		case slices.ContainsFunc(waits[rank], func(w wait) bool { return w.on != nil }):
			r = root{p.deadlock(knot, waits), true}
		case at.Outside || p.finalised(rank):
			if waiters[rank] == nil {
				continue
			}
			r = root{p.abandoned(rank, *waiters[rank]), !at.Outside}
		case p.Ranks[rank].Ending.Stuck >= settled || p.Ranks[rank].Ending.State == traffic.Hung:
			facts := finding.NoCompletion{Doing: at}
			if waits[rank] != nil {
				facts.Wait = new(p.operation(waits[rank][0].op))
			}
			r.Finding = finding.Finding{Rank: rank, Site: at.Site, Facts: facts}
		default:
			continue
		}
		r.Finding = p.timed(r.Finding)
		if roots = append(roots, r); len(roots) == rootsKept {
			break
		}
	}
	return roots
}

// timed gives a finding the longest time that any rank had been stuck.
func (p program) timed(f finding.Finding) finding.Finding {
	for _, r := range p.Ranks {
		f.Time = max(f.Time, r.Ending.Stuck)
	}
	f.Passes = 1
	return f
}

// abandoned explains a wait for a rank that is in no call that could end it.
func (p program) abandoned(rank int, w wait) finding.Finding {
	if w.op.Meeting != nil {
		return p.absence(w.op, rank)
	}
	if f, found := p.nearMatch([]wait{w}); found && p.finalised(rank) {
		return f
	}
	at := p.position(rank)
	return finding.Finding{Rank: rank, Site: at.Site, Facts: finding.Abandoned{Wait: p.operation(w.op), Doing: at}}
}

// deadlock explains ranks that wait for each other, by the most particular mistake that fits.
func (p program) deadlock(knot []int, waits [][]wait) finding.Finding {
	cycle := cycleIn(knot, waits)
	if f, found := p.nearMatch(cycle); found {
		return f
	}
	var collectives []int // places in the cycle
	facts := finding.Deadlock{}
	for i, w := range cycle {
		if w.op.Meeting != nil {
			collectives = append(collectives, i)
		}
		facts.Waits = append(facts.Waits, finding.Blocked{Operation: p.operation(w.op), On: int(cycle[(i+1)%len(cycle)].op.Rank)})
		facts.Buffered = facts.Buffered || w.op.Kind == traffic.StandardSend
	}
	if len(collectives) == 1 && !facts.Buffered {
		i := collectives[0]
		return p.absence(cycle[i].op, facts.Waits[i].On)
	}
	return finding.Finding{Rank: facts.Waits[0].Rank, Site: facts.Waits[0].Site, Facts: facts}
}

// cycleIn follows the waits of a knot until they come round. It begins at the cycle's lowest rank.
func cycleIn(knot []int, waits [][]wait) (path []wait) {
	visited := map[int]int{}
	for rank := knot[0]; ; {
		if start, seen := visited[rank]; seen {
			path = path[start:]
			lowest := slices.MinFunc(path, func(a, b wait) int { return int(a.op.Rank - b.op.Rank) })
			first := slices.IndexFunc(path, func(w wait) bool { return w.op == lowest.op })
			return slices.Concat(path[first:], path[:first])
		}
		w := waits[rank][slices.IndexFunc(waits[rank], func(w wait) bool { return w.on != nil })]
		visited[rank], path = len(path), append(path, w)
		// A wildcard receive waits for its own rank too, but another is the likelier.
		rank = w.on[max(0, slices.IndexFunc(w.on, func(on int) bool { return on != rank }))]
	}
}

// absence blames the rank that stayed away, or the few that came if most stayed away.
func (p program) absence(op *traffic.Op, rank int) finding.Finding {
	entered, absent := attendance(op.Meeting)
	facts := finding.Absence{Collective: p.operation(op), Entered: entered, Absent: absent, Doing: p.position(rank)}
	if len(entered) < len(absent) && !facts.Doing.Outside {
		rank = int(op.Rank)
	}
	return finding.Finding{Rank: rank, Site: facts.Collective.Site, Facts: facts}
}
