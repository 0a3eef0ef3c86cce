// Package traffic holds the one message type that SWIFT's logs and replay results
// both become, so that every analysis and view serves both.
package traffic

import (
	"math"
	"time"
)

// Time is an instant since the start of a pass, or a duration, in Step.Unit.
// All ranks are on one clock.
type Time int64

// Never is the time of something that did not happen, or was not recorded.
const Never Time = math.MaxInt64

// Unit is what a Time counts.
type Unit string

// A log whose tick rate is unknown stays in ticks.
const (
	Nanoseconds Unit = "ns"
	Ticks       Unit = "ticks"
)

// A Step is one time step: a SWIFT log, or all passes of a replay.
type Step struct {
	Number   int
	Ranks    int
	Unit     Unit
	Subtypes []string
	Hosts    []string // by rank; nil when unknown
	// ClockError bounds the error of a time difference between two ranks. It
	// is Never when nothing bounds it.
	ClockError Time
	// Notes are doubts about the input, as sentences for the user.
	Notes []string

	// Passes is at least 1. Pass loads one, so that memory follows one pass.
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
	// Holds are the stretches that an exported replay lost, which are not the program's own time.
	Holds []Hold
	// SyncLimit is the size up to which the program sent with Issend.
	SyncLimit int64
	// Timestep is the program's own account of the step, or nil.
	Timestep *Timestep
	// Replay is nil for a SWIFT log.
	Replay *Replay
	// Program is nil unless every call was recorded.
	Program *Program
}

// A Hold is a stretch that a rank lost inside MPI or to the operating system.
type Hold struct {
	Rank     int32
	From, To Time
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

// Extent returns the first and last times of the pass's requests, or zeros if it has none.
func (p *Pass) Extent() (first, last Time) {
	first, last = Never, -Never
	for i := range len(p.Messages) + len(p.Lone) {
		m := p.At(i)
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

// A Message is a send and its receive.
type Message struct {
	Send, Recv End
	Size       int64
	Src, Dst   int32
	Tag        int32
	// SendOrder and RecvOrder are each end's place among the posts of its rank.
	// They settle the order of posts with equal times.
	SendOrder, RecvOrder int32
	Subtype              uint16 // indexes Step.Subtypes
	Sync                 bool   // sent with Issend
}

// An End is one request. Either time may be Never.
type End struct {
	// Posted is the entry to the post call in a replay. SWIFT stamps the return.
	Posted Time
	Done   Time // the return of the test that succeeded
}

// Ready is when both ends had been posted, or Never. A wait before it is the
// application's; a wait after it belongs to MPI, the polling or the system.
func (m *Message) Ready() Time { return max(m.Send.Posted, m.Recv.Posted) }

// Delivered reports whether the message has a Transit.
func (m *Message) Delivered() bool { return m.Recv.Done != Never && m.Ready() != Never }

// Transit is the time from Ready to the completion of the receive. Clock error
// cannot take it below zero.
func (m *Message) Transit() Time { return max(0, m.Recv.Done-m.Ready()) }

// LateSender is how long the receive waited for the send to be posted, from its own post.
func (m *Message) LateSender() Time {
	if m.Ready() == Never {
		return 0
	}
	return m.Ready() - m.Recv.Posted
}

// LateReceiver is how long the send waited for the receive to be posted, from its
// own post. A buffered send waited for nobody.
func (m *Message) LateReceiver() Time {
	if m.Ready() == Never || m.Buffered() {
		return 0
	}
	return m.Ready() - m.Send.Posted
}

// Buffered reports whether the send completed well before its receive was posted.
// One that completed in the last tenth of the gap may be clock error.
func (m *Message) Buffered() bool {
	gap := m.Recv.Posted - m.Send.Posted
	return gap > 0 && m.Send.Done < m.Recv.Posted-gap/10
}

// Stall is the part of a delivered message's transit that an idle path does not
// account for. A log has no idle path, so there it is the whole transit.
func (s *Step) Stall(m *Message) Time { return max(0, m.Transit()-s.Idle(m)) }

// SendStall is Stall for the sending end: the time from Ready until the send
// completed. The send must have completed and the receive have been posted.
func (s *Step) SendStall(m *Message) Time { return max(0, m.Send.Done-m.Ready()-s.Idle(m)) }

// Idle is what the message would take with nothing else going on, or 0 for a log.
func (s *Step) Idle(m *Message) Time {
	if s.Replay == nil {
		return 0
	}
	remote := s.Hosts != nil && s.Hosts[m.Src] != s.Hosts[m.Dst]
	return s.Replay.Idle.Path(remote).At(m.Size)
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
