package traffic

import "iter"

// A Program is every MPI call that a run made, in the order of each thread.
// Only a recording has one. Its times count from the first return of MPI_Init.
type Program struct {
	Ranks []Rank
	Comms []Comm // Comms[World] is MPI_COMM_WORLD
	Sites []Site
	Setup Setup
	// Calls reads one thread's calls from their start, in order. Any number of
	// threads can be read at once, in memory that does not grow with the run.
	// The Call and its slices are overwritten by the next one.
	Calls func(rank, thread int) iter.Seq2[*Call, error]
}

// A Rank is one process of a program.
type Rank struct {
	Threads int // that called MPI; thread 0 initialised it
	Level   int // of thread support that MPI granted, from MPI_THREAD_SINGLE (0) to MPI_THREAD_MULTIPLE (3)
	// Start is the return of MPI_Init. End is the entry to MPI_Finalize, or else
	// the last time that the process was seen alive.
	Start, End Time
	Ending     Ending
	Calls      int64 // that the Program holds, for a progress bar
	// Dropped sums the oldest calls, if a size limit took them. It is nil otherwise.
	Dropped *Dropped
}

// Dropped is what remains of calls that a recording no longer holds. Later
// calls may complete requests that these posted.
type Dropped struct {
	Until  Time // every call that began later is kept
	Totals []Total
	// Messages counts what they sent and received, so that later messages can still be paired.
	Messages []Flow
	Open     []Request // that they posted and did not complete
	// Collectives counts, by communicator, the operations that they began: all that are made Together.
	// Managing counts those of them that are no collective operation, such as MPI_Comm_split.
	Collectives, Managing map[int32]int64
}

// A Total sums the calls of one function at one site.
type Total struct {
	Function     Function
	Site         int32
	Calls, Bytes int64
	Time         Time
}

// A Flow counts the sends posted, and the receives completed, with one envelope.
type Flow struct {
	Comm, Peer, Tag int32
	Sent, Received  int64
	Bytes           int64 // received
}

// World indexes MPI_COMM_WORLD in Program.Comms.
const World int32 = 0

// A Comm is a communicator, or the group of a window or file. Its index is the
// same on every rank. A member from outside MPI_COMM_WORLD is None.
type Comm struct {
	Name    string
	Members []int32 // world ranks, by rank in the communicator
	Remote  []int32 // the other group of an intercommunicator
	// Sources and Targets hold each member's neighbours, in MPI's order, once it has made
	// a neighbourhood collective. Keys and values are world ranks; MPI_PROC_NULL is None.
	Sources, Targets map[int32][]int32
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
// Every rank in it is a world rank. MPI_Init is no Call; MPI_Finalize is the last.
//
// From its Enter to its Exit, a run did nothing but test. Short work between its
// tests, 0.1 ms at most, is moved before Enter. A run that mixes functions or
// sites is divided into one Call for each, back to back, which all await the same.
type Call struct {
	Enter, Exit Time // Exit is Never if the records end inside the call
	Function    Function
	Operator    Operator // of a reduction
	Site        int32    // indexes Program.Sites
	Comm        int32    // whose members all make this call: of a collective, Managing or Joint call
	Made        int32    // the communicator that a Managing call gave this rank
	Root        int32
	Level       int32 // of MPI_Pcontrol, or the error code of MPI_Abort
	// Bytes is what this rank gave to a collective, or moved in a one-sided or file call.
	// Every rank of a broadcast gives its buffer. Received is the size of the receive
	// buffer in a gather, scatter or all-to-all. MPI_IN_PLACE changes neither.
	Bytes, Received int64
	// BytesTo and ReceivedFrom divide them by member or neighbour, where the call has an array of counts.
	BytesTo, ReceivedFrom []int64
	// Posted holds the requests that the call started, and Done those that it
	// completed. A blocking send or receive has its request in both. One with
	// MPI_PROC_NULL has none. A matched probe is a Probe, and MPI_Mrecv its Receive.
	Posted []Request
	Done   []Completion
	// Awaited holds the requests that a wait or test asked for and left open.
	Awaited []RequestID
	// Sought holds what failed probes looked for. They have no ID.
	Sought []Request
	// Count is the number of calls, 1 unless this is a run. Inside is the time spent in them.
	Count  int64
	Inside Time
	// Worked is the work between a run's tests, which was moved before Enter.
	Worked Time
	// Starved is the time that the thread was runnable without a core, inside
	// this call. StarvedBefore is the same since the call before.
	Starved, StarvedBefore Time
	// SleptBefore is the time since the call before that the thread was asleep or blocked.
	// All three are measured only for a call or gap of 0.2 ms or more, or 50 us in a thread that mostly sleeps.
	SleptBefore Time
}

// An Operator is the kind of a reduction's MPI_Op, by which a library chooses its algorithm.
type Operator uint8

// The program's own operators come from MPI_Op_create.
const (
	Predefined Operator = iota
	OwnCommutative
	OwnOrdered
)

// A RequestID numbers a rank's requests. No number is used twice, and none is 0.
type RequestID int64

// A Request is one send, receive or non-blocking collective, as it was posted.
type Request struct {
	ID        RequestID
	Kind      RequestKind
	Function  Function // of a Collective, in its blocking form; Peer is then its root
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
	Collective // non-blocking or persistent; also MPI_Comm_idup
	Other      // one-sided, file, partitioned or generalised
)

// A Completion is the end of a request. For a receive or probe, Peer, Tag and
// Size are those of the message that MPI matched. For the rest they are unset.
type Completion struct {
	ID        RequestID
	Peer, Tag int32
	Size      int64
	Cancelled bool // or refused with an error: no message moved
	Freed     bool // by MPI_Request_free while open: it goes on unseen, and a receive has its values as posted
}
