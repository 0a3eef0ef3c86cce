package finding

import "github.com/mpistalls/mpistalls/traffic"

// These facts need only the times at which requests were posted and completed.

// LatePosts supports a late sender or late receiver.
type LatePosts struct {
	Count int64
	// Longest is the longest wait for one of them.
	Longest traffic.Time
	// Direct is the longest delay that came after any wait of the late rank itself,
	// and Message the one that it delayed.
	Direct  traffic.Time
	Message Envelope
}

// SlowTransits supports unexplained time, where the length of calls is unknown.
type SlowTransits struct {
	Count   int64
	Longest traffic.Time
	Message Envelope
}

// OpenRequests supports a hang.
type OpenRequests struct {
	Root Root
	// Waiters wait for the rank's posts, with Unposted requests in all.
	Waiters  []int
	Unposted int64
	// Stuck counts its own open requests whose other end is posted.
	Stuck int64
}

// A Root is a way for a rank to be the root of a hang, the strongest evidence first.
type Root int

// The roots of a hang.
const (
	Silent     Root = iota // it is awaited, and left no record
	NotPosting             // it is awaited, and waits for no post itself
	Stuck                  // its requests are open although both ends are posted
	Cycle                  // it is the most awaited of ranks that wait for each other
)

// MissingRecords supports an incomplete step.
type MissingRecords struct {
	// Cut says that the rank's file ends early. Otherwise there is none, although
	// other ranks exchanged Messages with it.
	Cut      bool
	Messages int
}

// Summed supports a finding that adds up those of many steps.
type Summed struct {
	Steps int
	// Step is the one where it was longest, at Longest.
	Step    int
	Longest traffic.Time
}
