package mpiuse

import "math"

// Ticks counts the CPU ticks of the rank that wrote a log.
type Ticks int64

// Never is the completion time of a request that the log leaves open.
const Never Ticks = math.MaxInt64

// A Row is one line of a log: a post or a completion. It holds no pointers.
type Row struct {
	Stic, Etic, Dtic Ticks
	Size             int64 // bytes; never negative, even on a completion
	Sum              int64
	Step             int32
	Rank, Peer       int32
	Tag              int32
	File, Line       int32  // File indexes Step.Files
	Subtype          uint16 // indexes Step.Subtypes
	IType            int16
	Send             bool // else a receive
	Post             bool // else a completion
}

// A Request is a post joined with its completion. It holds no pointers.
type Request struct {
	Posted, Done Ticks // since the step began on its rank; Done may be Never
	Size         int64
	Peer, Tag    int32
	File, Line   int32  // of the post; File indexes Step.Files
	Subtype      uint16 // indexes Step.Subtypes
	Send         bool   // else a receive
}

// A Subtype is a kind of data, which has a communicator of its own. The name
// identifies it: the number drifts between versions of SWIFT.
type Subtype struct {
	Name   string
	Number int
}

// A Hold is a stretch that a rank lost inside MPI or to the operating system.
// Only logs exported from a replay have them, as comment lines.
type Hold struct {
	Rank     int32
	From, To Ticks
}

// A Step is the traffic of one time step.
type Step struct {
	Number int
	// Requests is indexed by rank, up to the highest rank that the log names as
	// a writer or a peer. Each rank's requests are in posting order.
	Requests [][]Request
	Subtypes []Subtype
	Files    []string
	Holds    []Hold
	// Dump says that the rows come from hang dumps, whose times count from the
	// start of each process.
	Dump bool
	// Footless lists the ranks whose logs start as SWIFT's do, and lack the footer
	// that it always writes. If requests are open too, they were cut short.
	Footless []int
}

// A Ref names Step.Requests[Rank][Index].
type Ref struct{ Rank, Index int32 }

// A Pair is a send and the receive that MPI matches with it.
type Pair struct{ Send, Recv Ref }

// At returns the request that r names.
func (s *Step) At(r Ref) *Request { return &s.Requests[r.Rank][r.Index] }
