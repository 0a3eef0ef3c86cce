// Package waits divides a recorded program's time into computing, waiting and
// MPI's own time, and traces each wait to its root cause. It takes one pass over
// the calls. docs/budget.md has the method.
package waits

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// Options adjust an analysis.
type Options struct {
	Threshold  traffic.Time // the least that a finding can cost
	ClockError traffic.Time // between two ranks; 0 if unknown
	// Progress is called now and then with the number of calls read, of all.
	Progress func(done, all int64)
	// Messages receives each pair, as a traffic.Visitor does.
	Messages func(send, receive *traffic.Op)
	// Legs receives each piece of the critical path, in no order.
	Legs func(rank int32, from, to traffic.Time)
	// States receives each stretch that a thread spent in MPI, in order for each thread.
	States func(State)
	// Detail fills each finding's When, with memory that grows with the run. When
	// then holds the stretches of the named rank's own time in which the cause lies.
	Detail bool
}

// A State is a stretch that a thread spent in a call, or spinning on tests.
// From Ready on, it waited for no other rank.
type State struct {
	Rank, Thread    int32
	From, Ready, To traffic.Time
	Function        traffic.Function
	Site            int32
	Peer            int32         // that it waited for, or traffic.None
	Cause           finding.Cause // of the wait as it looked then, before its root was sought
}

// A Budget divides a stretch of time.
type Budget struct {
	Compute traffic.Time `json:"compute"` // outside MPI
	Waiting traffic.Time `json:"waiting"` // for another rank, or inside a call for a core
	MPI     traffic.Time `json:"mpi"`     // MPI's own time
}

// A Step holds the figures of a part of the run, or of all of it.
type Step struct {
	From, To, Lost               traffic.Time
	Messages, Bytes, Collectives int64
	Budget                       Budget // the mean over ranks
	Findings                     []finding.Finding
	Stalls                       Stalls
	// Transits is an even sample of a step's messages' transits, and MaxTransit the longest of all.
	Transits   []traffic.Time
	MaxTransit traffic.Time
}

// Stalls counts the waits that lasted over the threshold after both ends were posted.
type Stalls struct {
	Count int64        `json:"count"`
	Max   traffic.Time `json:"max"`  // the longest, even if it is below the threshold
	Time  traffic.Time `json:"time"` // for which at least one was stalled
}

// A Result is the analysis of a program. Its JSON form is part of the user interface.
type Result struct {
	Run   Step   `json:"-"`
	Steps []Step `json:"-"`
	// Gain is the most that an MPI which takes no time could cut from the span.
	Gain  traffic.Time `json:"gain"`
	Ranks []RankBudget `json:"ranks"`
	// Functions and Sites are ordered by time, the longest first.
	Functions []Row `json:"functions"`
	Sites     []Row `json:"sites"`
	Path      Path  `json:"critical_path"`
	// Marker is the call at which steps were cut. It is nil if the run is one step.
	Marker *Marker `json:"marker,omitempty"`
	// Standouts numbers the steps that lost far more than the others, the worst first.
	Standouts []int `json:"standout_steps"`
	// Kept is when the calls begin that a size limit left. The budget before it is an estimate.
	Kept traffic.Time      `json:"kept_from,omitempty"`
	Left *traffic.Leftover `json:"-"`
}

// A RankBudget divides the span for one rank.
type RankBudget struct {
	Rank int `json:"rank"`
	Budget
}

// A Row sums the calls of one function, at one site or at all. Calls and Bytes
// are totals. The times are means over ranks, so the rows add up to the budget.
type Row struct {
	Function string       `json:"function"`
	Site     string       `json:"site,omitempty"`
	Calls    int64        `json:"calls"`
	Bytes    int64        `json:"bytes"` // sent, or given to a collective
	Waiting  traffic.Time `json:"waiting"`
	MPI      traffic.Time `json:"mpi"`
}

// An analyzer visits the calls.
type analyzer struct {
	Options
	program  *traffic.Program
	walk     *traffic.Walk
	result   *Result
	ranks    []rank
	rows     [][]*row // by site + 1
	accounts map[key]*account
	opened   []*account // in the order of their first use
	pairs    map[[2]int32]balance
	lost     union
	// lostOrAllowed joins that, from the first of them on, with the accounts that are allowed.
	lostOrAllowed union
	stalled       union
	steps         steps
	path          path
	calls         int64
	allCalls      int64
	recorded      int           // ranks
	starting      traffic.Time  // in MPI_Init, summed over ranks
	ops           []*traffic.Op // scratch
	parts         []setback     // scratch
	peers         []*rank       // scratch
}

// Analyze reads the whole program.
func Analyze(p *traffic.Program, o Options) (*Result, error) {
	a := newAnalyzer(p, o)
	if err := a.run(); err != nil {
		return nil, err
	}
	a.result.excuseRendezvous()
	return a.result, nil
}

func newAnalyzer(p *traffic.Program, o Options) *analyzer {
	a := &analyzer{Options: o, program: p, walk: traffic.NewWalk(p), result: &Result{}, ranks: make([]rank, len(p.Ranks)),
		rows: make([][]*row, len(p.Sites)+1), accounts: map[key]*account{}, pairs: map[[2]int32]balance{}}
	for i, r := range p.Ranks {
		a.ranks[i] = rank{id: int32(i), threads: make([]thread, r.Threads), awaySince: r.Start}
		a.allCalls += r.Calls
		a.result.Run.To = max(a.result.Run.To, r.End)
		if r.Dropped != nil {
			a.result.Kept = max(a.result.Kept, r.Dropped.Until)
		}
	}
	// After a death the others only wait to be ended.
	if i := slices.IndexFunc(p.Ranks, func(r traffic.Rank) bool { return r.Ending.DiedFirst && r.Threads > 0 }); i >= 0 {
		a.result.Run.To = p.Ranks[i].End
	}
	a.path.show = o.Legs
	return a
}

func (a *analyzer) run() (err error) {
	if a.steps, err = newSteps(a.program, a.result.Kept); err != nil {
		return err
	}
	if a.result.Left, err = a.walk.Run(a); err != nil {
		return err
	}
	a.closeRanks()
	a.sumBudget()
	a.sumSteps(a.findings())
	a.result.Path = a.criticalPath()
	return nil
}

// Message counts a pair.
func (a *analyzer) Message(send, receive *traffic.Op) {
	size, at := receive.Size, receive.Done
	if send != nil {
		a.ranks[send.Rank].inFlight -= send.Size
		a.ranks[receive.Rank].inFlight -= send.Size
		if at == traffic.Never {
			size, at = 0, send.Posted
		}
	}
	if a.Messages != nil {
		a.Messages(send, receive)
	}
	s := a.steps.at(at)
	s.Messages++
	s.Bytes += size
	if transit, known := traffic.Transit(send, receive); known {
		s.addTransit(transit, len(a.steps.list))
	}
}

func (a *analyzer) isRank(rank int32) bool {
	return uint32(rank) < uint32(len(a.ranks)) && len(a.ranks[rank].threads) > 0
}

func (a *analyzer) site(site int32) string {
	if site == traffic.None {
		return ""
	}
	return a.program.Sites[site].String()
}
