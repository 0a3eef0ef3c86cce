package analysis

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// hopsKept bounds Chain.Hops.
const hopsKept = 20

// A Chain is the waits that lead to the last long wait of a step. Each was for
// a rank that had just come out of the one before.
type Chain struct {
	Length int `json:"length"`
	// Hops are in order of time, so the first began the chain. Of a long chain
	// they are the first and the costliest.
	Hops []Hop `json:"hops"`
}

// A Hop is one wait of a chain.
type Hop struct {
	finding.Envelope
	// Cause is late-sender or late-receiver, or unexplained if most of what the
	// hop added came after both ends were posted. Rank is the one charged.
	Cause finding.Cause `json:"cause"`
	Rank  int           `json:"rank"`
	// Waiter's request was open from Start to End.
	Waiter int          `json:"waiter"`
	Start  traffic.Time `json:"start"`
	End    traffic.Time `json:"end"`
	// Added is the part of the wait that the hops before it do not account for.
	Added traffic.Time `json:"added"`
}

// Costliest returns the hop that added most.
func (c *Chain) Costliest() Hop {
	return slices.MaxFunc(c.Hops, func(a, b Hop) int { return cmp.Compare(a.Added, b.Added) })
}

// chain follows the long waits back from the last one.
func (t *indexed) chain(waits []longWaits) *Chain {
	rank := -1
	for r, list := range waits {
		if len(list) > 0 && (rank < 0 || list[len(list)-1].end > waits[rank][len(waits[rank])-1].end) {
			rank = r
		}
	}
	if rank < 0 {
		return nil
	}
	var hops []Hop
	for i := len(waits[rank]) - 1; i >= 0 && !t.lone(waits[rank][i].message); {
		h := waits[rank][i]
		m := t.message(h.message)
		hop := Hop{Envelope: t.envelope(h.message), Waiter: rank, Start: t.start(h), End: h.end}
		late, cause := hop.From, finding.LateSender
		if m.Recv.Posted > m.Send.Posted {
			late, cause = hop.To, finding.LateReceiver
		}
		// Each hop must end before the next, or ranks that wait for each other would loop.
		ready, since := min(m.Ready(), h.end), hop.Start
		i = waits[late].before(min(ready, h.end-1), i)
		if i >= 0 && waits[late][i].end >= since {
			since = waits[late][i].end
		} else if ready-since > t.threshold {
			i = -1 // the whole wait is this rank's own, so the chain began here
		}
		hop.Cause, hop.Rank, hop.Added = cause, late, h.end-since
		if h.end-ready > ready-since {
			hop.Cause, hop.Rank = finding.Unexplained, hop.To
		}
		hops, rank = append(hops, hop), late
	}
	if len(hops) == 0 {
		return nil
	}
	slices.Reverse(hops)
	return &Chain{Length: len(hops), Hops: shorten(hops)}
}

func shorten(hops []Hop) []Hop {
	if len(hops) <= hopsKept {
		return hops
	}
	slices.SortStableFunc(hops[1:], func(a, b Hop) int { return cmp.Compare(b.Added, a.Added) })
	hops = slices.Clone(hops[:hopsKept])
	slices.SortStableFunc(hops, func(a, b Hop) int { return cmp.Compare(a.End, b.End) })
	return hops
}
