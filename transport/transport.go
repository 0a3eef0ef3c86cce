// Package transport is the boundary between a replay and MPI. Packages inject
// and poll drive a [Port] and write what they see into [Record]s.
//
// Times are nanoseconds on the port's monotonic clock. Zero means that
// something has not happened.
package transport

import "math"

// Never is later than any time.
const Never int64 = math.MaxInt64

// An ID is the index of a request in its process's plan.
type ID = int32

// Op is the MPI call that posts a request.
type Op uint8

// The three ways in which SWIFT posts a request.
const (
	Irecv Op = iota
	Isend
	Issend
)

func (o Op) String() string { return [...]string{"MPI_Irecv", "MPI_Isend", "MPI_Issend"}[o] }

// A Request holds the arguments of a post call.
type Request struct {
	Size int64
	Peer int32 // a process, which under folding is not the logged rank
	Tag  int32
	Comm uint16 // the subtype, whose communicator it uses
	Op   Op
}

// A Call holds the clock on both sides of one MPI call.
type Call struct{ Enter, Return int64 }

// Pending is what a test gives in place of a length for an unfinished request.
const Pending int64 = -1

// MaxBatch is the most requests that one Testsome takes.
const MaxBatch = 128

// A Port makes the MPI calls of one goroutine. A request has one owner at a
// time, which may pass it to the owner of another port. No method allocates,
// except to return an error.
type Port interface {
	Now() int64
	Post(id ID) (Call, error)
	// Test gives the length that a finished receive got, 0 for a finished send, or Pending.
	Test(id ID) (call Call, length int64, err error)
	// Testsome tests several requests in one call, and fills lengths as Test would.
	Testsome(ids []ID, lengths []int64) (Call, error)
}

// A Record is the history of one request in one pass. It fills one cache line,
// and result files hold it as it is.
type Record struct {
	Due    int64 // when the pace wanted it posted
	Enter  int64 // the entry to the post call
	Posted int64 // the return of the post call
	Missed int64 // the return of the last test that failed
	Tested int64 // the entry to the test that succeeded
	// Done is the return of that test. Injectors read it while a pass runs, so
	// it is written last, and atomically.
	Done   int64
	Length int64 // bytes received
	Tests  int64
}
