package place

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mpistalls/mpistalls/mpiuse"
)

// ReadTraffic adds up the given steps, or else all, into a problem that lacks only
// its nodes. A rank's load is the bytes that it sends and receives. Memory follows
// the pairs of ranks that talk, not the messages.
func ReadTraffic(logs *mpiuse.Logs, steps []int) (Problem, error) {
	type route struct{ from, to int32 }
	type posted struct{ sends, recvs int64 }
	routes := map[route]posted{}
	ranks := logs.Run.Ranks
	add := func(row *mpiuse.Row) error {
		if !row.Post {
			return nil
		}
		r, p := route{row.Rank, row.Peer}, posted{sends: row.Size}
		if !row.Send {
			r, p = route{row.Peer, row.Rank}, posted{recvs: row.Size}
		}
		before := routes[r]
		routes[r] = posted{before.sends + p.sends, before.recvs + p.recvs}
		return nil
	}
	if len(steps) == 0 {
		steps = logs.Steps()
	}
	for _, number := range slices.Compact(slices.Sorted(slices.Values(steps))) {
		step, err := logs.Scan(number, add)
		if err != nil {
			return Problem{}, err
		}
		ranks = max(ranks, len(step.Requests))
	}
	if len(routes) == 0 {
		return Problem{}, errors.New("the log holds no messages to place ranks by; choose a busier step")
	}

	p := Problem{Loads: make([]int64, ranks), Links: make([]Link, 0, len(routes))}
	for r, posted := range routes {
		// Either end's rows will do, so one missing file loses nothing.
		bytes := max(posted.sends, posted.recvs)
		p.Loads[r.from] += bytes
		p.Loads[r.to] += bytes
		p.Links = append(p.Links, Link{r.from, r.to, bytes})
	}
	slices.SortFunc(p.Links, func(a, b Link) int { return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B)) })
	return p, nil
}
