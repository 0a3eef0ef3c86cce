package waits

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// A cause matters if it takes one part in this many of all ranks' time. Interrupts
	// and page faults inside calls come near the first, so MPI is blamed only at the second.
	leastShare, leastShareOfMPI = 100, 25
	// A cause is listed whatever its share if it costs this many thresholds, so that a gate sees it.
	// It matters whatever its share if one stall is as long as that.
	manyThresholds = 50
	// A rank is listed under a cause if it has one part in this many of the worst rank's time.
	leastOfWorst = 20
	// A rank or step stands out if it has this many times the median of the others.
	standsOut = 2
)

// A verdict says to which finding an account belongs.
type verdict struct {
	cause finding.Cause
	rank  int32
	// victim says that its rank only waited for the named one.
	victim bool
	// shared says that the evidence cannot tell which rank was at fault.
	shared bool
}

// A gathering is a finding in the making.
type gathering struct {
	finding.Finding
	facts    *finding.Recorded
	accounts []*account // whose time it is
	cost     traffic.Time
	shared   traffic.Time // of Time
}

// findings fills the run's Findings and Lost, and returns the index of each listed account's finding.
func (a *analyzer) findings() map[*account]int {
	var all []*gathering
	byCulprit, verdicts := map[verdict]*gathering{}, a.judgeSlowness()
	for _, c := range a.opened {
		v, judged := verdicts[c]
		if !judged && c.allowed {
			continue
		} else if !judged {
			v = verdict{cause: causes[c.kind], rank: c.rank}
		}
		id := verdict{cause: v.cause, rank: v.rank}
		g := byCulprit[id]
		if g == nil {
			g = &gathering{facts: &finding.Recorded{}}
			g.Finding = finding.Finding{Cause: v.cause, Rank: int(v.rank), Facts: g.facts, Passes: 1}
			byCulprit[id], all = g, append(all, g)
		}
		g.add(c, v)
	}
	listed, run := map[*account]int{}, &a.result.Run
	var covered traffic.Time
	run.Findings = []finding.Finding{}
	worth := a.worthListing(all)
	for _, g := range worth {
		a.describe(g)
		run.Findings = append(run.Findings, g.Finding)
		covered += g.Time + g.facts.Followed
	}
	finding.Sort(run.Findings)
	for i, f := range run.Findings {
		for _, c := range byCulprit[verdict{cause: f.Cause, rank: int32(f.Rank)}].accounts {
			listed[c] = i
		}
	}
	run.Lost = min(a.lost.total, covered)
	return listed
}

func (g *gathering) add(c *account, v verdict) {
	g.cost += c.cost
	g.facts.Followed += c.followed.total
	if v.victim {
		g.facts.Followed += c.lost.total
		return
	}
	g.accounts = append(g.accounts, c)
	if v.shared {
		g.shared += c.lost.total
	}
	g.Time += c.lost.total
	g.facts.Count += c.count
	g.facts.Bytes += c.bytes
	g.facts.Rendezvous = 2*c.rendezvous > c.lost.total
	if c.longest.Length() > g.Worst.Length() {
		g.Worst = c.longest
	}
}

// family joins the late causes: a rank's lateness is one thing, in whichever call the others felt it.
func family(c finding.Cause) finding.Cause {
	if c.Late() {
		return finding.LateSender
	}
	return c
}

func (a *analyzer) worthListing(all []*gathering) (listed []*gathering) {
	whole := (a.result.Run.To - a.result.Kept) * traffic.Time(a.recorded)
	byRank := map[finding.Cause][]traffic.Time{}
	for _, g := range all {
		if byRank[family(g.Cause)] == nil {
			byRank[family(g.Cause)] = make([]traffic.Time, len(a.ranks))
		}
		byRank[family(g.Cause)][g.Rank] += g.Time
	}
	for _, cause := range finding.Causes {
		var cost, worst, longest traffic.Time
		ofCause := slices.DeleteFunc(slices.Clone(all), func(g *gathering) bool { return g.Cause != cause })
		for _, g := range ofCause {
			cost, worst, longest = cost+g.cost, max(worst, g.Time), max(longest, g.Worst.Length())
		}
		bar := whole / leastShare
		if cause.BlamesMPI() {
			bar = whole / leastShareOfMPI
		}
		minor := cost < bar && (cause.Late() || longest < manyThresholds*a.Threshold)
		if minor && worst < manyThresholds*a.Threshold {
			continue
		}
		times := byRank[family(cause)]
		sorted := slices.Sorted(slices.Values(times))
		for _, g := range ofCause {
			if g.Time < max(1, a.Threshold, worst/leastOfWorst) {
				continue
			}
			others := sorted[max(0, len(sorted)-2)/2] // the median, for a rank above it
			g.facts.Minor, g.facts.Shared = minor, g.shared > g.Time/2
			g.StandsOut = !g.facts.Shared && len(sorted) > 1 && times[g.Rank] >= standsOut*others
			listed = append(listed, g)
		}
	}
	return listed
}

// describe names the place where a finding cost most.
func (a *analyzer) describe(g *gathering) {
	var when interval.Builder
	var places []placeTime
	bySite := map[int32]traffic.Time{}
	for _, c := range g.accounts {
		when.AddSet(c.when.Set())
		places = append(places, c.places...)
	}
	g.When = when.Set()
	for _, p := range places {
		if p.site != traffic.None {
			bySite[p.site] += p.time
		}
	}
	best := places[0]
	for _, p := range places {
		if more := bySite[p.site] - bySite[best.site]; more > 0 || more == 0 && p.time > best.time {
			best = p
		}
	}
	g.facts.WaitedIn, g.facts.WaitedAt = best.waitedIn.String(), a.site(best.waitedAt)
	if g.Site = a.site(best.site); best.site != traffic.None {
		g.facts.Function = best.function.String()
	}
}
