package finding

import "github.com/mpistalls/mpistalls/traffic"

// These are the Facts of what a replay's pass lost.
type (
	// Stretches says that Finding.When is all the evidence.
	Stretches struct{}
	// LongCall is a rank's longest slow call. Message is nil for MPI_Testsome.
	LongCall struct {
		Function string
		Message  *Envelope
		Event    traffic.Event
		First    bool // the first message of its pair
		Others   int  // slow calls
	}
	// SlowCalls adds up the calls of one kind that were slow as a rule.
	SlowCalls struct {
		Kind      CallKind
		Slow, All int
		Time      traffic.Time
	}
	// Unpolled says what a rank did while its requests went untested.
	Unpolled struct {
		Computing traffic.Time
		Others    int // the most requests that could not yet complete
	}
	// Search is the matching that one receiver had to do.
	Search struct {
		Messages, Entries, Deepest int64
		Peak                       int64 // of the queue, by MPI_T; 0 if not watched
	}
	// Burst holds the most requests that were seen under way at once.
	Burst struct{ Peak int }
)

// A CallKind is a group of calls that are added up together.
type CallKind int

// The kinds of call.
const (
	SendCalls CallKind = iota
	RecvCalls
	TestCalls // those that succeeded, which are a sample of all
	CallKinds
)

// These are the Facts of a replay that went wrong.
type (
	// WrongPayload is the first corrupt message of a sender.
	WrongPayload struct {
		Message        Envelope
		Offset, Length int64
	}
	// NoRecords counts the processes that left no file.
	NoRecords struct{ Processes int }
	// CutPass says that the records of a pass stop, although every process finished.
	CutPass struct{}
	// CallFailed is the process that met the first error.
	CallFailed struct{ traffic.Ending }
	// Death is the process that ended first. Witness is one whose call then failed, or nil.
	Death struct {
		traffic.Ending
		Witness *traffic.Ending
	}
	// StuckInCall is a process that never came back from MPI.
	StuckInCall struct{ traffic.Ending }
	// NoLife says that a process did not run while the others waited.
	NoLife struct{}
	// StuckMessages counts those that had both ends posted and did not finish.
	// Without any, Phase says where the replay hung.
	StuckMessages struct {
		Count         int
		Oldest        Envelope
		Sent, Arrived bool // of the oldest
		Phase         string
	}
	// LimitReached says that the library broke at its known limit, under this many requests or messages.
	LimitReached struct {
		traffic.Limit
		Reached int
	}
)
