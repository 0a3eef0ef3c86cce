package view

import (
	"math"

	"github.com/mpistalls/mpistalls/traffic"
)

// BinWidth is the width of a histogram's bins, in decades.
const BinWidth = 0.2

// Bin returns the logarithmic bin of a positive time. Bin k holds the times above
// Edge(k-1) up to Edge(k), and Edge(0) is the threshold: so the stalled messages
// are exactly those of the bins from 1 up.
func Bin(t, threshold traffic.Time) int {
	k := int(math.Ceil(math.Log10(float64(t)/float64(max(1, threshold))) / BinWidth))
	if t > threshold {
		return max(k, 1)
	}
	return min(k, 0)
}

// Edge returns the decimal logarithm of the upper edge of bin k.
func Edge(k int, threshold traffic.Time) float64 {
	return math.Log10(float64(max(1, threshold))) + float64(k)*BinWidth
}
