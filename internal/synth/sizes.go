package synth

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/mpiuse"
)

// Sizes is a distribution of message sizes.
type Sizes struct {
	// quantile maps (0, 1) to bytes.
	quantile func(p float64) float64
	choices  []int64 // nil unless they were listed
}

// Fixed returns sizes that are each one of the choices, with equal chance.
func Fixed(choices ...int64) Sizes {
	return Sizes{func(p float64) float64 { return float64(choices[int(p*float64(len(choices)))]) }, choices}
}

// ParseSizes reads a size such as 4KiB, or one of choice:A:B:..., uniform:MIN:MAX,
// loguniform:MIN:MAX and lognormal:MEDIAN:SIGMA.
func ParseSizes(s string) (Sizes, error) {
	name, rest, found := strings.Cut(strings.ToLower(s), ":")
	if !found {
		name, rest = "choice", s
	}
	args := strings.Split(rest, ":")
	sigma := -1.0
	if name == "lognormal" && len(args) == 2 {
		if v, err := strconv.ParseFloat(args[1], 64); err == nil {
			sigma, args = v, args[:1]
		}
	}
	sizes := parseBytes(args)
	isRange := len(sizes) == 2 && slices.IsSorted(sizes)
	switch {
	case sizes == nil:
	case name == "choice":
		return Fixed(sizes...), nil
	case name == "uniform" && isRange:
		least, beyond := float64(sizes[0]), float64(sizes[1]+1)
		return Sizes{quantile: func(p float64) float64 { return least + p*(beyond-least) }}, nil
	case name == "loguniform" && isRange && sizes[0] > 0:
		least, beyond := float64(sizes[0]), float64(sizes[1]+1)
		return Sizes{quantile: func(p float64) float64 { return least * math.Pow(beyond/least, p) }}, nil
	case sigma >= 0 && sigma <= 5:
		return Sizes{quantile: func(p float64) float64 {
			return float64(sizes[0]) * math.Exp(sigma*math.Sqrt2*math.Erfinv(2*p-1))
		}}, nil
	}
	return Sizes{}, fmt.Errorf("--size is %q; expected a size up to 1TiB such as 4KiB, choice:8:4KiB:1MiB, uniform:0:8KiB, loguniform:1:1MiB or lognormal:6kB:1.5 (sigma up to 5)", s)
}

// parseBytes returns nil unless all are sizes.
func parseBytes(args []string) (sizes []int64) {
	for _, arg := range args {
		size, err := humanize.ParseBytes(arg)
		// humanize would read the list 8,64 as 864.
		if err != nil || size > mpiuse.MaxSize || strings.Contains(arg, ",") {
			return nil
		}
		sizes = append(sizes, int64(size))
	}
	return sizes
}

// draw turns a random number into a size.
func (s Sizes) draw(random uint64) int64 {
	p := (float64(random>>24) + 0.5) / (1 << 40)
	return int64(min(s.quantile(p), mpiuse.MaxSize))
}
