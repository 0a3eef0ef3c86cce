package source

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// Volumes adds up the bytes from each rank to each other in the given steps, or
// else in all. Memory follows the pairs of ranks that talk, not the messages.
func (s *Source) Volumes(steps []int) (ranks int, volumes []traffic.Volume, err error) {
	// Either end's requests will do, so one missing file loses nothing.
	posted := map[[2]int32]*struct{ sends, recvs int64 }{}
	add := func(src, dst int32, sent, received int64) {
		p := posted[[2]int32{src, dst}]
		if p == nil {
			p = new(struct{ sends, recvs int64 })
			posted[[2]int32{src, dst}] = p
		}
		p.sends, p.recvs = p.sends+sent, p.recvs+received
	}
	if len(steps) > 0 && s.Recorded() {
		return 0, nil, errors.New("a recording's traffic is taken whole; leave --step out")
	} else if len(steps) == 0 {
		steps = s.Steps()
	}
	for _, number := range slices.Compact(slices.Sorted(slices.Values(steps))) {
		n, err := s.posts(number, add)
		if err != nil {
			return 0, nil, err
		}
		ranks = max(ranks, n)
	}
	for route, p := range posted {
		volumes = append(volumes, traffic.Volume{Src: route[0], Dst: route[1], Bytes: max(p.sends, p.recvs)})
	}
	slices.SortFunc(volumes, func(a, b traffic.Volume) int { return cmp.Or(cmp.Compare(a.Src, b.Src), cmp.Compare(a.Dst, b.Dst)) })
	return ranks, volumes, nil
}

// posts passes on the size of each request of a step, and returns its number of ranks.
func (s *Source) posts(number int, add func(src, dst int32, sent, received int64)) (int, error) {
	if s.Recorded() {
		for rank, r := range s.whole.Program.Ranks {
			for _, f := range cmp.Or(r.Dropped, &traffic.Dropped{}).Messages {
				if f.Peer >= 0 && int(f.Peer) < s.whole.Ranks {
					add(f.Peer, int32(rank), f.Bytes, f.Bytes)
				}
			}
		}
		return s.whole.Ranks, s.whole.Program.EachMessage(0, traffic.Never, func(m *traffic.Message, _ bool) { add(m.Src, m.Dst, m.Size, m.Size) })
	} else if s.Logs == nil {
		t, err := s.Load(number)
		if err != nil {
			return 0, err
		}
		pass, err := t.Pass(0)
		if err != nil {
			return 0, err
		}
		for _, m := range pass.Messages {
			add(m.Src, m.Dst, m.Size, m.Size)
		}
		return t.Ranks, nil
	}
	step, err := s.Logs.Scan(number, func(row *mpiuse.Row) error {
		if row.Post && row.Send {
			add(row.Rank, row.Peer, row.Size, 0)
		} else if row.Post {
			add(row.Peer, row.Rank, 0, row.Size)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return max(len(step.Requests), s.Logs.Run.Ranks), nil
}
