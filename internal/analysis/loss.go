package analysis

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// waited is the time that at least one finding covers.
func waited(found []finding.Finding) traffic.Time {
	var all interval.Builder
	for _, f := range found {
		all.AddSet(f.When)
	}
	return all.Set().Length()
}

// timeInMPI adds up, over the ranks, the findings that are MPI's.
func timeInMPI(found []finding.Finding) (sum traffic.Time) {
	for _, f := range found {
		if f.BlamesMPI() {
			sum += f.Time
		}
	}
	return sum
}

// boundLoss bounds the time lost, where only open requests are known. A rank may
// compute while its requests are open, so it lost at most the time that it idled.
func (r *Report) boundLoss(own *traffic.Timestep) {
	r.Lost, r.Length = r.Waited, r.Span
	if own != nil {
		r.Timestep = &Timestep{WallClock: inMilliseconds(own.Wall)}
		if own.Dead >= 0 {
			r.Timestep.Dead = new(inMilliseconds(own.Dead))
		}
	}
	if own != nil && r.Unit == traffic.Nanoseconds {
		if r.Outside = max(0, traffic.Time(own.Wall)-r.Span); !own.Other {
			r.Length += r.Outside
		}
		if own.Dead >= 0 {
			r.Lost = min(r.Lost, traffic.Time(own.Dead))
		}
	}
	lost := min(r.Lost, r.Span) // The span is a median, and the loss that of the worst pass.
	mpi := min(r.Budget.MPI, lost)
	r.Budget = Budget{Compute: r.Span - lost, Waiting: lost - mpi, MPI: mpi}
}

// A rank stands out if it is among the few that have a cause for over 1/standoutFactor
// of the longest time. Balanced runs of SWIFT differ by less than that from rank to
// rank, and by chance. Few is one rank in standoutShare, or a single one.
const standoutFactor, standoutShare = 2, 4

// rankFindings sorts findings, and marks those that stand out.
func rankFindings(found []finding.Finding, ranks int) {
	finding.Sort(found)
	longest, leaders := map[finding.Cause]traffic.Time{}, map[finding.Cause]int{}
	for i, f := range found {
		longest[f.Cause] = max(longest[f.Cause], f.Time)
		if found[i].StandsOut = standoutFactor*f.Time > longest[f.Cause]; found[i].StandsOut {
			leaders[f.Cause]++
		}
	}
	for i, f := range found {
		found[i].StandsOut = f.Cause.Failure() || f.StandsOut && leaders[f.Cause] <= max(1, ranks/standoutShare)
	}
}

// A SendGap says that a late sender never posted two sends close together. A log
// stamps a post when its call returns, so that is how slow send calls show in it.
type SendGap struct {
	Rank  int          `json:"rank"`
	Sends int          `json:"sends"`
	Least traffic.Time `json:"least"`
}

// The gaps count if there are enough of them to have held a burst, and if the
// least of them, taken as often, makes up 1/gapShare of the time that others waited.
const enoughGaps, gapShare = 32, 2

// sendGap looks at the rank whose late sends cost most.
func (t *indexed) sendGap(late []finding.Finding) *SendGap {
	finding.Sort(late)
	i := slices.IndexFunc(late, func(f finding.Finding) bool { return f.Cause == finding.LateSender })
	if i < 0 {
		return nil
	}
	g, last := SendGap{Rank: late[i].Rank, Least: traffic.Never}, traffic.Never
	for _, send := range t.sends[g.Rank] {
		if posted := t.message(send).Send.Posted; !t.lone(send) {
			if g.Sends++; last != traffic.Never {
				g.Least = min(g.Least, posted-last)
			}
			last = posted
		}
	}
	if g.Sends <= enoughGaps || gapShare*g.Least*traffic.Time(g.Sends) < late[i].Time {
		return nil
	}
	return &g
}
