// Package clock puts the clocks of a replay's processes on process 0's.
package clock

import (
	"cmp"
	"math"
	"slices"
)

// An Offset is how far one clock is ahead of another, give or take Error.
type Offset struct {
	Ahead int64 `json:"ahead"`
	Error int64 `json:"error"`
}

// A Probe gathers round trips between two processes.
type Probe struct {
	low, high int64
	trips     int
}

// Add takes one round trip: the local clock before and after it, and the peer's
// in between. Each direction bounds the offset from one side, so the quickest
// message of each direction decides, even if they were not on the same trip.
func (p *Probe) Add(before, peer, after int64) {
	if p.trips++; p.trips == 1 {
		p.low, p.high = math.MinInt64, math.MaxInt64
	}
	p.low, p.high = max(p.low, peer-after), min(p.high, peer-before)
}

// Offset is how far the peer is ahead. If the system says that the two share
// one clock and the trips agree, the offset is exactly zero.
func (p *Probe) Offset(sameClock bool) Offset {
	if sameClock && p.low <= 0 && p.high >= 0 {
		return Offset{}
	}
	half := (p.high - p.low) / 2 // negative if the clocks drifted meanwhile
	return Offset{Ahead: p.low + half, Error: max(half, -half) + 1}
}

// Solve returns each process's offset from process 0. direct[i] was measured
// against process 0 and chain[i] against process i-1; the route with the least
// error wins, so one slow link does not blur a clock.
func Solve(direct, chain []Offset) []Offset {
	best := slices.Clone(direct)
	try := func(i int, o Offset) {
		if o.Error < best[i].Error {
			best[i] = o
		}
	}
	for i := 2; i < len(best); i++ {
		try(i, Offset{best[i-1].Ahead + chain[i].Ahead, best[i-1].Error + chain[i].Error})
	}
	for i := len(best) - 1; i > 1; i-- {
		try(i-1, Offset{best[i].Ahead - chain[i].Ahead, best[i].Error + chain[i].Error})
	}
	return best
}

// A Sync is one measurement of every process's offset.
type Sync struct {
	At      int64    `json:"at"` // on process 0's clock
	Offsets []Offset `json:"offsets"`
}

// A History is the syncs of a replay, in order.
type History []Sync

// Common converts a process's time to process 0's. It follows the drift
// between two syncs, and holds the offset still beyond the first and the last.
func (h History) Common(process int, t int64) int64 {
	i, _ := slices.BinarySearchFunc(h, t, func(s Sync, t int64) int { return cmp.Compare(s.At+s.Offsets[process].Ahead, t) })
	a, b := h[max(0, i-1)], h[min(i, len(h)-1)]
	from, to := a.Offsets[process].Ahead, b.Offsets[process].Ahead
	if from == to || b.At <= a.At {
		return t - from
	}
	return t - from - int64(float64(to-from)*float64(t-from-a.At)/float64(b.At+to-a.At-from))
}

// Error bounds the error of a difference between two processes' times.
func (h History) Error() (worst int64) {
	for _, s := range h {
		var first, second int64
		for _, o := range s.Offsets {
			first, second = max(first, o.Error), max(second, min(first, o.Error))
		}
		worst = max(worst, first+second)
	}
	return worst
}

// Drift is the fastest drift of any clock against process 0's, and the error of
// that figure, in parts per million.
func (h History) Drift() (ppm, plusMinus float64) {
	first, last := h[0], h[len(h)-1]
	if last.At <= first.At {
		return 0, 0
	}
	scale := 1e6 / float64(last.At-first.At)
	for i, a := range first.Offsets {
		b := last.Offsets[i]
		if d := math.Abs(float64(b.Ahead-a.Ahead)) * scale; d > ppm {
			ppm, plusMinus = d, float64(a.Error+b.Error)*scale
		}
	}
	return ppm, plusMinus
}

// Latest bounds every stored time, so that no sum of a few of them overflows.
const Latest = 1 << 60

// Impossible reports whether any of some stored times is out of bounds.
func Impossible[T ~int64](times ...T) bool {
	return slices.ContainsFunc(times, func(t T) bool { return t < -Latest || t > Latest })
}

// Valid reports whether a stored history can be right, for this many clocks.
func (h History) Valid(clocks int) bool {
	return !slices.ContainsFunc(h, func(s Sync) bool {
		return len(s.Offsets) != clocks || Impossible(s.At) ||
			slices.ContainsFunc(s.Offsets, func(o Offset) bool { return Impossible(o.Ahead, o.Error) || o.Error < 0 })
	})
}
