package mpiuse

import (
	"fmt"
	"slices"
)

// complete places the completions that Add could not: those above their posts
// in the file, those whose posts are alike, and those that give no dtic or size.
func (s *Step) complete(late []Row) error {
	type want struct {
		identity
		rank int32
		size int64
	}
	// Each round is laxer, and takes the oldest open request that fits.
	for _, round := range []struct{ anyTime, anySize bool }{{}, {anySize: true}, {anyTime: true}, {true, true}} {
		if len(late) == 0 {
			return nil
		}
		describe := func(id identity, rank int32, size int64) want {
			id.posted *= Ticks(bit(!round.anyTime))
			return want{id, rank, size * int64(bit(!round.anySize))}
		}
		open := map[want][]*Request{}
		for i := range late {
			open[describe(late[i].identity(), late[i].Rank, late[i].Size)] = nil
		}
		for rank, qs := range s.Requests {
			for i := range qs {
				if q := &qs[i]; q.Done == Never {
					w := describe(q.identity(), int32(rank), q.Size)
					if others, wanted := open[w]; wanted {
						open[w] = append(others, q)
					}
				}
			}
		}
		late = slices.DeleteFunc(late, func(r Row) bool {
			w := describe(r.identity(), r.Rank, r.Size)
			qs := open[w]
			if len(qs) == 0 || qs[0].Posted > r.Stic || round.anyTime && r.Dtic != 0 || round.anySize && r.Size != 0 {
				return false
			}
			qs[0].Done, open[w] = r.Stic, qs[1:]
			return true
		})
	}
	if len(late) == 0 {
		return nil
	}
	return s.orphan(&late[0])
}

func (s *Step) orphan(r *Row) error {
	err := fmt.Errorf("this completion has no post: expected an earlier, open row with activation 1, the same rank, otherrank, type, subtype and tag, and stic %d (stic - dtic)",
		r.Stic-r.Dtic)
	for i := range s.Requests[r.Rank] {
		if q := &s.Requests[r.Rank][i]; q.identity() == r.identity() && q.Size != r.Size && q.Done == Never {
			err = fmt.Errorf("size mismatch: this completion has %d bytes but its post at %s:%d has %d; correct one of them",
				r.Size, s.fileName(q.File), q.Line, q.Size)
		}
	}
	return &Error{s.fileName(r.File), int(r.Line), err}
}

func (s *Step) fileName(i int32) string {
	if int(i) >= len(s.Files) {
		return "log"
	}
	return s.Files[i]
}
