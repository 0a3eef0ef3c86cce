package inorder

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

var (
	commDup, commSplit    = mpi.Function("Comm_dup"), mpi.Function("Comm_split")
	commFree, disconnect  = mpi.Function("Comm_free"), mpi.Function("Comm_disconnect")
	createGroup, newGraph = mpi.Function("Comm_create_group"), mpi.Function("Dist_graph_create_adjacent")
)

// A communicator is one that the script has. It stands for an intercommunicator
// by holding both groups, which serves messages but not collectives.
type communicator struct {
	*traffic.Comm
	members []int32
	ranks   map[int32]int32
	made    *place      // with several lanes
	used    map[int]int // the latest step of each of them
}

// newCommunicator returns nil for one that reaches outside the job.
func newCommunicator(of *traffic.Comm) *communicator {
	c := &communicator{Comm: of, members: of.Members}
	if len(of.Remote) > 0 {
		c.members = slices.Sorted(slices.Values(slices.Concat(of.Members, of.Remote)))
	}
	if len(c.members) == 0 || slices.Contains(c.members, traffic.None) {
		return nil
	}
	return c
}

// rank turns a world rank into one of the communicator, and leaves a wildcard as it is.
func (c *communicator) rank(world int32) int32 {
	if world < 0 || int(world) < len(c.members) && c.members[world] == world {
		return world
	}
	if c.ranks == nil {
		c.ranks = make(map[int32]int32, len(c.members))
		for i, member := range c.members {
			c.ranks[member] = int32(i)
		}
	}
	return c.ranks[world]
}

// use returns a communicator that the current call needs, or nil if the script cannot have it.
func (c *compiler) use(index int32) *communicator {
	if index < 0 {
		return nil
	}
	if c.comms[index] == nil {
		if c.comms[index] = newCommunicator(&c.program.Comms[index]); c.comms[index] != nil && index != traffic.World {
			c.Inherited = append(c.Inherited, index)
		}
	}
	return c.comms[index]
}

// manage replays a call that makes or frees a communicator. A copy stays a copy,
// and any other is made by a split, or by its members alone if it has no parent.
func (c *compiler) manage() {
	call, f := c.call, c.call.Function.Blocking()
	var child *communicator
	if call.Made != traffic.None {
		child = newCommunicator(&c.program.Comms[call.Made])
		c.comms[call.Made] = child
	}
	parent, made := c.use(call.Comm), mpi.Call{Function: commSplit, Comm: call.Comm, Made: traffic.None}
	if child != nil {
		made.Made, made.Peer = call.Made, child.rank(c.rank)
	}
	switch {
	case parent == nil:
		c.skip()
		return
	case f == commFree || f == disconnect:
		made.Function = commFree
	case call.Comm == call.Made:
		made = c.create(call.Made, child)
	case child != nil && child.Sources != nil && slices.Equal(child.members, parent.members):
		c.add(Action{Kind: Make, Call: c.graph(call.Comm, call.Made, child, c.rank)})
		return
	case slices.Contains(f.Parameters(), "+copies"):
		made.Function = commDup
	}
	if len(call.Posted) > 0 {
		c.post(&call.Posted[0], made, 0, 0)
		return
	}
	if c.add(Action{Kind: Make, Call: made}); child != nil && child.Sources != nil {
		c.add(Action{Kind: Make, Call: c.graph(call.Made, call.Made, child, c.rank)})
	}
}

// lowestTagLimit is the least MPI_TAG_UB that the standard allows.
const lowestTagLimit = 32767

func (s *Script) create(index int32, c *communicator) mpi.Call {
	return mpi.Call{Function: createGroup, Comm: traffic.World, Made: index, Tag: index % lowestTagLimit, Give: s.List(c.members...)}
}

// graph gives a communicator its neighbours, whatever kind of topology they came from.
func (s *Script) graph(from, index int32, c *communicator, rank int32) mpi.Call {
	list := func(neighbours []int32) mpi.List {
		var ranks []int32
		for _, n := range neighbours {
			if n != traffic.None {
				ranks = append(ranks, c.rank(n))
			}
		}
		return s.List(ranks...)
	}
	return mpi.Call{Function: newGraph, Comm: from, Made: index, Give: list(c.Targets[rank]), Take: list(c.Sources[rank])}
}

// Prologue returns the steps that make the communicators which any process inherits.
func (s *Script) Prologue(p *traffic.Program, rank int32, inherited []int32) (steps []Step) {
	add := func(call mpi.Call) {
		steps = append(steps, Step{Action: s.number(Action{Kind: Make, Call: call, Site: traffic.None})})
	}
	for _, index := range slices.Compact(slices.Sorted(slices.Values(inherited))) {
		if c := newCommunicator(&p.Comms[index]); slices.Contains(c.members, rank) {
			if add(s.create(index, c)); c.Sources != nil {
				add(s.graph(index, index, c, rank))
			}
		}
	}
	return steps
}
