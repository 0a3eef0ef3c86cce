package interval

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/traffic"
)

const horizon = 64

// draw returns a set and, as its model, one bit for each instant that it covers.
func draw(t *rapid.T) (Set, uint64) {
	var b Builder
	var model uint64
	for range rapid.IntRange(0, 12).Draw(t, "spans") {
		start := rapid.IntRange(0, horizon).Draw(t, "start")
		end := min(horizon, start+rapid.IntRange(-2, 12).Draw(t, "length"))
		b.Add(traffic.Time(start), traffic.Time(end))
		model |= mask(start, end)
	}
	return b.Set(), model
}

func mask(start, end int) (m uint64) {
	for i := start; i < end; i++ {
		m |= 1 << i
	}
	return m
}

func ones(m uint64) (n traffic.Time) {
	for ; m != 0; m &= m - 1 {
		n++
	}
	return n
}

func check(t *rapid.T, s Set, want uint64) {
	var got uint64
	for i, span := range s {
		if span.Length() <= 0 || i > 0 && span.Start <= s[i-1].End {
			t.Fatalf("%v has a span that is empty, out of order or touches another", s)
		}
		got |= mask(int(span.Start), int(span.End))
	}
	if got != want || s.Length() != ones(want) {
		t.Fatalf("%v covers %b with length %d, want %b", s, got, s.Length(), want)
	}
}

func TestSetsAgreeWithBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, aBits := draw(t)
		b, bBits := draw(t)
		check(t, a, aBits)

		inside, outside := a.Split(b)
		check(t, inside, aBits&bBits)
		check(t, outside, aBits&^bBits)

		var union Builder
		union.AddSet(a)
		union.AddSet(b)
		check(t, union.Set(), aBits|bBits)
		check(t, union.Set(), 0)
		check(t, a, aBits)

		start, end := rapid.IntRange(0, horizon).Draw(t, "from"), rapid.IntRange(0, horizon).Draw(t, "to")
		if got, want := a.Overlap(traffic.Time(start), traffic.Time(end)), ones(aBits&mask(start, end)); got != want {
			t.Fatalf("%v overlaps %d to %d by %d, want %d", a, start, end, got, want)
		}
	})
}

func TestOverlapUpToNever(t *testing.T) {
	if got := (Set{{2, 5}, {7, 9}}).Overlap(3, traffic.Never); got != 4 {
		t.Errorf("got %d, want 4", got)
	}
}
