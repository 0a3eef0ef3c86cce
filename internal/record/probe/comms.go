package probe

import (
	"fmt"
	"math"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A comm is a communicator as one process knows it.
type comm struct {
	maker, name      string
	parent, tag      int
	members, remote  group // world ranks
	sources, targets group // ranks in members
	hasNeighbours    bool

	index int32   // in Program.Comms, from Link
	peers []int32 // whom its ranks name, shared by all processes
}

// A group lists ranks as triples of first, count and stride, so that a process's memory does not grow with the job.
type group []int

func (g group) ranks() []int32 {
	var ranks []int32
	for triple := range slices.Chunk(g, 3) {
		for i := range triple[1] {
			ranks = append(ranks, int32(triple[0]+i*triple[2]))
		}
	}
	return ranks
}

// group reads ranks below size, or None.
func (f *fields) group(size int) group {
	g, total := f.numbers(), 0
	for triple := range slices.Chunk(g, 3) {
		if len(triple) == 3 && triple[1] > 0 {
			first, last := triple[0], triple[0]+(triple[1]-1)*triple[2]
			if total += triple[1]; min(first, last) >= -1 && max(first, last) < size && total <= maxRanks {
				continue
			}
		}
		f.fail("%v is not a range of ranks below %d", triple, size)
		return nil
	}
	return g
}

func (p *Process) parseComm(key string, f *fields) {
	if key == "comm" {
		n := f.number(len(p.comms), len(p.comms))
		c := comm{maker: f.text(), parent: f.number(-1, n-1), tag: f.number(math.MinInt32, math.MaxInt32), index: int32(n)}
		c.members, c.remote = f.group(p.Size), f.group(p.Size)
		if len(c.members) == 0 && c.parent >= 0 {
			c.members, c.remote = p.comms[c.parent].members, p.comms[c.parent].remote
		}
		if n == 0 && (c.parent >= 0 || len(c.members) != 3 || c.members[1] != p.Size) {
			f.fail("the first communicator is not MPI_COMM_WORLD")
		}
		p.comms = append(p.comms, c)
		return
	}
	if n := f.number(0, len(p.comms)-1); f.err == nil && key == "name" {
		p.comms[n].name = f.text()
	} else if f.err == nil {
		c := &p.comms[n]
		c.sources, c.targets, c.hasNeighbours = f.group(maxRanks), f.group(maxRanks), true
	}
}

// An origin is what all members of a new communicator agree on. They make those
// of one origin in the same order, since making one is collective.
type origin struct {
	parent int32
	tag    int
	groups string
}

type identity struct {
	origin
	nth int
}

// Link gives each communicator one index on all ranks, and returns them all. It
// must be called before a process's calls are read. Processes may be nil.
func Link(processes []*Process) []traffic.Comm {
	var comms []traffic.Comm
	indexes := map[identity]int32{}
	for _, p := range processes {
		if p == nil {
			continue
		}
		made := map[origin]int{}
		for i := range p.comms {
			c := &p.comms[i]
			first, second := c.members, c.remote
			flipped := len(second) > 0 && slices.Compare(second, first) < 0
			if flipped {
				first, second = second, first
			}
			o := origin{traffic.None, c.tag, fmt.Sprint(first, second)}
			if c.parent >= 0 {
				o.parent = p.comms[c.parent].index
			} else if c.maker == "MPI_COMM_SELF" {
				o.tag = -1 // not to be taken for a world of one rank
			}
			id, known := identity{o, made[o]}, false
			made[o]++
			if c.index, known = indexes[id]; !known && (i > 0 || len(comms) == 0) { // a damaged world is still the world
				c.index, indexes[id] = int32(len(comms)), int32(len(comms))
				comms = append(comms, traffic.Comm{Name: c.defaultName(), Members: first.ranks(), Remote: second.ranks()})
			}
			c.share(&comms[c.index], int32(p.Rank), flipped)
		}
	}
	return comms
}

func (c *comm) defaultName() string {
	switch c.maker {
	case "MPI_COMM_WORLD", "MPI_COMM_SELF":
		return c.maker
	case "":
		return fmt.Sprintf("communicator %d", c.index)
	}
	return fmt.Sprintf("communicator %d (%s)", c.index, c.maker)
}

// share adds what this rank knows to the communicator of all ranks.
func (c *comm) share(all *traffic.Comm, rank int32, flipped bool) {
	if c.peers = all.Members; len(all.Remote) > 0 && !flipped {
		c.peers = all.Remote
	}
	if c.name != "" {
		all.Name = c.name
	}
	if !c.hasNeighbours {
		return
	}
	if all.Sources == nil {
		all.Sources, all.Targets = map[int32][]int32{}, map[int32][]int32{}
	}
	inWorld := func(g group) []int32 {
		ranks := g.ranks()
		for i, r := range ranks {
			ranks[i] = c.worldRank(r)
		}
		return ranks
	}
	all.Sources[rank], all.Targets[rank] = inWorld(c.sources), inWorld(c.targets)
}

// worldRank is None for a rank that is not in the communicator, which MPI will have refused.
func (c *comm) worldRank(rank int32) int32 {
	if uint(rank) < uint(len(c.peers)) {
		return c.peers[rank]
	} else if rank == traffic.AnySource {
		return rank
	}
	return traffic.None
}
