package mpiuse

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/envelope"
	"github.com/mpistalls/mpistalls/internal/source/parallel"
)

// Match pairs sends with receives as MPI does: among those with the same source,
// destination, subtype and tag, in posting order. The pairs are in the order of
// their sends, by rank and then index, and so are the requests with no partner.
// A pair whose sizes differ is an error.
func Match(s *Step) (pairs []Pair, lone []Ref, err error) {
	ranks := len(s.Requests)
	sends, recvs := make([]int, ranks+1), make([]int, ranks+1)
	for rank, qs := range s.Requests {
		for i := range qs {
			q := &qs[i]
			if q.Peer < 0 || int(q.Peer) >= min(ranks, MaxRanks) || q.Tag < 0 {
				return nil, nil, fmt.Errorf("request %d of rank %d has peer %d of %d ranks and tag %d, which MPI would refuse", i, rank, q.Peer, ranks, q.Tag)
			}
			if q.Send {
				sends[rank+1]++
			} else {
				recvs[q.Peer+1]++
			}
		}
	}
	for rank := range ranks {
		sends[rank+1] += sends[rank]
		recvs[rank+1] += recvs[rank]
	}
	bySource := groupReceives(s, recvs)
	pairs = make([]Pair, sends[ranks])
	lones, errs := make([][]Ref, ranks), make([]error, ranks)
	parallel.Each(ranks, func(src int, queues *envelope.Queues) {
		lones[src], errs[src] = s.match(queues, int32(src), bySource[recvs[src]:recvs[src+1]], pairs[sends[src]:sends[src+1]])
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, nil, err
	}
	if lone = slices.Concat(lones...); len(lone) == 0 {
		return pairs, nil, nil
	}
	slices.SortFunc(lone, func(a, b Ref) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Index, b.Index)) })
	return slices.DeleteFunc(pairs, func(p Pair) bool { return p.Recv == nobody }), lone, nil
}

var nobody = Ref{-1, -1}

// groupReceives lists the receives from each source at its place in starts.
func groupReceives(s *Step, starts []int) []Ref {
	grouped := make([]Ref, starts[len(starts)-1])
	next := slices.Clone(starts)
	for rank, qs := range s.Requests {
		for i := range qs {
			if q := &qs[i]; !q.Send {
				grouped[next[q.Peer]] = Ref{int32(rank), int32(i)}
				next[q.Peer]++
			}
		}
	}
	return grouped
}

// match fills pairs with the sends of src, given the receives from it.
func (s *Step) match(queues *envelope.Queues, src int32, recvs []Ref, pairs []Pair) (lone []Ref, err error) {
	keys := queues.Keys(len(recvs))
	for i, ref := range recvs {
		q := s.At(ref)
		keys[i] = envelope.Key(ref.Rank, q.Subtype, q.Tag)
	}
	queues.Fill()
	n, requests := 0, s.Requests[src]
	for i := range requests {
		q := &requests[i]
		if !q.Send {
			continue
		}
		p := Pair{Ref{src, int32(i)}, nobody}
		if r := queues.Take(envelope.Key(q.Peer, q.Subtype, q.Tag)); r >= 0 {
			p.Recv = recvs[r]
		} else {
			lone = append(lone, p.Send)
		}
		pairs[n] = p
		n++
	}
	for i, ref := range recvs {
		if !queues.Taken(i) {
			lone = append(lone, ref)
		}
	}
	return lone, s.checkSizes(pairs)
}

func (s *Step) checkSizes(pairs []Pair) error {
	for _, p := range pairs {
		if p.Recv == nobody {
			continue
		}
		if send, recv := s.At(p.Send), s.At(p.Recv); send.Size != recv.Size {
			return &Error{s.fileName(send.File), int(send.Line), fmt.Errorf(
				"size mismatch: rank %d sends %d bytes with tag %d, but the matching receive of rank %d at %s:%d has %d; check that the logs are whole and from one run",
				p.Send.Rank, send.Size, send.Tag, p.Recv.Rank, s.fileName(recv.File), recv.Line, recv.Size)}
		}
	}
	return nil
}
