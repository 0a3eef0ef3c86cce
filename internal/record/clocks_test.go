package record

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/clock"
	"github.com/mpistalls/mpistalls/traffic"
)

func measured(at, ahead, bound int64) clock.Sync {
	return clock.Sync{At: at, Offsets: []clock.Offset{{Ahead: ahead, Error: bound}}}
}

func TestAnotherHostsTimeOnTheCommonClock(t *testing.T) {
	hub := Clock{Boot: "a", Against: "a", Measured: clock.History{measured(0, 0, 0)}, Wall: 50_000, WallError: 300}
	for name, c := range map[string]struct {
		clock             Clock
		local, want, miss traffic.Time
	}{
		"a time namespace":     {Clock{Boot: "a", Shift: 7000}, 8000, 1000, 0},
		"a container":          {Clock{Boot: "a", Against: "a", Measured: clock.History{measured(0, 15, 20)}}, 1000, 1000, 0},
		"a cloned machine":     {Clock{Boot: "a", Against: "a", Measured: clock.History{measured(0, 500, 20)}}, 1500, 1000, 20},
		"a drifting clock":     {Clock{Boot: "b", Against: "a", Measured: clock.History{measured(0, 500, 20), measured(2000, 700, 30)}}, 1600, 1000, 30},
		"only the time of day": {Clock{Boot: "b", Wall: 41_000, WallError: 100}, 10_000, 1000, 400},
		"and that unkept":      {Clock{Boot: "b", Wall: 41_000, WallError: -1}, 10_000, 1000, traffic.Never},
	} {
		other := &member{Rank: Rank{Host: "h1", Clock: c.clock}}
		lines := timelines([]*member{{Rank: Rank{Host: "h0", Clock: hub}}, other})
		if got, miss := lines[other].common(c.local), clockError(lines); got != c.want || miss != c.miss {
			t.Errorf("%s: got %d give or take %d, want %d and %d", name, got, miss, c.want, c.miss)
		}
	}
}

// A host's first rank measures for the others.
func TestRanksShareTheirHostsMeasurement(t *testing.T) {
	second := &member{Rank: Rank{Host: "h1", Clock: Clock{Boot: "b", Shift: 100}}}
	lines := timelines([]*member{second, {Rank: Rank{Host: "h1", Clock: Clock{Boot: "b", Against: "a", Measured: clock.History{measured(0, 500, 20)}}}}})
	if got := lines[second].common(1600); got != 1000 || clockError(lines) != 0 {
		t.Errorf("got %d give or take %d", got, clockError(lines))
	}
}
