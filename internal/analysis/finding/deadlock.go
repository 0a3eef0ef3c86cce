package finding

import "github.com/mpistalls/mpistalls/traffic"

// A Position is where some ranks of a program were when its records end.
type Position struct {
	Ranks []int `json:"ranks"`
	// Function is the call that they were in or, if Outside, the last that they made. It is empty if they made none.
	Function string `json:"function"`
	Site     string `json:"site,omitempty"`
	Outside  bool   `json:"outside,omitempty"`
	// For is the longest that one of them had been there.
	For traffic.Time `json:"for"`
}

// An Operation is a send, receive, probe or collective, as its rank posted it.
type Operation struct {
	traffic.Request
	Rank           int
	By, Site, Name string // the call, its place and the communicator's name
}

// A Blocked is a rank that cannot go on until the rank On acts.
type Blocked struct {
	Operation
	On int
}

// A Deadlock is a cycle: each rank waits for the next, and the last for the first.
type Deadlock struct {
	Waits []Blocked
	// Buffered says that one of the waits is a standard send, which MPI may or may not buffer.
	Buffered bool
}

// A NearMatch is a send and a receive that would match but for the tag or the communicator.
type NearMatch struct{ Send, Receive Operation }

// An Absence is a collective that some members never entered.
type Absence struct {
	Collective      Operation
	Entered, Absent []int
	Doing           Position // of the first absent rank
}

// A Mismatch is a collective whose members disagree on the function or the root.
type Mismatch struct {
	Name   string // of the communicator
	Number int64  // among its collectives, from 1
	// Sides has a call for each opinion, the commonest first, and Ranks who made it.
	Sides []Operation
	Ranks [][]int
}

// An Abandoned is a wait for a rank that is outside MPI, or has finalised it.
type Abandoned struct {
	Wait  Operation
	Doing Position
}

// A NoCompletion is a call that did not return, although it waited for no rank.
type NoCompletion struct {
	Doing Position
	Wait  *Operation // nil if the call has no request
}

// An Ended is a program whose records stop before MPI_Finalize with no deadlock.
type Ended struct {
	Ending traffic.Ending
	Ranks  []int // that ended in this way
	Doing  Position
}
