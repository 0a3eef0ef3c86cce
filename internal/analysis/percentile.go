package analysis

import (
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
	low, high := 0, len(v)-1
	for rounds := 0; high-low > 16 && rounds < 64; rounds++ {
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
