package balance

import (
	"testing"

	"pgregory.net/rapid"
)

func TestDecide(t *testing.T) {
	wide := Limits{Min: 1, Max: 8, Step: 2}
	side := func(pollers, idle, pending int, remaining int64, rate float64) Context {
		return Context{wide, pollers, idle, pending, remaining, rate}
	}
	for _, c := range []struct {
		name     string
		policy   Policy
		from, to Context
		want     int
	}{
		{"only idle pollers move", Idle, side(4, 1, 0, 9, 1), side(2, 0, 5, 9, 1), 1},
		{"a step at a time", Idle, side(4, 4, 0, 9, 1), side(2, 0, 5, 9, 1), 2},
		{"the minimum stays", Idle, side(2, 2, 0, 9, 1), side(2, 0, 5, 9, 1), 1},
		{"the maximum holds", Idle, side(4, 4, 0, 9, 1), side(8, 0, 5, 9, 1), 0},
		{"nothing to help with", Idle, side(4, 4, 0, 9, 1), side(2, 2, 0, 9, 1), 0},
		{"1.5 times is not enough", Rate, side(4, 0, 5, 100, 1), side(2, 0, 5, 300, 2), 0},
		{"over 1.5 times", Rate, side(4, 0, 5, 100, 1), side(2, 0, 5, 302, 2), 2},
		{"a side that stands still", Rate, side(4, 0, 5, 100, 1), side(2, 0, 5, 1, 0), 2},
		{"both stand still", Rate, side(4, 0, 5, 100, 0), side(2, 0, 5, 1, 0), 0},
		{"a finished side gives all", Rate, side(4, 0, 0, 0, 1), side(2, 0, 0, 9, 1), 4},
		{"but not past the maximum", Rate, side(4, 0, 0, 0, 1), side(7, 0, 0, 9, 1), 1},
		{"no policy", None, side(4, 4, 0, 0, 1), side(2, 0, 5, 9, 1), 0},
	} {
		for wantFrom, sides := range [][2]Context{{c.from, c.to}, {c.to, c.from}} {
			if from, n := c.policy.Decide(&sides); n != c.want || n > 0 && from != wantFrom {
				t.Errorf("%s: %d move from side %d, want %d from %d", c.name, n, from, c.want, wantFrom)
			}
		}
	}
}

func TestLimitsHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		between := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "n") }
		var sides [2]Context
		for i := range sides {
			c := &sides[i]
			c.Min, c.Max, c.Step = between(1, 3), between(3, 8), between(1, 4)
			c.Pollers, c.Remaining, c.Rate = between(c.Min, c.Max), int64(between(0, 9)), float64(between(0, 3))
			c.Idle, c.Pending = between(0, c.Pollers), between(0, int(c.Remaining))
		}
		policy := rapid.SampledFrom([]Policy{Idle, Rate}).Draw(t, "policy")
		i, n := policy.Decide(&sides)
		from, to := sides[i], sides[1-i]
		if policy == Rate && from.Remaining == 0 {
			from.Min, from.Step, to.Step = 0, n, n
		}
		if n < 0 || from.Pollers-n < from.Min || to.Pollers+n > to.Max || n > min(from.Step, to.Step) {
			t.Fatalf("%d move from %+v to %+v", n, from, to)
		}
	})
}
