package viewtest

import (
	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

// Each round of a Recording takes Round, but for round Late, in which rank 1 sends Delay late.
const (
	Round = 100 * script.Us
	Delay = 30 * script.Ms
	Late  = 7
)

// Recording returns a run in which rank 1 sends to rank 0 in each round, and all then
// meet in a barrier. Rank 0 waits for 25 µs of each round, until the send returns.
func Recording(ranks, rounds int) *traffic.Step {
	const us = script.Us
	s, at := script.New(ranks), traffic.Time(0)
	for round := range rounds {
		sent := at + 50*us
		if round == Late {
			sent += Delay
		}
		s.Rank(0).Post("Recv", at+30*us, sent+10*us, 1, int32(round), 64)
		s.Rank(1).Post("Send", sent, sent+5*us, 0, int32(round), 64)
		for rank := range ranks {
			s.Rank(rank).Call("Barrier", sent+40*us, sent+50*us)
		}
		at = sent + 50*us
	}
	p := s.End(at)
	return &traffic.Step{Ranks: ranks, Unit: traffic.Nanoseconds, Subtypes: []string{"world"}, Program: p, Passes: 1,
		Pass: func(int) (*traffic.Pass, error) { return p.Pass(0, traffic.Never) }}
}
