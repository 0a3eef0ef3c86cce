// Package finding names the causes of lost time.
package finding

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Cause is why time was lost. The names are part of the user interface.
type Cause string

// The causes. docs/diagnosis.md gives the evidence for each.
const (
	LateSender   Cause = "late-sender"
	LateReceiver Cause = "late-receiver"
	SlowCall     Cause = "slow-call"
	Starved      Cause = "starved"
	PollDelay    Cause = "poll-delay"
	MatchQueue   Cause = "match-queue"
	Backlog      Cause = "backlog"
	FirstUse     Cause = "first-use"
	Unexplained  Cause = "unexplained"
	Hang         Cause = "hang"
	Corrupt      Cause = "corrupt"
	Incomplete   Cause = "incomplete"
)

// Causes lists every cause.
var Causes = []Cause{LateSender, LateReceiver, SlowCall, Starved, PollDelay, MatchQueue,
	Backlog, FirstUse, Unexplained, Hang, Corrupt, Incomplete}

// Failure reports whether the cause means that the run went wrong, not merely slowly.
func (c Cause) Failure() bool { return c == Hang || c == Corrupt || c == Incomplete }

// BlamesMPI reports whether the cause lies inside the MPI library or its transport.
func (c Cause) BlamesMPI() bool {
	return c == SlowCall || c == MatchQueue || c == Backlog || c == FirstUse
}

// A Finding is the time that one cause on one rank cost in one pass.
type Finding struct {
	Cause Cause        `json:"cause"`
	Rank  int          `json:"rank"`
	Time  traffic.Time `json:"time"`
	// Evidence is a sentence with the numbers that support the finding.
	Evidence string `json:"evidence"`
	// Advice is a sentence that says what to try, for the MPI in use.
	Advice string `json:"advice,omitempty"`
	// Pass is the pass that the figures come from: the one where it cost most.
	// Passes is the number of passes that show it.
	Pass   int `json:"pass"`
	Passes int `json:"passes"`
	// When holds the stretches that were lost.
	When interval.Set `json:"-"`
}

// Sort puts failures first, keeping their order, and the rest by time lost.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		switch af, bf := a.Cause.Failure(), b.Cause.Failure(); {
		case af && bf:
			return 0
		case af:
			return -1
		case bf:
			return 1
		}
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Cause, b.Cause))
	})
}
