package analysis

import (
	"math/bits"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// NearestRank returns the index of a percentile among n sorted values.
func NearestRank(n, percent int) int { return max(0, (n*percent+99)/100-1) }

// percentiles reorders v. It takes linear time.
func percentiles(v []traffic.Time) Percentiles {
	if len(v) == 0 {
		return Percentiles{}
	}
	// Each selection leaves the larger values behind it, where the next one looks.
	from := 0
	at := func(percent int) traffic.Time {
		k := NearestRank(len(v), percent)
		value := nth(v[from:], k-from)
		from = k
		return value
	}
	p := Percentiles{P50: at(50), P90: at(90), P99: at(99)}
	p.Max = slices.Max(v[from:])
	return p
}

// nth puts at v[k] the value that sorting would, with nothing larger before it
// and nothing smaller after it. It is Hoare's selection, and sorts what is left
// if unlucky pivots make that slow.
func nth(v []traffic.Time, k int) traffic.Time {
	const few, mostRounds = 16, 64 // Sorting a few is quicker, and fair pivots need about half those rounds.
	low, high := 0, len(v)-1
	for rounds := 0; high-low > few && rounds < mostRounds; rounds++ {
		a, b, c := v[low], v[(low+high)/2], v[high]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := low, high
		for i <= j {
			for v[i] < pivot {
				i++
			}
			for v[j] > pivot {
				j--
			}
			if i <= j {
				v[i], v[j] = v[j], v[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case k <= j:
			high = j
		case k >= i:
			low = i
		default:
			return v[k]
		}
	}
	slices.Sort(v[low : high+1])
	return v[k]
}

// A histogram keeps the first significantBits of each value, so it is right to 1%.
type histogram struct {
	counts [64 << significantBits]int64
	n      int
}

const significantBits = 8

func (h *histogram) add(values []traffic.Time) {
	for _, v := range values {
		shift := max(0, bits.Len64(uint64(v))-significantBits)
		h.counts[shift<<significantBits|int(v>>shift)]++
	}
	h.n += len(values)
}

func (h *histogram) at(percent int) traffic.Time {
	left := int64(NearestRank(h.n, percent))
	for i, count := range h.counts[:] {
		if left -= count; left < 0 {
			return traffic.Time(i%(1<<significantBits)) << (i >> significantBits)
		}
	}
	return 0
}

// percentiles takes the maximum as given, since the histogram has rounded it.
func (h *histogram) percentiles(longest traffic.Time) Percentiles {
	return Percentiles{h.at(50), h.at(90), h.at(99), longest}
}
