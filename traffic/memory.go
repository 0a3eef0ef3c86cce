package traffic

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// MostHeld is the number of calls that may be held in memory, which takes about half a gigabyte.
const MostHeld = 1_000_000

// Clone returns a copy that outlives the next call.
func (c *Call) Clone() Call {
	kept := *c
	kept.Posted, kept.Done, kept.Awaited, kept.Sought = slices.Clone(c.Posted), slices.Clone(c.Done), slices.Clone(c.Awaited), slices.Clone(c.Sought)
	kept.BytesTo, kept.ReceivedFrom = slices.Clone(c.BytesTo), slices.Clone(c.ReceivedFrom)
	return kept
}

// Merged loads the calls of all a rank's threads, in order of entry.
func (p *Program) Merged(rank int) (calls []Call, err error) {
	for thread := range p.Ranks[rank].Threads {
		for c, err := range p.Calls(rank, thread) {
			if err != nil {
				return nil, err
			}
			if calls = append(calls, c.Clone()); len(calls)*len(p.Ranks) > MostHeld {
				return nil, fmt.Errorf("the recording has over %d calls; record a shorter run, or cut it with 'mpistalls reduce --step'", MostHeld)
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(a.Enter, b.Enter) })
	return calls, nil
}

// CallsOf is a Program's Calls for ranks of one thread, whose calls are in memory.
func CallsOf(byRank [][]Call) func(rank, thread int) iter.Seq2[*Call, error] {
	return func(rank, _ int) iter.Seq2[*Call, error] {
		return func(yield func(*Call, error) bool) {
			for i := range byRank[rank] {
				if !yield(&byRank[rank][i], nil) {
					return
				}
			}
		}
	}
}
