package reduce

import (
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// An outcome is what one replay showed. The history stores it.
type outcome struct {
	Crossed bool `json:"crossed"` // the --while expression held
	// Lost holds the time of each cause that is large enough to explain that.
	Lost map[finding.Cause]traffic.Time `json:"lost,omitempty"`
	Took time.Duration                  `json:"took"`
}

// ownTime stands in for a cause where the limit is on MPI's own time, which is in no finding.
const ownTime finding.Cause = "budget.mpi"

// A target is the stall that a cut must keep.
type target struct {
	cause finding.Cause // empty: any will do
	// floor is the least time that the cause must cost. It tells the stall from
	// small ones of the same cause, which any large replay has.
	floor traffic.Time
}

func (t target) hit(o outcome) bool {
	lost, found := o.Lost[t.cause]
	return o.Crossed && (t.cause == "" || found && lost >= t.floor)
}

func (t target) tally(runs []outcome) Tally {
	tally := Tally{Runs: len(runs)}
	for _, o := range runs {
		if t.hit(o) {
			tally.Hits++
		}
	}
	return tally
}

// A Tally says how often a log showed the stall.
type Tally struct{ Hits, Runs int }

func (t Tally) rate() float64 { return float64(t.Hits) / float64(max(1, t.Runs)) }

// mainCause picks the cause that costs most when it strikes, of those seen in
// at least share of the runs that crossed the limit. A busy machine starves any
// replay, so starved and unexplained win only when nothing else does.
func mainCause(runs []outcome, share float64) (best finding.Cause) {
	crossed := target{}.tally(runs).Hits
	var bestScore [2]traffic.Time
	for _, c := range finding.Causes {
		hits := target{cause: c}.tally(runs).Hits
		if hits == 0 || float64(hits) < share*float64(crossed) {
			continue
		}
		score := [2]traffic.Time{2, 0}
		for _, o := range runs {
			if o.Crossed {
				score[1] += o.Lost[c] / traffic.Time(hits)
			}
		}
		switch {
		case c.Failure():
			score = [2]traffic.Time{3, traffic.Time(hits)}
		case c == finding.Starved || c == finding.Unexplained:
			score[0] = 1
		}
		if slices.Compare(score[:], bestScore[:]) > 0 {
			best, bestScore = c, score
		}
	}
	return best
}

// newTarget sets the floor at a third of the largest loss that is no outlier: one
// that at least share of the hits come near.
func newTarget(cause finding.Cause, runs []outcome, share float64) target {
	loose := target{cause: cause}
	if cause.Failure() {
		return loose
	}
	best, all := loose, loose.tally(runs).Hits
	for _, o := range runs {
		t := target{cause, o.Lost[cause] / 3}
		if loose.hit(o) && t.floor > best.floor && float64(t.tally(runs).Hits) >= share*float64(all) {
			best = t
		}
	}
	return best
}

// losses gives what the named causes cost. If none of them is there, it gives the
// failures, and each cause that covers a good part of the worst stall.
func losses(r *analysis.Report, named []finding.Cause) map[finding.Cause]traffic.Time {
	lost := map[finding.Cause]traffic.Time{}
	if slices.Contains(named, ownTime) {
		lost[ownTime] = r.Budget.MPI
	}
	for _, f := range r.Findings {
		if slices.Contains(named, f.Cause) {
			lost[f.Cause] = max(lost[f.Cause], f.Time)
		}
	}
	if len(lost) > 0 {
		return lost
	}
	for _, f := range r.Findings {
		if r.Evidence.Program { // Each finding of a recording is time lost.
			lost[f.Cause] = max(lost[f.Cause], f.Time)
		} else if covered, ok := covers(f, r.Worst); ok || f.Cause.Failure() {
			lost[f.Cause] = max(lost[f.Cause], covered)
		}
	}
	if len(r.Worst) > 0 && lost[r.Worst[0].Cause] == 0 {
		lost[r.Worst[0].Cause] = r.Worst[0].Stall
	}
	return lost
}

// leastCover is the share of the worst stall that a finding must cover to explain it. It is
// low because where ranks share cores, a thread is starved for much of any long call.
const leastCover = 0.2

// covers takes a finding on any rank, because one stuck rank can hold up the traffic between others.
func covers(f finding.Finding, worst []analysis.Stalled) (traffic.Time, bool) {
	if len(worst) == 0 || f.Cause.Late() {
		return 0, false
	}
	w := worst[0]
	covered := f.When.Overlap(w.Ready, w.Ready+w.Stall)
	return covered, f.Pass == w.Pass && float64(covered) >= leastCover*float64(w.Stall)
}
