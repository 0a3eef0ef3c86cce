package plots

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"

	"github.com/mpistalls/mpistalls/traffic"
)

// These bound a logarithmic time axis. Shorter times share its lowest place.
const (
	minDecades, maxDecades = 2, 8
	leastDecade            = 1 // reading a clock takes longer than 10 ns
)

// A logTime is a logarithmic axis of durations. Zero has a place of its own before
// the decades, and Never one after them, whenever the data hold any.
type logTime struct {
	unit        traffic.Unit
	least, most traffic.Time // of the positive, finite times
	zero, never bool
	needed      traffic.Time // if positive, the decades reach down to it
}

func (a *logTime) include(times ...traffic.Time) {
	for _, t := range times {
		switch {
		case t == traffic.Never:
			a.never = true
		case t <= 0:
			a.zero = true
		case a.most == 0:
			a.least, a.most = t, t
		default:
			a.least, a.most = min(a.least, t), max(a.most, t)
		}
	}
}

// need includes a time that must not share the lowest place.
func (a *logTime) need(t traffic.Time) {
	a.include(t)
	if t > 0 && (a.needed == 0 || t < a.needed) {
		a.needed = t
	}
}

// A timeScale places times on a logTime that has seen all of them.
type timeScale struct {
	logTime
	low, high float64      // decades
	floor     traffic.Time // times below it go to the lowest place
	gap       float64      // from the decades to the places beside them
	nth       int          // every nth decade has a label
}

// scale fixes the axis, with room for about the given number of labels.
func (a logTime) scale(labels int) timeScale {
	s := timeScale{logTime: a}
	s.high = max(math.Floor(math.Log10(float64(max(1, a.most))))+1, leastDecade+minDecades)
	s.low = min(math.Floor(math.Log10(float64(max(1, a.least)))), s.high-minDecades)
	s.low = max(s.low, s.high-maxDecades, leastDecade)
	if a.needed > 0 {
		s.low = min(s.low, math.Floor(math.Log10(float64(a.needed))))
	}
	s.floor = traffic.Time(math.Pow(10, s.low))
	perLabel := (s.high - s.low) / float64(labels)
	s.gap, s.nth = max(0.45, 1.35*perLabel), int(math.Ceil(1.1*perLabel))
	return s
}

func (s timeScale) at(t traffic.Time) float64 {
	switch {
	case t == traffic.Never:
		return s.high + s.gap
	case t < s.floor:
		return s.low - s.gap
	}
	return math.Log10(float64(t))
}

func (s timeScale) axis(label string) axis {
	a := axis{label: label, min: s.low - 0.2, max: s.high + 0.2, grid: true}
	if s.unit == traffic.Ticks && label != "" {
		a.label += " (ticks)"
	}
	name := func(t traffic.Time) string {
		return strings.TrimSpace(strings.TrimSuffix(s.unit.Format(t), "ticks"))
	}
	a.ticks = decadeTicks(s.low, s.high, s.nth, func(v float64) string { return name(traffic.Time(v + 0.5)) })
	if clipped := s.most > 0 && s.least < s.floor; clipped || s.zero {
		tick := plot.Tick{Value: s.at(0), Label: "0"}
		if clipped {
			tick.Label = "less"
		}
		a.min, a.ticks = tick.Value-0.3, append(a.ticks, tick)
	}
	if s.never {
		a.max, a.ticks = s.at(traffic.Never)+0.3, append(a.ticks, plot.Tick{Value: s.at(traffic.Never), Label: "never"})
	}
	return a
}

// decadeTicks labels every nth power of ten, and marks the multiples between.
func decadeTicks(low, high float64, nth int, name func(float64) string) (ticks []plot.Tick) {
	for d := math.Floor(low); d <= high; d++ {
		tick := plot.Tick{Value: d}
		if int(d)%nth == 0 {
			tick.Label = name(math.Pow(10, d))
		}
		if d >= low {
			ticks = append(ticks, tick)
		}
		for m := 2.0; m < 10 && nth == 1; m++ {
			if at := d + math.Log10(m); at >= low && at <= high {
				ticks = append(ticks, plot.Tick{Value: at})
			}
		}
	}
	return ticks
}

// countFloor is where bars start on a logarithmic axis, so that a count of 1 shows.
const countFloor = -0.35

func countAxis(label string, most int) axis {
	top := max(1, math.Log10(float64(max(1, most)))+0.15)
	name := func(v float64) string { return humanize.Comma(int64(v + 0.5)) }
	return axis{label: label, min: countFloor, max: top, ticks: decadeTicks(0, top, 1, name), grid: true}
}

// shareAxis runs logarithmically from one in n up to all.
func shareAxis(label string, n int) axis {
	low := -max(1, math.Log10(float64(max(1, n)))+0.3)
	name := func(v float64) string { return humanize.FtoaWithDigits(100*v, 6) + "%" }
	return axis{label: label, min: low, max: 0.1, ticks: decadeTicks(low, 0, 1, name), grid: true}
}

// linearAxis has about n round ticks, which it labels in multiples of unit.
func linearAxis(label string, low, high, unit float64, n int) axis {
	a := axis{label: label, min: low, max: high, grid: true}
	step := roundStep(max(1, (high-low)/float64(n)))
	for i := math.Ceil(low / step); i*step <= high; i++ {
		digits := int(max(0, -math.Floor(math.Log10(step/unit)+1e-9)))
		value := float64(int64(i)) * step // never -0
		text := strconv.FormatFloat(value/unit, 'f', digits, 64)
		if digits == 0 {
			text = humanize.Comma(int64(math.Round(value / unit)))
		}
		a.ticks = append(a.ticks, plot.Tick{Value: value, Label: text})
	}
	return a
}

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that reaches v.
func roundStep(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, m := range []float64{1, 2, 5} {
		if m*power >= v {
			return m * power
		}
	}
	return 10 * power
}

// timeAxis is linear, and names its unit in the label.
func timeAxis(label string, u traffic.Unit, start, end traffic.Time, n int) axis {
	names := []string{"ns", "µs", "ms", "s"}
	if u == traffic.Ticks {
		names = []string{"ticks", "kticks", "Mticks", "Gticks"}
	}
	i := min(int(math.Log10(float64(max(1, end-start)))/3), len(names)-1)
	return linearAxis(label+" ("+names[i]+")", float64(start), float64(max(end, start+1)), math.Pow(1000, float64(i)), n)
}

// laneAxis gives each name a lane of height 1, the first on top.
func laneAxis(label string, names []string) axis {
	a := axis{label: label, max: float64(max(1, len(names)))}
	for i, name := range names {
		a.ticks = append(a.ticks, plot.Tick{Value: a.max - float64(i) - 0.5, Label: name})
	}
	return a
}
