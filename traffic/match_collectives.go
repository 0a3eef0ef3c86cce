package traffic

import "slices"

// A Meeting is one collective operation: the same place in the order of every
// member's collective calls on a communicator.
type Meeting struct {
	Comm   int32
	Number int64 // from 0, on Comm
	// Arrivals has one for each of Members and then of Remote.
	Arrivals []Arrival
	// First and Last are the first and the latest to have entered. Root is nil until the root has.
	First, Last, Root *Arrival
	// Entered counts the members that have come, of Expected with records.
	Entered, Expected int
	// Mismatched says that the members disagree on the function or the root.
	Mismatched bool
	Note       Note

	gone int
}

// An Arrival is one member's entry to a Meeting.
type Arrival struct {
	Rank, Site, Root int32
	Function         Function // in its blocking form
	Entered          Time     // Never if the member has not come
	Op               *Op      // nil unless the member is still in it
	Note             Note
}

// A group is the state of one communicator.
type group struct {
	members []int32
	index   map[int32]int // of a large group that is not in the order of the world
	begun   []int64       // collectives, by member
	dropped []int64       // of those, by member; nil if none
	open    []*Meeting    // in order, from number first; nil where all have left
	first   int64
	spare   []*Meeting
}

func (w *Walk) group(comm int32) *group {
	if g := w.groups[comm]; g != nil {
		return g
	}
	c := &w.program.Comms[comm]
	g := &group{members: c.Members, first: int64(Never)}
	if len(c.Remote) > 0 {
		g.members = slices.Concat(c.Members, c.Remote)
	}
	g.begun = make([]int64, len(g.members))
	for i, rank := range g.members {
		if !w.recorded(rank) {
			continue
		}
		if d := w.program.Ranks[rank].Dropped; d != nil {
			g.begun[i], g.dropped = d.Collectives[comm], g.begun
		}
		g.first = min(g.first, g.begun[i])
	}
	g.dropped = slices.Clone(g.dropped)
	w.groups[comm] = g
	return g
}

func (w *Walk) recorded(rank int32) bool { return w.isRank(rank) && len(w.Threads[rank]) > 0 }

// smallGroup is the size up to which a search beats a map.
const smallGroup = 16

func (g *group) indexOf(rank int32) int {
	if int(rank) < len(g.members) && g.members[rank] == rank {
		return int(rank)
	}
	if len(g.members) <= smallGroup {
		return slices.Index(g.members, rank)
	}
	if g.index == nil {
		g.index = make(map[int32]int, len(g.members))
		for i, member := range g.members {
			g.index[member] = i + 1
		}
	}
	return g.index[rank] - 1
}

// mostAhead bounds how far a member can be ahead of all others. Only damage to
// the counts of dropped calls takes it further.
const mostAhead = 1 << 20

func (w *Walk) arrive(op *Op) {
	if uint32(op.Comm) >= uint32(len(w.groups)) {
		return
	}
	g := w.group(op.Comm)
	i := g.indexOf(op.Rank)
	if i < 0 || uint64(g.begun[i]-g.first) > uint64(len(g.open)+mostAhead) {
		return
	}
	at := int(g.begun[i] - g.first)
	for len(g.open) <= at {
		g.open = append(g.open, w.newMeeting(g, op.Comm))
	}
	g.begun[i]++
	m := g.open[at]
	a := &m.Arrivals[i]
	*a = Arrival{Rank: op.Rank, Site: op.Site, Root: op.Peer, Function: op.Function, Entered: op.Posted, Op: op}
	op.Meeting, op.place = m, int64(i)
	if m.Entered++; m.First == nil {
		m.First = a
	}
	if m.Last = a; a.Root == a.Rank {
		m.Root = a
	}
	// The two groups of an intercommunicator name the root differently, and make it with different calls.
	if inter := len(w.program.Comms[op.Comm].Remote) > 0; !inter && (a.Function != m.First.Function || a.Root != m.First.Root) {
		m.Mismatched = true
	}
}

func (w *Walk) newMeeting(g *group, comm int32) (m *Meeting) {
	if n := len(g.spare); n > 0 {
		m, g.spare = g.spare[n-1], g.spare[:n-1]
	} else {
		m = &Meeting{Arrivals: make([]Arrival, len(g.members))}
	}
	*m = Meeting{Comm: comm, Number: g.first + int64(len(g.open)), Arrivals: m.Arrivals}
	for i, rank := range g.members {
		m.Arrivals[i] = Arrival{Rank: rank, Site: None, Root: None, Entered: Never}
		if w.recorded(rank) && (g.dropped == nil || g.dropped[i] <= m.Number) {
			m.Expected++
		}
	}
	return m
}

// Whole reports whether every member's entry is in the records, or can still come.
func (m *Meeting) Whole() bool { return m.Expected == len(m.Arrivals) }

// keptMismatches bounds Leftover.Mismatched: after one, every later collective may be out of step.
const keptMismatches = 16

func (w *Walk) leave(op *Op) {
	m, g := op.Meeting, w.groups[op.Comm]
	m.Arrivals[op.place].Op = nil
	w.spare = append(w.spare, op)
	if m.gone++; m.gone < m.Expected {
		return
	}
	g.open[m.Number-g.first] = nil
	if m.Mismatched && len(w.left.Mismatched) < keptMismatches {
		w.left.Mismatched = append(w.left.Mismatched, m)
	} else {
		g.spare = append(g.spare, m)
	}
	for len(g.open) > 0 && g.open[0] == nil {
		if g.first++; len(g.open) == 1 {
			g.open = g.open[:0]
		} else {
			g.open = g.open[1:]
		}
	}
}
