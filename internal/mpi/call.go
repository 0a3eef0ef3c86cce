package mpi

import (
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Call holds the arguments of any call that a [Caller] makes. It names
// communicators, requests and buffers by number, so it suits any library.
type Call struct {
	// Size is the bytes given and Room the bytes taken, for each peer where a
	// collective has one count for all. Out and In are their offsets in the buffers.
	Size, Room, Out, In int64
	Comm, Made          int32 // Made is traffic.None for a rank that a split leaves out
	// Peer is a destination, a root or the key of a split. Ranks count within Comm.
	Peer, Tag         int32
	Source, SourceTag int32 // may be traffic.AnySource and traffic.AnyTag
	Request           int32
	// Give and Take are Lists: of counts and then their offsets, of requests, or of ranks.
	Give, Take List
	Function   traffic.Function
	Operator   traffic.Operator
}

// Needs says what a process's calls refer to.
type Needs struct {
	Comms, Requests int
	Lists           []int32
	Memory          int64 // that the offsets of buffers lie in
	Buffered        int64 // the most that MPI_Bsend may have to hold
}

// A List is a place in an array of numbers, which holds its length and then its items.
type List int32

// Items returns the list's numbers.
func (l List) Items(lists []int32) []int32 { return lists[l+1:][:lists[l]] }

// A parameter is one argument of a C function.
type parameter uint8

const (
	out parameter = iota
	size
	sizeType
	in
	room
	roomType
	terms // the count of a reduction
	termType
	op
	peer
	tag
	source
	sourceTag
	comm
	commAddress
	made
	colour
	group
	request
	requests
	flag
	status
	zero
	infoNull
	byteType
	byteOp
	giveLength
	give
	giveOffsets
	takeLength
	take
	takeOffsets
)

var (
	sending   = []parameter{out, size, sizeType, peer, tag, comm}
	receiving = []parameter{in, room, roomType, source, sourceTag, comm}
	reducing  = []parameter{out, in, terms, termType, op, comm}
	each      = []parameter{out, size, sizeType, in, room, roomType, comm}
	rooted    = []parameter{out, size, sizeType, in, room, roomType, peer, comm}
	gathering = []parameter{out, size, sizeType, in, take, takeOffsets, byteType, comm}
	varying   = []parameter{out, give, giveOffsets, byteType, in, take, takeOffsets, byteType, comm}
)

// parameters lists what a Caller can call. A second name is the non-blocking form.
var parameters = map[string][]parameter{
	"Send Isend": sending, "Ssend Issend": sending, "Bsend Ibsend": sending,
	"Recv Irecv": append(receiving, status),
	"Sendrecv":   {out, size, sizeType, peer, tag, in, room, roomType, source, sourceTag, comm, status},
	"Probe":      {source, sourceTag, comm, status},
	"Iprobe":     {source, sourceTag, comm, flag, status},
	"Wait":       {request, status},
	"Waitall":    {giveLength, requests, status},
	"Test":       {request, flag, status},

	"Barrier Ibarrier":     {comm},
	"Bcast Ibcast":         {in, size, sizeType, peer, comm},
	"Reduce Ireduce":       {out, in, terms, termType, op, peer, comm},
	"Allreduce Iallreduce": reducing, "Scan Iscan": reducing, "Exscan Iexscan": reducing,
	"Reduce_scatter_block Ireduce_scatter_block": reducing,
	"Reduce_scatter Ireduce_scatter":             {out, in, give, byteType, byteOp, comm},
	"Allgather Iallgather":                       each, "Alltoall Ialltoall": each,
	"Neighbor_allgather Ineighbor_allgather": each, "Neighbor_alltoall Ineighbor_alltoall": each,
	"Gather Igather": rooted, "Scatter Iscatter": rooted,
	"Allgatherv Iallgatherv": gathering, "Neighbor_allgatherv Ineighbor_allgatherv": gathering,
	"Alltoallv Ialltoallv": varying, "Neighbor_alltoallv Ineighbor_alltoallv": varying,
	"Gatherv Igatherv":   {out, size, sizeType, in, take, takeOffsets, byteType, peer, comm},
	"Scatterv Iscatterv": {out, give, giveOffsets, byteType, in, room, roomType, peer, comm},

	"Comm_dup Comm_idup":         {comm, made},
	"Comm_split":                 {comm, colour, peer, made},
	"Comm_create_group":          {comm, group, tag, made},
	"Dist_graph_create_adjacent": {comm, takeLength, take, take, giveLength, give, give, infoNull, zero, made}, // the ranks serve as weights
	"Comm_free":                  {commAddress},
	"Pcontrol":                   {tag},
}

type signature struct {
	parameters  []parameter
	nonBlocking traffic.Function
	// The parameters start with those of sending, or of receiving.
	sends, receives bool
}

// signatures is indexed by function.
var signatures = func() []signature {
	all := make([]signature, traffic.Functions())
	for names, list := range parameters {
		blocking, other, both := strings.Cut(names, " ")
		all[Function(blocking)].parameters = list
		if both {
			if list[len(list)-1] == status {
				list = list[:len(list)-1]
			}
			all[Function(blocking)].nonBlocking = Function(other)
			all[Function(other)].parameters = append(list[:len(list):len(list)], request)
		}
	}
	for i, s := range all {
		start := s.parameters[:min(len(s.parameters), len(sending))]
		all[i].sends, all[i].receives = slices.Equal(start, sending), slices.Equal(start, receiving)
	}
	return all
}()

// Function finds a function that must exist by its name without "MPI_".
func Function(name string) traffic.Function {
	f, ok := traffic.Lookup("MPI_" + name)
	if !ok {
		panic("mpi: no function " + name)
	}
	return f
}

// NonBlocking gives MPI_Isend for MPI_Send, and so on.
func NonBlocking(f traffic.Function) traffic.Function { return signatures[f].nonBlocking }
