// Package balance decides when to move pollers between the send side and the
// receive side. Its two policies follow those of StarPU's scheduling-context hypervisor.
package balance

import (
	"math"
	"time"
)

// A Policy is a rule for moving pollers.
type Policy string

// The policies.
const (
	None Policy = ""
	// Idle moves pollers that have had nothing to test for IdleLimit.
	Idle Policy = "idle"
	// Rate moves pollers to the side that would finish much later.
	Rate Policy = "rate"
)

const (
	// IdleLimit is how long a poller may be idle before Idle moves it.
	IdleLimit = time.Millisecond
	// rateRatio is how many times longer one side must have to go before Rate acts.
	rateRatio = 1.5
)

// Limits bound the pollers of a side. Step is the most that join or leave it at once.
type Limits struct{ Min, Max, Step int }

// A Context is the state of one side.
type Context struct {
	Limits
	Pollers   int
	Idle      int     // pollers that have been idle past the limit
	Pending   int     // requests posted and not complete
	Remaining int64   // requests not complete, posted or not
	Rate      float64 // recent completions per unit of time
}

// Decide returns how many pollers to move, and from which side. The caller
// moves those that have been idle longest.
func (p Policy) Decide(sides *[2]Context) (from, n int) {
	for from := range sides {
		if n := p.offer(&sides[from], &sides[1-from]); n > 0 {
			return from, n
		}
	}
	return 0, 0
}

func (p Policy) offer(from, to *Context) int {
	room := to.Max - to.Pollers
	most := min(from.Pollers-from.Min, room, from.Step, to.Step)
	switch {
	case p == Idle && to.Pending > 0:
		return min(most, from.Idle)
	case p == Rate && from.Remaining == 0 && to.Remaining > 0:
		return min(from.Pollers, room)
	case p == Rate && to.Pending > 0 && to.finish() > rateRatio*from.finish():
		return most
	}
	return 0
}

// finish estimates the time that the side still needs.
func (c *Context) finish() float64 {
	if c.Rate <= 0 {
		return math.Inf(1)
	}
	return float64(c.Remaining) / c.Rate
}
