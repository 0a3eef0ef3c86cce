package waits

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// When both ends are posted and nothing moves, every rank in the exchange is held.
// One such stretch cannot show whether a rank's call or the path was slow. Many can:
//
//   - A slow path takes longer for more bytes. A slow call takes as long for few.
//   - A slow call ends a steady time after its own rank entered. The others' calls
//     end then too, so their lengths vary with when they came.
//   - A spin's tests return at once, so no call of its own was slow.
const (
	// An account is one stall if its longest stretch is over half of it, and this many times any other.
	lone = 5
	// leastSamples is the fewest calls whose lengths say anything.
	leastSamples = 5
	// A rank's calls are steady if they scatter by at most this share of the next steadiest rank's.
	steadier = 0.6
	// slowestPath is the rate below which a transfer is a stall, in bytes a nanosecond: 4 Mbit/s.
	slowestPath = 0.0005
	// A collective is the path's doing if it moved its bytes at this share of the messages' rate, or more.
	pathShare = 0.2
)

// judgeSlowness gives a verdict on each account of slow messages or collectives.
func (a *analyzer) judgeSlowness() map[*account]verdict {
	verdicts := map[*account]verdict{}
	var stalls, messages, meetings []*account
	for _, c := range a.opened {
		switch {
		case c.kind < slowMessage:
		case c.isOneStall():
			stalls = append(stalls, c)
		case c.kind == slowMessage:
			messages = append(messages, c)
		default:
			meetings = append(meetings, c)
		}
	}
	rate := judgeMessages(messages, verdicts)
	// onPath reports whether a slow path accounts for the time.
	onPath := func(c *account) bool {
		return rate > 0 && float64(c.bytes+c.worst.behind) >= pathShare*rate*float64(c.lost.total)
	}
	for _, c := range slices.Concat(stalls, meetings) {
		if onPath(c) {
			verdicts[c] = verdict{cause: finding.Backlog, rank: c.rank}
		}
	}
	meetings = slices.DeleteFunc(meetings, onPath)
	judgeStalls(slices.DeleteFunc(stalls, onPath), verdicts)
	slowest, found := steadiest(meetings)
	for _, c := range meetings {
		if verdicts[c] = (verdict{cause: finding.SlowCollective, rank: c.rank, shared: true}); found {
			verdicts[c] = verdict{cause: finding.SlowCollective, rank: slowest, victim: c.rank != slowest}
		}
	}
	return verdicts
}

func (c *account) isOneStall() bool {
	rest := c.lost.total - c.worst.slow
	return rest < c.worst.slow && c.worst.slow*traffic.Time(c.count-1) >= lone*rest
}

func total(accounts []*account) (time traffic.Time, bytes int64) {
	for _, c := range accounts {
		time, bytes = time+c.lost.total, bytes+c.bytes
	}
	return time, bytes
}

// judgeMessages returns the rate of the path, if it was that which held the messages up.
func judgeMessages(accounts []*account, verdicts map[*account]verdict) (rate float64) {
	slowest, steady := steadiest(accounts)
	var own []*account
	for _, c := range accounts {
		if c.rank == slowest {
			own = append(own, c)
		}
	}
	time, bytes := total(accounts)
	calls := len(own) > 0 && !spins(own) && (ignoresSize(own) || steady && len(own) < len(accounts) && !alone(own))
	for _, c := range accounts {
		switch {
		case calls && steady:
			verdicts[c] = verdict{cause: finding.SlowCall, rank: slowest, victim: c.rank != slowest}
		case calls && !alone(accounts):
			verdicts[c] = verdict{cause: finding.SlowCall, rank: c.rank, shared: true}
		default:
			verdicts[c], rate = verdict{cause: finding.Backlog, rank: c.rank}, float64(bytes)/float64(max(1, time))
		}
	}
	return rate
}

// mostly reports whether the samples that pass a test hold most of the time.
func mostly(accounts []*account, test func(sample) bool) bool {
	var balance traffic.Time
	for _, c := range accounts {
		for _, s := range c.samples {
			if weight := s.slow * traffic.Time(c.every+1); test(s) {
				balance += weight
			} else {
				balance -= weight
			}
		}
	}
	return balance > 0
}

func spins(accounts []*account) bool { return mostly(accounts, func(s sample) bool { return s.spin }) }
func alone(accounts []*account) bool { return mostly(accounts, func(s sample) bool { return s.alone }) }

