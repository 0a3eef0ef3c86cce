package inorder

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

// collective replays a call that all members of a communicator make.
func (c *compiler) collective() {
	call := c.call
	if call.Comm == traffic.None || !c.keepsCollective(call.Comm, call.Enter) {
		return
	}
	if call.Function.Class() == traffic.Managing {
		c.manage()
		return
	}
	comm := c.use(call.Comm)
	if comm == nil || len(comm.Remote) > 0 {
		c.skip()
		return
	}
	made, out, in := c.shape(call, comm)
	if len(call.Posted) > 0 {
		c.post(&call.Posted[0], made, out, in)
		return
	}
	made.Out, made.In = c.Buffer(out), c.Buffer(in)
	c.add(Action{Kind: Make, Call: made})
	c.Release(made.In, in, in)
	c.Release(made.Out, out, out)
}

// sameEverywhere lists the collectives whose one size says all, which is all that MPI_Start records.
var sameEverywhere = []string{"MPI_Barrier", "MPI_Bcast", "MPI_Reduce", "MPI_Allreduce", "MPI_Scan", "MPI_Exscan", "MPI_Allgather", "MPI_Alltoall"}

func (c *compiler) persistent(r *traffic.Request) {
	if !c.keepsCollective(r.Comm, c.call.Enter) {
		return
	}
	comm := c.use(r.Comm)
	if comm == nil || len(comm.Remote) > 0 || !slices.Contains(sameEverywhere, r.Function.String()) {
		c.skip()
		return
	}
	made, out, in := c.shape(&traffic.Call{Function: r.Function, Comm: r.Comm, Root: r.Peer, Bytes: r.Size}, comm)
	c.post(r, made, out, in)
}

var alltoallv = map[bool]traffic.Function{false: mpi.Function("Alltoallv"), true: mpi.Function("Neighbor_alltoallv")}

// shape returns the blocking form of a collective, and the sizes of its two buffers.
func (c *compiler) shape(call *traffic.Call, comm *communicator) (made mpi.Call, out, in int64) {
	made = mpi.Call{Function: call.Function.Blocking(), Operator: call.Operator, Comm: call.Comm, Size: call.Bytes}
	if call.Root >= 0 {
		made.Peer = comm.rank(call.Root)
	}
	name, neighbours := strings.CutPrefix(strings.ToLower(made.Function.String()[len("MPI_"):]), "neighbor_")
	targets, sources := comm.members, comm.members
	if neighbours {
		targets, sources = comm.Targets[c.rank], comm.Sources[c.rank]
	}
	to, from, root := int64(max(1, len(targets))), int64(max(1, len(sources))), call.Root == c.rank
	out, in = call.Bytes, call.Bytes
	switch name {
	case "allgather", "gather":
		made.Room, in = made.Size, 0
		if neighbours {
			made.Room = max(made.Size, call.Received/from)
		}
		if root || name == "allgather" {
			in = made.Room * from
		}
	case "alltoall":
		made.Size = call.Bytes / to
		made.Room = max(made.Size, call.Received/from)
		in = made.Room * from
	case "reduce_scatter_block":
		made.Size = call.Bytes / to
	case "scatter":
		if made.Size = call.Received; root {
			made.Size = call.Bytes / to
		}
		made.Room, in = made.Size, made.Size
	case "reduce_scatter":
		made.Give, out = c.counts(call.BytesTo, targets)
		in = out
	case "scatterv":
		made.Give, out = c.counts(call.BytesTo, targets)
		if made.Room = call.Received; root && len(call.BytesTo) == len(targets) {
			made.Room = call.BytesTo[made.Peer]
		}
		in = made.Room
	case "gatherv", "allgatherv":
		made.Take, in = c.counts(call.ReceivedFrom, sources)
	case "alltoallv", "alltoallw":
		made.Function, made.Size = alltoallv[neighbours], 0
		made.Give, out = c.counts(call.BytesTo, targets)
		made.Take, in = c.counts(largestOfEach(call.ReceivedFrom, sources, neighbours), sources)
	}
	return made, out, in
}

// counts lists the bytes for each peer, and then their offsets.
func (c *compiler) counts(bytes []int64, peers []int32) (list mpi.List, total int64) {
	var counts, offsets []int32
	for i, n := range bytes {
		if i < len(peers) && peers[i] != traffic.None {
			counts, offsets, total = append(counts, int32(n)), append(offsets, int32(total)), total+n
		}
	}
	if total > math.MaxInt32 {
		c.err = fmt.Errorf("an %s of rank %d moves over 2 GiB, which a replay cannot; choose another --step", c.call.Function, c.rank)
	}
	return c.List(append(counts, offsets...)...), total
}

// largestOfEach gives a neighbour that stands twice room for either block. A ring of two
// pairs them crosswise, and the graph that stands in for it pairs them in order.
func largestOfEach(bytes []int64, sources []int32, neighbours bool) []int64 {
	if !neighbours || len(bytes) != len(sources) {
		return bytes
	}
	largest := slices.Clone(bytes)
	for i := range sources {
		for j := range sources {
			if sources[i] == sources[j] {
				largest[i] = max(largest[i], bytes[j])
			}
		}
	}
	return largest
}
