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
	LateSender     Cause = "late-sender"
	LateReceiver   Cause = "late-receiver"
	LateCollective Cause = "late-collective"
	SlowCollective Cause = "slow-collective"
	NoProgress     Cause = "no-progress"
	SlowCall       Cause = "slow-call"
	Starved        Cause = "starved"
	PollDelay      Cause = "poll-delay"
	MatchQueue     Cause = "match-queue"
	Backlog        Cause = "backlog"
	FirstUse       Cause = "first-use"
	Unexplained    Cause = "unexplained"
	Hang           Cause = "hang"
	Corrupt        Cause = "corrupt"
	Incomplete     Cause = "incomplete"
)

// Causes lists every cause.
var Causes = []Cause{LateSender, LateReceiver, SlowCall, Starved, PollDelay, MatchQueue,
	Backlog, FirstUse, Unexplained, LateCollective, SlowCollective, NoProgress, Hang, Corrupt, Incomplete}

// Failure reports whether the cause means that the run went wrong, not merely slowly.
func (c Cause) Failure() bool { return c == Hang || c == Corrupt || c == Incomplete }

// Late reports whether the cause is a rank that came late to a message or collective.
func (c Cause) Late() bool { return c == LateSender || c == LateReceiver || c == LateCollective }

// Stall reports whether the cause is one of time that passed after every rank had done its part.
func (c Cause) Stall() bool { return !c.Late() && !c.Failure() }

// BlamesMPI reports whether the cause lies inside the MPI library or its transport.
func (c Cause) BlamesMPI() bool {
	return c == SlowCall || c == SlowCollective || c == MatchQueue || c == Backlog || c == FirstUse
}

// A Finding is the time for which one cause on one rank kept requests waiting, in one pass.
type Finding struct {
	Cause Cause        `json:"cause"`
	Rank  int          `json:"rank"`
	Time  traffic.Time `json:"time"`
	// StandsOut says that the cause is this rank's far more than most others'.
	// Only then does a verdict name the rank.
	StandsOut bool `json:"stands_out"`
	// Site is the program's own code that made the call, such as "sum, cases.c:27".
	// Only a recording knows it.
	Site string `json:"site,omitempty"`
	// Facts holds the figures that support the finding, as one of this package's structs.
	Facts any `json:"-"`
	// Evidence and Advice are sentences. Package prose writes them from Facts.
	Evidence string `json:"evidence"`
	Advice   string `json:"advice,omitempty"`
	// Warmup says that the figures come from a warm-up pass. Those are numbered
	// on from the timed passes.
	Warmup bool `json:"warmup,omitempty"`
	// Pass is the pass that the figures come from: the one where it cost most.
	// Passes is the number of passes that show it.
	Pass   int `json:"pass"`
	Passes int `json:"passes"`
	// Slowdown is how many times longer a backlog lasted than its requests take one
	// by one on an idle path. It is 0 if they drained at the path's normal rate.
	Slowdown float64 `json:"slowdown,omitempty"`
	// Worst is the longest stretch that was lost. Only a recording has it.
	Worst interval.Span `json:"-"`
	// When holds the stretches that were lost.
	When interval.Set `json:"-"`
}

// BlamesMPI is Cause.BlamesMPI, but for a backlog that drained at the path's normal rate.
func (f Finding) BlamesMPI() bool {
	return f.Cause.BlamesMPI() && (f.Cause != Backlog || f.Slowdown > 0)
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
