// Package deadlock explains a recorded program that did not finish: where each
// rank was, and which deadlock or death kept it there.
package deadlock

import (
	"cmp"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// settled is how long every rank must have been stuck before a wait-for graph is
	// believed. A message on its way, or a snapshot's skew, lasts far less.
	settled = traffic.Time(time.Second)
	// hopeless is the same for calls that wait for no rank. A large transfer or
	// collective can take seconds, so only --timeout or a long silence makes that a hang.
	hopeless = traffic.Time(time.Minute)
)

// A program is a recording at the end of its records.
type program struct {
	*traffic.Program
	left *traffic.Leftover
}

// Explain returns the failures of a program, and its ranks grouped by where they
// were. Both are nil if every rank finished.
func Explain(recorded *traffic.Program, left *traffic.Leftover) ([]finding.Finding, []finding.Position) {
	p := program{recorded, left}
	if !slices.ContainsFunc(p.Ranks, func(r traffic.Rank) bool { return r.Ending.State != traffic.Finished }) {
		return nil, nil
	}
	return p.failures(), p.positions()
}

func (p program) failures() []finding.Finding {
	// Ranks that wait for a dead or unrecorded one are not deadlocked.
	if rank := p.firstDead(); rank >= 0 {
		return []finding.Finding{p.ended(rank, []int{rank})}
	}
	for _, state := range []traffic.State{traffic.Missing, traffic.Stopped} {
		if ranks := p.inState(state); ranks != nil {
			return []finding.Finding{p.ended(ranks[0], ranks)}
		}
	}
	timedOut, stuck := p.inState(traffic.Hung) != nil, p.allStuckFor()
	var findings []finding.Finding
	for _, f := range p.roots() {
		_, open := f.Facts.(finding.NoCompletion)
		switch outside := p.position(f.Rank).Outside; {
		case timedOut, f.proven, open && stuck >= hopeless:
			f.Cause = finding.Hang
		case outside: // It may yet come back.
			f.Cause = finding.Incomplete
		default:
			continue
		}
		findings = append(findings, f.Finding)
	}
	if findings == nil {
		rank := slices.IndexFunc(p.Ranks, func(r traffic.Rank) bool { return r.Ending.State != traffic.Finished })
		if at := p.position(rank); stuck == traffic.Never && (timedOut || p.Ranks[rank].Ending.Stuck >= hopeless) {
			return []finding.Finding{p.timed(finding.Finding{Cause: finding.Hang, Rank: rank, Site: at.Site, Facts: finding.NoCompletion{Doing: at}})}
		}
		ranks := p.inState(p.Ranks[rank].Ending.State)
		return []finding.Finding{p.ended(p.likeliestKiller(ranks), ranks)}
	}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(b.Time, a.Time), cmp.Compare(a.Rank, b.Rank))
	})
	return findings
}

// firstDead returns the rank whose death ended the job, or -1.
func (p program) firstDead() int {
	if rank := slices.IndexFunc(p.Ranks, func(r traffic.Rank) bool { return r.Ending.DiedFirst }); rank >= 0 {
		return rank
	}
	if failed := p.inState(traffic.Failed); failed != nil {
		return slices.MinFunc(failed, func(a, b int) int { return cmp.Compare(p.Ranks[a].End, p.Ranks[b].End) })
	}
	return -1
}

// likeliestKiller chooses among ranks that vanished together. MPICH's launcher kills them
// all after an error in one's call, and a rank that only waits for another has made none.
func (p program) likeliestKiller(ranks []int) int {
	if p.Ranks[ranks[0]].Ending.State != traffic.Vanished {
		return ranks[0]
	}
	lists := map[any][]int{}
	return ranks[max(0, slices.IndexFunc(ranks, func(rank int) bool {
		t := p.lastThread(rank)
		return t != nil && t.Inside && !p.finalised(rank) &&
			!slices.ContainsFunc(p.awaited(t), func(op *traffic.Op) bool { return p.needs(op, lists) != nil })
	}))]
}

func (p program) inState(state traffic.State) (ranks []int) {
	for rank, r := range p.Ranks {
		if r.Ending.State == state {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// allStuckFor is how long no rank short of MPI_Finalize had made progress, or Never if all got there.
func (p program) allStuckFor() traffic.Time {
	least := traffic.Never
	for rank, r := range p.Ranks {
		if !p.finalised(rank) {
			least = min(least, r.Ending.Stuck)
		}
	}
	return least
}

func (p program) ended(rank int, ranks []int) finding.Finding {
	at := p.position(rank)
	return finding.Finding{Cause: finding.Incomplete, Rank: rank, Site: at.Site, Passes: 1,
		Facts: finding.Ended{Ending: p.Ranks[rank].Ending, Ranks: ranks, Doing: at}}
}
