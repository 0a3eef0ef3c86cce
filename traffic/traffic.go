package traffic

import (
	"iter"
	"math"
	"time"
)

// Time is an instant since the start of a pass, or a duration, in Step.Unit.
// All ranks are on one clock.
type Time int64

// Never is the time of something that did not happen, or was not recorded.
const Never Time = math.MaxInt64

// Input past these limits is refused, so that envelopes pack into 64 bits and no sum overflows.
const (
	MaxRanks    = 1 << 17
	MaxSubtypes = 4096
	MaxSize     = 1 << 40    // bytes in a message
	MaxTime     = Time(1e17) // over a year, even in ticks of 3 GHz
)

// Unit is what a Time counts.
type Unit string

// A log whose tick rate is unknown stays in ticks.
const (
	Nanoseconds Unit = "ns"
	Ticks       Unit = "ticks"
)

// A Step is a stretch of a program's traffic: a logged time step, all passes of a
// replay, or a recorded run.
type Step struct {
	Number   int
	Ranks    int
	Unit     Unit
	Subtypes []string
	Hosts    []string // by rank; nil when unknown
	// ClockError bounds the error of a time difference between two ranks. It
	// is Never when nothing bounds it.
	ClockError Time
	// Notes are the sentences that came with the input, as a result stores them and package mpiuse gives them.
	Notes []string
	// Doubts are such as [CutOff] and [ClocksDrifted].
	Doubts []any

	// Passes is at least 1. Pass loads one, so that memory follows one pass. Nobody may change it.
	// A replay's warm-ups are numbered on from Passes, but one that it failed in is pass 0.
	Passes, Warmups int
	Pass            func(i int) (*Pass, error)

	// Dump says that the step comes from SWIFT's hang dumps.
	Dump bool
	// Synthetic says that the traffic was made up, so no advice about a program applies.
	Synthetic bool
	// Silent lists the ranks that should have left a record and did not.
	Silent []int
	// Cut lists the ranks whose files end early. Their open requests prove no hang.
	Cut []int
	// Overwritten says that a restart of SWIFT overwrote some ranks' records.
	Overwritten bool
	// AssumedTickRate is the guess, in Hz, by which ticks became nanoseconds, or 0.
	AssumedTickRate float64
	// SyncLimit is the size up to which the program sent with Issend.
	SyncLimit int64
	// Timestep is the program's own account of the step, or nil.
	Timestep *Timestep
	// Original loads the step whose schedule this one followed, or is nil. Its pass has
	// the same messages in the same order.
	Original func() (*Step, error)
	// Replay is nil unless the step was measured by a replay.
	Replay *Replay
	// Program is nil unless every call was recorded.
	Program *Program
}

// A Timestep is what a program itself reports of a step, in nanoseconds.
type Timestep struct {
	Wall time.Duration
	Dead time.Duration // that a thread had no task, on average; -1 if not reported
	// Other says that the step also did occasional work, such as writing output.
	Other bool
}

// A Pass is one run through the step's traffic.
type Pass struct {
	// Messages are the pairs of send and receive. Every pass of a step has the
	// same messages in the same order.
	Messages []Message
	// Lone are the requests with no partner. The missing End is all Never.
	Lone []Message

	// The rest is set for a replay only.
	Details []Detail // parallel to Messages
	Events  []Event  // ordered by Start
	Cold    bool     // no pass ran before this one
	Warmup  bool
	Last    bool // the Replay's Processes and Corruptions belong to this pass
	// Stop is when the records end, if the pass did not finish, else Never.
	// Stop minus the post of an open request is a lower bound on its wait.
	Stop Time
	// Counters are totals by name, such as steals, sleeps and peak queue lengths.
	Counters map[string]int64
}

// At numbers the pass's messages and then its lone requests, and returns number i.
func (p *Pass) At(i int) *Message {
	if i < len(p.Messages) {
		return &p.Messages[i]
	}
	return &p.Lone[i-len(p.Messages)]
}

// All yields the messages and then the lone requests, numbered as by At.
func (p *Pass) All() iter.Seq2[int, *Message] {
	return func(yield func(int, *Message) bool) {
		for i := range len(p.Messages) + len(p.Lone) {
			if !yield(i, p.At(i)) {
				return
			}
		}
	}
}

// Extent returns the first and last times of the pass's requests, or zeros if it has none.
func (p *Pass) Extent() (first, last Time) {
	first, last = Never, -Never
	for _, m := range p.All() {
		for _, t := range [...]Time{m.Send.Posted, m.Send.Done, m.Recv.Posted, m.Recv.Done} {
			if t != Never {
				first, last = min(first, t), max(last, t)
			}
		}
	}
	if first == Never {
		return 0, 0
	}
	return first, last
}

// A Detail is what a replay knows of a message beyond what SWIFT logs.
type Detail struct{ Send, Recv Calls }

// Calls are the MPI calls made for one request. Any time may be Never.
type Calls struct {
	Due      Time // when the pace wanted it posted
	Returned Time // the return of the post call
	Missed   Time // the return of the last test that failed
	Tested   Time // the entry to the test that succeeded
	Tests    int64
}

// An Event is a stretch of one thread's time that is worth explaining.
type Event struct {
	Kind       EventKind
	Rank       int32 // under --fold, the event is repeated for each rank of the process
	Thread     int32
	Start, End Time
	// Queued is the part spent runnable but not running, and Blocked the part
	// spent asleep in the kernel. The rest was spent on the CPU.
	Queued, Blocked Time
	// Message indexes Pass.Messages for a call about one request, else it is -1.
	Message int32
	// Value is the number of pollers after a Move or a Resize.
	Value int32
}

// EventKind says what a thread was doing.
type EventKind string

// The kinds of Event.
const (
	PostCall      EventKind = "post"           // a long Isend, Issend or Irecv
	TestCall      EventKind = "test"           // a long Test or Testsome
	Gap           EventKind = "gap"            // time lost between calls, or in many short ones
	SendsUnpolled EventKind = "sends-unpolled" // sends were pending and none was tested
	RecvsUnpolled EventKind = "recvs-unpolled" // receives were pending and none was tested
	Compute       EventKind = "compute"        // a worker ran a compute task
	MoveToSend    EventKind = "move-to-send"   // the balancer moved pollers to the send side
	MoveToRecv    EventKind = "move-to-recv"   // the balancer moved pollers to the receive side
	Resize        EventKind = "resize"         // the pool grew or shrank
)
