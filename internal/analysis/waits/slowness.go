package waits

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// When all ends are posted and nothing moves, every rank in the exchange is held.
// One such stretch cannot show whether a rank's call or the path was slow. Many can:
//
//   - A slow path takes longer for more bytes. A slow call takes as long for few.
//   - A slow call ends a steady time after its own rank entered. The others' calls
//     end then too, so they are shorter whenever those ranks came later.
//   - A spin's tests return at once, so no call of its own was slow.
const (
	// An account is one stall if its longest stretch is over half of it, and this many times the others' mean.
	lone = 5
	// slowestPath is the rate below which a transfer is a stall, in bytes a nanosecond: 4 Mbit/s.
	slowestPath = 0.0005
	// A collective is the path's doing if it moved its bytes at this share of the messages' rate, or more.
	pathShare = 0.2
	// The messages must have lost a part in this many of its time, or their rate is noise.
	pathEvidence = 20
)

// judgeSlowness gives a verdict on each account of slow messages or collectives.
func (a *analyzer) judgeSlowness() map[*account]verdict {
	verdicts := map[*account]verdict{}
	var allowed, stalls, messages, meetings []*account
	for _, c := range a.opened {
		switch {
		case c.kind < slowMessage:
		case c.allowed:
			allowed = append(allowed, c)
		case c.isOneStall():
			stalls = append(stalls, c)
		case c.kind == slowMessage:
			messages = append(messages, c)
		default:
			meetings = append(meetings, c)
		}
	}
	var rate float64
	if len(allowed) == 0 || !a.slowSender(slices.Concat(allowed, messages), verdicts) {
		rate = judgeMessages(messages, verdicts)
	}
	held, _ := total(messages)
	onPath := func(c *account) bool {
		slow := c.bulk && rate > slowestPath && pathEvidence*held >= c.slow && float64(c.bytes+c.worst.behind) >= pathShare*rate*float64(c.slow)
		if slow {
			verdicts[c] = verdict{cause: finding.Backlog, rank: c.rank}
		}
		return slow
	}
	judgeStalls(slices.DeleteFunc(stalls, onPath), verdicts)
	for _, accounts := range byFunction(meetings) {
		if !ignoresSize(accounts) {
			accounts = slices.DeleteFunc(accounts, onPath)
		}
		blame(finding.SlowCollective, accounts, verdicts)
	}
	return verdicts
}

func (c *account) isOneStall() bool {
	rest := c.slow - c.worst.slow
	return rest < c.worst.slow && c.worst.slow*traffic.Time(c.sampled-1) >= lone*rest
}

func total(accounts []*account) (time traffic.Time, bytes int64) {
	for _, c := range accounts {
		time, bytes = time+c.slow, bytes+c.bytes
	}
	return time, bytes
}

// byFunction groups accounts, with the costliest function first.
func byFunction(accounts []*account) [][]*account {
	groups := map[traffic.Function][]*account{}
	for _, c := range accounts {
		groups[c.function] = append(groups[c.function], c)
	}
	return slices.SortedFunc(maps.Values(groups), func(x, y []*account) int {
		xTime, _ := total(x)
		yTime, _ := total(y)
		return cmp.Or(cmp.Compare(yTime, xTime), cmp.Compare(x[0].function, y[0].function))
	})
}

// blame gives a cause to the rank that held the others, or else to all.
func blame(cause finding.Cause, accounts []*account, verdicts map[*account]verdict) {
	slowest, found := holder(accounts)
	for _, c := range accounts {
		if verdicts[c] = (verdict{cause: cause, rank: c.rank, shared: true}); found {
			verdicts[c] = verdict{cause: cause, rank: slowest, victim: c.rank != slowest}
		}
	}
}

// slowSender looks at blocking sends together with those that a network's latency could excuse. It cannot excuse them
// if one rank's take as long for any size, and hold another's. It then gives the verdicts, and counts those sends as lost.
func (a *analyzer) slowSender(accounts []*account, verdicts map[*account]verdict) bool {
	sending := slices.DeleteFunc(slices.Clone(accounts), func(c *account) bool { return c.function != send })
	slowest, found := holder(sending)
	own := slices.DeleteFunc(slices.Clone(sending), func(c *account) bool { return c.rank != slowest })
	all, _ := total(accounts)
	inSends, _ := total(sending)
	inOwn, _ := total(own)
	if !found || standsOut*inSends < all || standsOut*(inSends-inOwn) < inOwn || !ignoresSize(own) {
		return false
	}
	for _, c := range accounts {
		verdicts[c] = verdict{cause: finding.SlowCall, rank: slowest, victim: c.rank != slowest}
	}
	for i := range a.steps.list {
		s := &a.steps.list[i]
		s.Lost, a.lost.total = s.Lost+s.doubtful, a.lost.total+s.doubtful
		s.add(tally{own[0], s.doubtful})
	}
	return true
}

// judgeMessages returns the rate of the path, if it was that which held the messages up.
func judgeMessages(accounts []*account, verdicts map[*account]verdict) (rate float64) {
	if len(accounts) == 0 {
		return 0
	}
	// A rank that is slow to send holds the others in calls of any kind.
	suspects := accounts
	if sending := slices.DeleteFunc(slices.Clone(accounts), func(c *account) bool { return c.function != send }); !spins(sending) && ignoresSize(sending) {
		suspects = sending
	}
	slowest, found := holder(suspects)
	own := slices.DeleteFunc(slices.Clone(suspects), func(c *account) bool { return found && c.rank != slowest })
	if time, bytes := total(accounts); spins(own) || !ignoresSize(own) || !found && alone(own) {
		for _, c := range accounts {
			verdicts[c] = verdict{cause: finding.Backlog, rank: c.rank}
		}
		return float64(bytes) / float64(max(1, time))
	}
	for _, c := range accounts {
		if verdicts[c] = (verdict{cause: finding.SlowCall, rank: c.rank, shared: true}); found {
			verdicts[c] = verdict{cause: finding.SlowCall, rank: slowest, victim: c.rank != slowest}
		}
	}
	return 0
}

// judgeStalls takes the stalls that overlap as one. If it held one rank in a call
// that needed no other, that rank is the cause.
func judgeStalls(stalls []*account, verdicts map[*account]verdict) {
	slices.SortStableFunc(stalls, func(x, y *account) int { return cmp.Compare(y.worst.slow, x.worst.slow) })
	for len(stalls) > 0 {
		var held []*account
		longest := stalls[0].worst
		stalls = slices.DeleteFunc(stalls, func(c *account) bool {
			overlap := min(c.worst.end, longest.end) - max(c.worst.end-c.worst.length, longest.end-longest.length)
			if 2*overlap > longest.slow && 2*c.worst.slow > longest.slow {
				held = append(held, c)
				return true
			}
			return false
		})
		suspects := slices.DeleteFunc(slices.Clone(held), func(c *account) bool { return c.worst.spin })
		if needNone := slices.DeleteFunc(slices.Clone(suspects), func(c *account) bool { return !c.worst.alone }); len(needNone) > 0 {
			suspects = needNone
		}
		for _, c := range held {
			v := verdict{cause: finding.SlowCall, rank: c.rank, shared: len(suspects) > 1}
			switch {
			case len(suspects) == 0 && c.bulk:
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
