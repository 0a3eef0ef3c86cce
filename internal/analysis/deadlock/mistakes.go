package deadlock

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// nearMatch looks for a request with no partner that would end one of the waits
// if it had another tag, or were on another communicator. The latest is the likeliest.
func (p program) nearMatch(waits []wait) (finding.Finding, bool) {
	for _, w := range waits {
		if w.op.Kind >= traffic.Collective || w.op.Paired() != nil {
			continue
		}
		for _, other := range slices.Backward(p.left.Unmatched) {
			send, receive := other, w.op
			if w.op.Sends() {
				send, receive = w.op, other
			}
			if nearlyMatch(send, receive) {
				facts := finding.NearMatch{Send: p.operation(send), Receive: p.operation(receive)}
				return finding.Finding{Rank: facts.Send.Rank, Site: facts.Send.Site, Facts: facts}, true
			}
		}
	}
	return finding.Finding{}, false
}

func nearlyMatch(send, receive *traffic.Op) bool {
	if !send.Sends() || receive.Sends() || send.Peer != receive.Rank || receive.Peer != send.Rank && receive.Peer != traffic.AnySource {
		return false
	}
	fits := receive.Kind == traffic.Probe || send.Size <= receive.Size
	sameTag := receive.Tag == send.Tag || receive.Tag == traffic.AnyTag
	return fits && sameTag != (send.Comm == receive.Comm)
}

// Disagreement returns the first collective whose members disagreed, or nil. A program can finish in spite of one.
func Disagreement(recorded *traffic.Program, left *traffic.Leftover) *finding.Mismatch {
	if f, found := (program{recorded, left}).mismatch(); found {
		return new(f.Facts.(finding.Mismatch))
	}
	return nil
}

// mismatch finds the first collective whose members disagree, and blames the smallest party.
func (p program) mismatch() (finding.Finding, bool) {
	meetings := slices.DeleteFunc(slices.Concat(p.left.Mismatched, p.left.Incomplete), func(m *traffic.Meeting) bool { return !m.Mismatched })
	if len(meetings) == 0 {
		return finding.Finding{}, false
	}
	m := slices.MinFunc(meetings, func(a, b *traffic.Meeting) int { return cmp.Compare(a.First.Entered, b.First.Entered) })
	var parties [][]traffic.Arrival
	for _, a := range m.Arrivals {
		if a.Entered == traffic.Never {
			continue
		}
		i := slices.IndexFunc(parties, func(party []traffic.Arrival) bool { return party[0].Function == a.Function && party[0].Root == a.Root })
		if i < 0 {
			i, parties = len(parties), append(parties, nil)
		}
		parties[i] = append(parties[i], a)
	}
	slices.SortStableFunc(parties, func(a, b []traffic.Arrival) int { return cmp.Compare(len(b), len(a)) })
	facts := finding.Mismatch{Name: p.Comms[m.Comm].Name, Number: m.Number + 1, Ranks: make([][]int, len(parties))}
	for i, party := range parties {
		a := party[0]
		facts.Sides = append(facts.Sides, finding.Operation{Rank: int(a.Rank), By: a.Function.String(), Site: p.site(a.Site),
			Request: traffic.Request{Kind: traffic.Collective, Function: a.Function, Comm: m.Comm, Peer: a.Root}})
		for _, a := range party {
			facts.Ranks[i] = append(facts.Ranks[i], int(a.Rank))
		}
		slices.Sort(facts.Ranks[i])
	}
	odd := facts.Sides[len(parties)-1]
	return finding.Finding{Rank: odd.Rank, Site: odd.Site, Facts: facts}, true
}
