package clock

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestProbeBracketsTheOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ahead := rapid.Int64Range(-1e15, 1e15).Draw(t, "ahead")
		delays := rapid.SliceOfN(rapid.Int64Range(0, 1e7), 8, 8)
		out, back := delays.Draw(t, "out"), delays.Draw(t, "back")
		var p Probe
		for i := range out {
			now := int64(i) * 1e8
			p.Add(now, now+out[i]+ahead, now+out[i]+back[i])
		}
		o := p.Offset(false)
		if miss := o.Ahead - ahead; max(miss, -miss) > o.Error || o.Error > (slices.Min(out)+slices.Min(back))/2+1 {
			t.Fatalf("got %+v", o)
		}
	})
}

func TestSameClockMustAgreeWithTheTrips(t *testing.T) {
	var shared, apart Probe
	shared.Add(100, 110, 200)
	apart.Add(100, 5150, 200)
	if a, b := shared.Offset(true), apart.Offset(true); a != (Offset{}) || b != (Offset{5000, 51}) {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestSolveGoesAroundSlowLinks(t *testing.T) {
	// The clocks are 0, 100, 200, 300 and 400 ahead. Only process 2 has a quick link to process 0.
	direct := []Offset{{}, {900, 1000}, {200, 5}, {-400, 1000}, {0, 1000}}
	chain := []Offset{{}, {900, 1000}, {100, 2}, {100, 3}, {100, 4}}
	want := []Offset{{}, {100, 7}, {200, 5}, {300, 8}, {400, 12}}
	got := Solve(direct, chain)
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if worst := (History{{Offsets: direct[:1]}, {Offsets: got}}).Error(); worst != 8+12 {
		t.Errorf("the error between two processes is %d, want 20", worst)
	}
}

func TestCommonFollowsDrift(t *testing.T) {
	const second, ahead int64 = 1e9, -3600e9
	// Process 1 gains 50 ppm for ten seconds, and then loses 20 ppm for ten.
	h := History{
		{5000 * second, []Offset{{}, {ahead, 1000}}},
		{5010 * second, []Offset{{}, {ahead + 500_000, 1000}}},
		{5020 * second, []Offset{{}, {ahead + 300_000, 3000}}},
	}
	for at, gained := range map[int64]int64{4990: 0, 5000: 0, 5004: 200_000, 5010: 500_000, 5015: 400_000, 5030: 300_000} {
		if miss := h.Common(1, at*second+ahead+gained) - at*second; miss < -1 || miss > 1 {
			t.Errorf("at %d s the time is off by %d ns", at, miss)
		}
		if h.Common(0, at*second) != at*second {
			t.Errorf("at %d s process 0's own time moved", at)
		}
	}
	if ppm, plusMinus := h.Drift(); ppm < 14.99 || ppm > 15.01 || plusMinus < 0.199 || plusMinus > 0.201 {
		t.Errorf("the drift is %v ± %v ppm, want 15 ± 0.2", ppm, plusMinus)
	}
}
