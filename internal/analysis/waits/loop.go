package waits

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

const (
	// callsScanned bounds the look ahead for the main loop.
	callsScanned = 1 << 17
	// leastRounds is the fewest rounds that make a loop.
	leastRounds = 3
	// loopSteps is the most steps into which a main loop is cut. Beyond it, a step has several rounds.
	loopSteps = 2000
	// A call repeats within a round if it comes again in less than a part in burst of its mean interval.
	burst = 20
)

// A loop is the main loop of a program, known by the call that ends each round.
type loop struct {
	rank, site int32
	function   traffic.Function
	pause      traffic.Time // the least computing in a round
	rounds     int          // in a step
	round      int
	last       traffic.Time
}

// ends reports whether a call at the loop's site ends a step.
func (l *loop) ends(c *traffic.Call) bool {
	repeated := l.round > 0 && c.Enter-l.last < l.pause
	if l.last = c.Exit; repeated {
		return false
	}
	l.round++
	return l.round%l.rounds == 0
}

// A candidate is a site that may lie in the main loop.
type candidate struct {
	loop
	calls [][2]traffic.Time
	votes int
}

func (c *candidate) reach() traffic.Time { return c.calls[len(c.calls)-1][1] - c.calls[0][0] }

// findLoop looks at the start of the first rank's first thread. The main loop has
// the sites that recur over most of that time. Those in its own body recur equally
// often, so the number of rounds that most of them share is the loop's.
func findLoop(p *traffic.Program) (loop, error) {
	none := loop{rank: traffic.None}
	rank := slices.IndexFunc(p.Ranks, func(r traffic.Rank) bool { return r.Threads > 0 })
	if rank < 0 {
		return none, nil
	}
	sites, scanned := map[[2]int32]*candidate{}, 0
	var starved traffic.Time // The look ahead leaves it out, so that a busy machine does not change the steps.
	for c, err := range p.Calls(rank, 0) {
		if scanned++; err != nil || scanned > callsScanned || c.Exit == traffic.Never {
			if err != nil {
				return none, err
			}
			break
		}
		starved += c.StarvedBefore + c.Starved
		if class := c.Function.Class(); class == traffic.Testing || class == traffic.Timed {
			continue
		}
		id := [2]int32{c.Site, int32(c.Function)}
		if sites[id] == nil {
			sites[id] = &candidate{loop: loop{rank: int32(rank), site: c.Site, function: c.Function}}
		}
		sites[id].calls = append(sites[id].calls, [2]traffic.Time{c.Enter - starved + c.Starved, c.Exit - starved})
	}
	candidates := slices.DeleteFunc(slices.Collect(maps.Values(sites)), func(c *candidate) bool { return len(c.calls) < leastRounds })
	var widest traffic.Time
	for _, c := range candidates {
		c.countRounds()
		if c.round >= leastRounds {
			widest = max(widest, c.reach())
		}
	}
	candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return c.round < leastRounds || c.reach() < widest/2 })
	if len(candidates) == 0 {
		return none, nil
	}
	for _, c := range candidates {
		for _, other := range candidates {
			if max(c.round-other.round, other.round-c.round) <= c.round/10 {
				c.votes++
			}
		}
	}
	// A collective ends a round on all ranks at once. Otherwise take the last call of the body.
	together := func(c *candidate) int { return map[bool]int{true: 1}[c.function.Class() == traffic.AllToAll] }
	best := slices.MaxFunc(candidates, func(x, y *candidate) int {
		return cmp.Or(cmp.Compare(x.votes, y.votes), cmp.Compare(together(x), together(y)), cmp.Compare(x.round, y.round),
			cmp.Compare(x.calls[0][0], y.calls[0][0]))
	})
	expected := float64(best.round)
	if scanned > callsScanned {
		expected *= float64(p.Ranks[rank].Calls) / callsScanned
	}
	l := best.loop
	l.rounds, l.round = int(expected/loopSteps)+1, 0
	return l, nil
}

// countRounds sets the pause that separates rounds, and counts them. The longest
// interval counts only as the next longest, or one stall would make rounds look like a burst.
func (c *candidate) countRounds() {
	var between, longest, next traffic.Time
	for i, call := range c.calls[1:] {
		interval := call[0] - c.calls[i][1]
		between, longest, next = between+interval, max(longest, interval), max(next, min(longest, interval))
	}
	between -= longest - next
	c.pause, c.rounds = between/traffic.Time(len(c.calls)-1)/burst, 1
	for _, call := range c.calls {
		c.ends(&traffic.Call{Enter: call[0], Exit: call[1]})
	}
}
