package traffic

import "iter"

// A Program is every MPI call that a run made, in the order of each thread.
// Only a recording has one. Its times count from the first return of MPI_Init.
type Program struct {
	Ranks []Rank
	Comms []Comm // Comms[World] is MPI_COMM_WORLD
	Sites []Site
	// Calls reads one thread's calls from their start, in order. Any number of
	// threads can be read at once, in memory that does not grow with the run.
	// The Call and its slices are overwritten by the next one.
	Calls func(rank, thread int) iter.Seq2[*Call, error]
}

// A Rank is one process of a program.
type Rank struct {
	Threads int // that called MPI; thread 0 initialised it
	// Start is the return of MPI_Init. End is the entry to MPI_Finalize, or else
	// the last time that the process was seen alive.
	Start, End Time
	Ending     Ending
	Calls      int64 // that the Program holds, for a progress bar
}

// World indexes MPI_COMM_WORLD in Program.Comms.
const World int32 = 0

// A Comm is a communicator. Its index is the same on every rank.
type Comm struct {
	Name    string
	Members []int32 // world ranks, by rank in the communicator
	Remote  []int32 // the other group of an intercommunicator
}

// A Site is the place in the program's own code that made a call.
type Site struct {
	Function string
	File     string // empty without debug information
	Line     int
	Offset   uint64 // from the start of Function, or of Object if that is unknown
	Object   string // the executable or library
}

// None stands for a rank, communicator or site that a call does not have.
const None int32 = -1

// The wildcards of a receive or probe.
const (
	AnySource int32 = -2
	AnyTag    int32 = -2
)

// A Call is one MPI call, or an unbroken run of tests or probes that all failed.
// Every rank in it is a world rank.
type Call struct {
	Enter, Exit Time // Exit is Never if the records end inside the call
	Function    Function
	Site        int32 // indexes Program.Sites
	Comm        int32 // of a collective, or of a call that makes or frees a communicator
	Root        int32
	Bytes       int64 // that this rank gave to a collective, or moved in a one-sided or file call
	// Posted holds the requests that the call started, and Done those that it
	// completed. A blocking send or receive has its request in both.
	Posted []Request
	Done   []Completion
	// Awaited holds the requests that a wait or test asked for and left open.
	Awaited []RequestID
	// Count is the number of calls, 1 unless this is a run. Inside is the time spent in them.
	Count  int64
	Inside Time
	// Starved is the time that the thread was runnable without a core, inside
	// this call. StarvedBefore is the same since the call before.
	Starved, StarvedBefore Time
}

// A RequestID numbers a rank's requests. No number is used twice.
type RequestID int64

// A Request is one send, receive or non-blocking collective, as it was posted.
type Request struct {
	ID        RequestID
	Kind      RequestKind
	Comm      int32
	Peer, Tag int32
	Size      int64 // bytes sent, or the room in a receive's buffer
}

// RequestKind says what a request does.
type RequestKind uint8

// The kinds of request.
const (
	Receive RequestKind = iota
	StandardSend
	SynchronousSend
	BufferedSend
	ReadySend
	Probe      // looks for a message and leaves it unreceived
	Collective // the call that posted it says which
	Other      // one-sided, file or generalised
)

// A Completion is the end of a request. For a receive or probe, Peer, Tag and
// Size are those of the message that MPI matched.
type Completion struct {
	ID        RequestID
	Peer, Tag int32
	Size      int64
	Cancelled bool
}
