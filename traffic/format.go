package traffic

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Format writes a duration for people, to three significant digits.
func (u Unit) Format(t Time) string {
	if t == Never {
		return "never"
	}
	v := float64(t)
	if u == Ticks {
		return humanize.SIWithDigits(threeDigits(v), 2, "ticks")
	}
	v = threeDigits(v)
	name := "ns"
	for _, next := range []string{"µs", "ms", "s"} {
		if math.Abs(v) < 1000 {
			break
		}
		v, name = v/1000, next
	}
	return strconv.FormatFloat(threeDigits(v), 'f', -1, 64) + " " + name
}

func threeDigits(v float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64)
	return rounded
}
