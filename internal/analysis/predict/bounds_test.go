package predict

import (
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

const ms = traffic.Time(1e6)

// exchange has both receives posted at 0. Rank 0 sends at 10 ms, and rank 1 answers at a given time.
func exchange(firstDone, answered, secondDone traffic.Time) *traffic.Pass {
	return &traffic.Pass{
		Messages: []traffic.Message{
			{Dst: 1, Send: traffic.End{Posted: 10 * ms, Done: 10*ms + 1}, Recv: traffic.End{Done: firstDone}},
			{Src: 1, Send: traffic.End{Posted: answered, Done: answered + 1}, Recv: traffic.End{Done: secondDone}}},
		Details: []traffic.Detail{{Send: traffic.Calls{Returned: 10 * ms}}, {Send: traffic.Calls{Returned: answered}}},
	}
}

func TestBounds(t *testing.T) {
	// In the log, rank 1 saw the message 30 ms after its send, and answered 1 ms later.
	logged := exchange(40*ms, 41*ms, 42*ms)
	for name, c := range map[string]struct {
		replayed *traffic.Pass
		want     Range
	}{
		"a transit of 1 ms":  {exchange(11*ms, 41*ms, 42*ms), Range{13 * ms, 44 * ms}},
		"a transit of 50 ms": {exchange(60*ms, 61*ms, 111*ms), Range{111 * ms, 142 * ms}},
	} {
		if got := Bounds(logged, c.replayed, 1); got == nil || *got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	if got := Bounds(logged, exchange(11*ms, 41*ms, traffic.Never), 1); got != nil {
		t.Errorf("a pass that hung has the bounds %v", got)
	}
}
