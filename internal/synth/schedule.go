package synth

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/mpiuse"
)

// New returns the log of one of the Patterns, at 1 tick per nanosecond. Its
// steps are numbered from 1.
func New(pattern string, o Options) (*Log, error) {
	p, err := find(pattern)
	if err != nil {
		return nil, err
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Messages == 0 {
		return nil, errors.New("--messages is 0; expected at least 1")
	}
	if o.Size.quantile == nil {
		o.Size = p.sizes
	}
	if p.straddles && o.Size.choices == nil {
		return nil, fmt.Errorf("%s takes the limits to try, such as --size 4KiB or --size choice:4KiB:64KiB", p.Name)
	}
	// A gap of at least 1 keeps every cause strictly before its effect.
	s := schedule{Options: o, round: p.round(o.Ranks, o.Messages), straddles: p.straddles, gap: mpiuse.Ticks(max(1, o.Gap))}
	s.rounds = (o.Messages + s.lanes - 1) / s.lanes
	longest := float64(s.slots+1)*float64(s.gap) + 2*float64(transit(o.Size.draw(1<<64-1)))
	if err := checkLoad(s.rounds*s.peak, float64(s.rounds)*longest); err != nil {
		return nil, err
	}
	return &Log{TickRate: 1e9, ranks: o.Ranks, first: 1, subtypes: []mpiuse.Subtype{{Name: "xv", Number: 9}}, begin: s.begin}, nil
}

func find(name string) (Pattern, error) {
	plain := strings.NewReplacer("-", "", "_", "").Replace
	var names []string
	for _, p := range Patterns {
		if strings.EqualFold(plain(name), plain(p.Name)) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return Pattern{}, fmt.Errorf("no pattern %q; choose from %s", name, strings.Join(names, ", "))
}

// A schedule lays a pattern's rounds out in time. A round starts one gap after
// the slowest message of the one before has arrived.
type schedule struct {
	Options
	round
	rounds    int
	straddles bool
	gap       mpiuse.Ticks
}

// size gives the bytes of the nth message of src.
func (s *schedule) size(step, src, n int) int64 {
	if !s.straddles {
		return s.Size.draw(hash(s.Seed, step, src, n))
	}
	// Libraries count their own header against the limit, so step well under it.
	limit := s.Size.choices[n/3%len(s.Size.choices)]
	return [3]int64{max(limit/2, limit-128), limit, min(limit+1, mpiuse.MaxSize)}[n%3]
}

// slowest returns the longest transit of each round.
func (s *schedule) slowest(step int) []mpiuse.Ticks {
	slowest := make([]mpiuse.Ticks, s.rounds)
	for src := range s.Ranks {
		for n := range s.Messages {
			slowest[n/s.lanes] = max(slowest[n/s.lanes], transit(s.size(step, src, n)))
		}
	}
	return slowest
}

func (s *schedule) begin(step int) func([]mpiuse.Request, int) []mpiuse.Request {
	slowest := s.slowest(step)
	return func(requests []mpiuse.Request, rank int) []mpiuse.Request {
		edges := s.edges(rank)
		requests = slices.Grow(requests, s.rounds*len(edges))
		start := s.gap
		for i, wait := range slowest {
			for _, e := range edges {
				if n := i*s.lanes + e.lane; n < s.Messages {
					requests = append(requests, s.request(rank, e, n, s.size(step, e.src, n), start, wait))
				}
			}
			if start += mpiuse.Ticks(s.slots+1)*s.gap + wait; s.replies {
				start += wait
			}
		}
		return requests
	}
}

// request returns rank's end of the nth message along e.
func (s *schedule) request(rank int, e edge, n int, size int64, start, wait mpiuse.Ticks) mpiuse.Request {
	sent, wanted := start+mpiuse.Ticks(e.sendAt)*s.gap, start+mpiuse.Ticks(e.recvAt)*s.gap
	if e.reply {
		sent += wait
	}
	q := mpiuse.Request{Posted: wanted, Done: max(sent, wanted) + transit(size), Size: size, Peer: int32(e.src), Tag: int32(n)}
	if rank == e.src {
		q.Posted, q.Peer, q.Send = sent, int32(e.dst), true
	}
	return q
}
