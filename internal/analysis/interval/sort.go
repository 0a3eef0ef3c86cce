package interval

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Point is a time, and a number that goes with it.
type Point struct{ At, Value traffic.Time }

// SortPoints orders points by time, and then by value. It is a radix sort in place,
// since sorting by comparison would be most of the time that a large step takes.
func SortPoints(points []Point) {
	const digit = 8               // bits in a round
	const few, many = 24, 200_000 // points that are quicker to insert, and that are worth all cores
	if len(points) <= few {
		for i, p := range points {
			for ; i > 0 && (points[i-1].At > p.At || points[i-1].At == p.At && points[i-1].Value > p.Value); i-- {
				points[i] = points[i-1]
			}
			points[i] = p
		}
		return
	}
	low, high, sorted := points[0].At, points[0].At, true
	for _, p := range points[1:] {
		low, high, sorted = min(low, p.At), max(high, p.At), sorted && p.At > high
	}
	if sorted {
		return
	} else if low == high {
		slices.SortFunc(points, func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
		return
	}
	shift := max(0, bits.Len64(uint64(high-low))-min(digit, bits.Len(uint(len(points)))-1))
	bucket := func(at traffic.Time) uint8 { return uint8(uint64(at-low) >> (shift & 63)) }
	var next, ends [1 << digit]int
	for _, p := range points {
		ends[bucket(p.At)]++
	}
	used := ends[:int(bucket(high))+1]
	for b := 1; b < len(used); b++ {
		next[b], ends[b] = ends[b-1], ends[b-1]+ends[b]
	}
	// Each swap brings one point home. Unlike the steps of a cycle, they do not wait for each other.
	for left := len(points); left > 0; {
		for b, end := range used {
			left -= end - next[b]
			for i := next[b]; i < end; i++ {
				home := &next[bucket(points[i].At)]
				points[i], points[*home] = points[*home], points[i]
				*home++
			}
		}
	}
	if len(points) >= many {
		sortBuckets(points, append([]int{0}, used...))
		return
	}
	from := 0
	for _, to := range used {
		SortPoints(points[from:to])
		from = to
	}
}

func sortBuckets(points []Point, edges []int) {
	parallel.For(len(edges)-1, 1, func(b int) { SortPoints(points[edges[b]:edges[b+1]]) })
}
