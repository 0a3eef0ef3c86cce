package align

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// Trace pairs a step's requests and puts them on one clock. The messages are in
// the order of mpiuse.Match's pairs. A tick rate of 0 leaves the times in ticks.
func Trace(s *mpiuse.Step, tickRate float64) (*traffic.Step, error) {
	pairs, lone, err := mpiuse.Match(s)
	if err != nil {
		return nil, err
	}
	t, pass := Describe(s), Raw(s, pairs, lone)
	t.Silent = silent(s)
	if len(lone) > 0 || s.Footless != nil && slices.ContainsFunc(pass.Messages, func(m traffic.Message) bool { return max(m.Send.Done, m.Recv.Done) == traffic.Never }) {
		t.Cut = s.Footless
	}
	Adopt(t, pass, tickRate)
	return t, nil
}

// Describe returns a step that lacks its pass.
func Describe(s *mpiuse.Step) *traffic.Step {
	t := &traffic.Step{Number: s.Number, Ranks: len(s.Requests), Dump: s.Dump}
	for _, subtype := range s.Subtypes {
		t.Subtypes = append(t.Subtypes, subtype.Name)
	}
	return t
}

// silent lists the ranks that others name as a peer, but that wrote nothing.
func silent(s *mpiuse.Step) (ranks []int) {
	named := make([]bool, len(s.Requests))
	for _, requests := range s.Requests {
		for i := range requests {
			named[requests[i].Peer] = true
		}
	}
	for r, requests := range s.Requests {
		if named[r] && len(requests) == 0 {
			ranks = append(ranks, r)
		}
	}
	return ranks
}

// Raw returns matched requests as a pass whose times are still each rank's own ticks.
func Raw(s *mpiuse.Step, pairs []mpiuse.Pair, lone []mpiuse.Ref) *traffic.Pass {
	// Both packages write "never" as the largest int64.
	end := func(r *mpiuse.Request) traffic.End {
		return traffic.End{Posted: traffic.Time(r.Posted), Done: traffic.Time(r.Done)}
	}
	half := func(ref mpiuse.Ref) traffic.Message {
		r := s.At(ref)
		if r.Send {
			return traffic.Message{Send: end(r), Recv: traffic.NoEnd, Src: ref.Rank, Dst: r.Peer, SendOrder: ref.Index, Size: r.Size, Tag: r.Tag, Subtype: r.Subtype}
		}
		return traffic.Message{Send: traffic.NoEnd, Recv: end(r), Src: r.Peer, Dst: ref.Rank, RecvOrder: ref.Index, Size: r.Size, Tag: r.Tag, Subtype: r.Subtype}
	}
	p := &traffic.Pass{Messages: make([]traffic.Message, len(pairs)), Stop: traffic.Never}
	parallel.For(len(pairs), batch, func(i int) {
		m := &p.Messages[i]
		*m = half(pairs[i].Send)
		m.Recv, m.RecvOrder = end(s.At(pairs[i].Recv)), pairs[i].Recv.Index
	})
	for _, ref := range lone {
		p.Lone = append(p.Lone, half(ref))
	}
	return p
}

// batch is enough messages to be worth a goroutine.
const batch = 1 << 14