// ignoresSize reports whether the calls took too long for their bytes, or as long for few bytes as for many.
func ignoresSize(accounts []*account) bool {
	if time, bytes := total(accounts); float64(bytes) < slowestPath*float64(time) {
		return true
	}
	function := slices.MaxFunc(accounts, func(x, y *account) int { return cmp.Compare(x.lost.total, y.lost.total) }).function
	var samples []sample
	for _, c := range accounts {
		if c.function == function {
			samples = append(samples, c.samples...)
		}
	}
	slices.SortFunc(samples, func(x, y sample) int { return cmp.Compare(x.bytes, y.bytes) })
	if len(samples) < 2*leastSamples {
		return false
	}
	few, many := samples[:leastSamples], samples[len(samples)/2:]
	shortest := func(samples []sample) traffic.Time { return lengths(samples)[len(samples)/10] }
	return 4*few[leastSamples-1].bytes < many[0].bytes && 4*shortest(few) > 3*shortest(many)
}

func lengths(samples []sample) []traffic.Time {
	sorted := make([]traffic.Time, len(samples))
	for i, s := range samples {
		sorted[i] = s.length
	}
	slices.Sort(sorted)
	return sorted
}

// scatter is the mean distance of the calls' lengths from their median, without the farthest fifth.
func (c *account) scatter() float64 {
	distances := lengths(c.samples)
	median := distances[len(distances)/2]
	for i, length := range distances {
		distances[i] = max(length-median, median-length)
	}
	slices.Sort(distances)
	distances = distances[:len(distances)-len(distances)/5]
	var sum traffic.Time
	for _, d := range distances {
		sum += d
	}
	return float64(sum) / float64(len(distances))
}

// steadiest returns the rank whose calls vary least in length, and whether the others' vary clearly more.
// A rank with little of the time is no candidate.
func steadiest(accounts []*account) (rank int32, clearly bool) {
	type ofRank struct {
		rank             int32
		time             traffic.Time
		scatter, samples float64
	}
	var ranks []*ofRank
	var most traffic.Time
	index := map[int32]*ofRank{}
	for _, c := range accounts {
		r := index[c.rank]
		if r == nil {
			r = &ofRank{rank: c.rank}
			index[c.rank], ranks = r, append(ranks, r)
		}
		r.time += c.lost.total
		most = max(most, r.time)
		if len(c.samples) >= 2 {
			r.scatter, r.samples = r.scatter+c.scatter()*float64(c.sampled), r.samples+float64(c.sampled)
		}
	}
	ranks = slices.DeleteFunc(ranks, func(r *ofRank) bool { return r.samples < leastSamples || r.time < most/standsOut })
	if len(ranks) == 0 {
		return traffic.None, false
	}
	slices.SortStableFunc(ranks, func(x, y *ofRank) int { return cmp.Compare(x.scatter/x.samples, y.scatter/y.samples) })
	return ranks[0].rank, len(ranks) == 1 || ranks[0].scatter/ranks[0].samples < steadier*ranks[1].scatter/ranks[1].samples
}

// judgeStalls takes the stalls that overlap as one. If it held one rank in a call
// that needed no other, that rank is the cause.
func judgeStalls(stalls []*account, verdicts map[*account]verdict) {
	slices.SortStableFunc(stalls, func(x, y *account) int { return cmp.Compare(y.worst.slow, x.worst.slow) })
	for len(stalls) > 0 {
		var held []*account
		longest := stalls[0].worst
		stalls = slices.DeleteFunc(stalls, func(c *account) bool {
			overlap := min(c.worst.end, longest.end) - max(c.worst.end-c.worst.slow, longest.end-longest.slow)
			if 2*overlap > longest.slow {
				held = append(held, c)
			}
			return 2*overlap > longest.slow
		})
		suspects := slices.DeleteFunc(slices.Clone(held), func(c *account) bool { return c.worst.spin })
		if needNone := slices.DeleteFunc(slices.Clone(suspects), func(c *account) bool { return !c.worst.alone }); len(needNone) > 0 {
			suspects = needNone
		}
		for _, c := range held {
			v := verdict{cause: finding.SlowCall, rank: c.rank, shared: len(suspects) > 1}
			switch {
			case len(suspects) == 0 && float64(c.worst.bytes+c.worst.behind) > slowestPath*float64(c.worst.slow):
				v.cause = finding.Backlog
			case len(suspects) == 0:
				v.cause = finding.Unexplained
			case !slices.Contains(suspects, c):
				v.rank, v.victim = suspects[0].rank, true
			}
			if len(suspects) > 0 && suspects[0].kind == slowMeeting {
				v.cause = finding.SlowCollective
			}
			verdicts[c] = v
		}
	}
}
