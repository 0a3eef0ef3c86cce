package waits_test

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

// Two ranks exchange 16 kB in blocking sends, and at times 4 kB. Each send is within what a network may take.
func TestSendsWithinTheirAllowance(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(ours, theirs traffic.Time, size int64) traffic.Time
		want string
		lost traffic.Time
	}{
		"rank 1 is slow": {func(_, theirs traffic.Time, _ int64) traffic.Time { return theirs + 100*us }, "slow-call 1* 20 Send", 21},
		"both are":       {end: func(ours, theirs traffic.Time, _ int64) traffic.Time { return max(ours, theirs) + 100*us }},
		"it moves bytes": {end: func(_, theirs traffic.Time, size int64) traffic.Time { return theirs + 60*us + traffic.Time(3*size) }},
	} {
		s := script.New(2)
		for i := range traffic.Time(200) {
			at, size := i*ms+100*us, map[bool]int64{true: 4000, false: 16000}[i%10 == 0]
			enters := [2]traffic.Time{at + (i%7-3)*3*us, at}
			end := c.end(enters[0], enters[1], size)
			for rank, enter := range enters {
				r, peer := s.Rank(rank), int32(1-rank)
				in := r.Post("Irecv", at-50*us, at-50*us, peer, 0, size)
				r.Post("Send", enter, end, peer, 0, size)
				r.Wait("Wait", end, end, in)
			}
		}
		r := analyze(t, s.End(200*ms))
		var steps traffic.Time
		for _, step := range r.Steps {
			steps += step.Lost
		}
		if told(r.Run) != c.want || millis(r.Run.Lost) != c.lost || millis(steps) != c.lost {
			t.Errorf("%s: got %q, with %d ms lost, and %d in the steps", name, told(r.Run), millis(r.Run.Lost), millis(steps))
		}
	}
}
