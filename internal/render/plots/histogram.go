package plots

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// The bins for the two places beside the decades.
const (
	lowestBin = math.MinInt
	neverBin  = math.MaxInt
)

// A histogram counts every time that it is given.
type histogram struct {
	scale                timeScale
	threshold            traffic.Time
	counts               map[int]int // by bin
	total, stalled, peak int
}

func newHistogram(times []traffic.Time, scale timeScale, threshold traffic.Time) *histogram {
	h := &histogram{scale: scale, threshold: threshold, counts: map[int]int{}, total: len(times)}
	for _, t := range times {
		switch {
		case t == traffic.Never:
			h.counts[neverBin]++
			continue
		case t < scale.floor:
			h.counts[lowestBin]++
		default:
			h.counts[view.Bin(t, threshold)]++
		}
		if t > threshold {
			h.stalled++
		}
	}
	for _, n := range h.counts {
		h.peak = max(h.peak, n)
	}
	return h
}

func (h *histogram) centre(bin int) float64 {
	switch bin {
	case lowestBin:
		return h.scale.at(0)
	case neverBin:
		return h.scale.at(traffic.Never)
	}
	return view.Edge(bin, h.threshold) - view.BinWidth/2
}

// paint draws the bars from base up to top(count).
func (h *histogram) paint(d pen, base float64, top func(count int) float64) {
	const half = 0.45 * view.BinWidth
	for _, bin := range sortedKeys(h.counts) {
		colour := blue
		if bin == neverBin {
			colour = ink
		} else if bin > 0 {
			colour = vermilion
		}
		d.rect(colour, h.centre(bin)-half, base, h.centre(bin)+half, top(h.counts[bin]))
	}
}

func (h *histogram) tally() string {
	text := humanize.Comma(int64(h.stalled)) + " of " + humanize.Comma(int64(h.total)) + " stalled"
	if n := h.counts[neverBin]; n > 0 {
		text += ", " + humanize.Comma(int64(n)) + " unfinished"
	}
	return text
}

var sideTitles = [...]string{view.Recv: "Receives", view.Send: "Sends"}

// stallsBy groups the stalls of both sides. A request that did not finish counts
// as Never. One that finished with no partner has no stall, and is counted in left.
func stallsBy(v *view.View, groups int, group func(*traffic.Message) int) (stalls [][2][]traffic.Time, extent logTime, left int) {
	stalls, extent = make([][2][]traffic.Time, groups), logTime{unit: v.Step.Unit}
	extent.need(v.Report.Threshold)
	for i, m := range v.Pass.All() {
		for _, side := range view.Sides {
			end, _ := side.Of(m)
			switch t := side.Stall(v.Step, m); {
			case i >= len(v.Pass.Messages) && end.Posted == traffic.Never:
			case t == traffic.Never && end.Done != traffic.Never:
				left++
			default:
				to := &stalls[group(m)][side]
				*to = append(*to, t)
				extent.include(t)
			}
		}
	}
	return stalls, extent, left
}

func thresholdKey(v *view.View) key {
	return key{text: "threshold, " + v.Step.Unit.Format(v.Report.Threshold), line: stroke(ink, 0.8, dashed...)}
}

// stallFrame is a figure with the legend and the footnote of a stall histogram.
func stallFrame(v *view.View, title string, extent logTime, left int) *figure {
	f := &figure{title: title, legend: []key{{text: "not stalled", fill: blue}, {text: "stalled", fill: vermilion}}}
	if extent.never {
		f.legend = append(f.legend, key{text: "never finished", fill: ink})
	}
	f.legend = append(f.legend, thresholdKey(v))
	f.footnote = "Stall: from when both ends were posted until the completion was noticed."
	if v.Step.HasIdle() {
		f.footnote = "Stall: from when both ends were posted until completion, less the idle path's time."
	}
	if left > 0 {
		f.footnote += fmt.Sprintf(" Not drawn: %s that finished with no partner.", words.Count(left, "request"))
	}
	return f
}

func stallsFigure(v *view.View) (*figure, error) {
	stalls, extent, left := stallsBy(v, 1, func(*traffic.Message) int { return 0 })
	scale := extent.scale(12)
	var sides [2]*histogram
	for _, side := range view.Sides {
		sides[side] = newHistogram(stalls[0][side], scale, v.Report.Threshold)
	}
	f := stallFrame(v, "Stalls of receives and sends", extent, left)
	f.panelsHeight = 270
	y := countAxis("Requests per bin", max(sides[0].peak, sides[1].peak))
	for side, h := range sides {
		x := scale.axis([]string{"", "Stall"}[side])
		f.panels = append(f.panels, []*plot.Plot{newPanel(sideTitles[side]+": "+h.tally(), x, y, func(d pen) {
			h.paint(d, countFloor, func(n int) float64 { return math.Log10(float64(n)) })
			d.vertical(thresholdKey(v).line, scale.at(v.Report.Threshold))
			d.sayIf(h.total == 0, "no requests")
		})})
	}
	return f, nil
}

// maxSubtypes is the number of lanes. Any further subtypes share the last.
const maxSubtypes = 48

func subtypesFigure(v *view.View) (*figure, error) {
	names, lane := subtypeLanes(v)
	stalls, extent, left := stallsBy(v, len(names), func(m *traffic.Message) int { return lane[m.Subtype] })
	scale, peak := extent.scale(6), 1
	var lanes [2][]*histogram
	for _, side := range view.Sides {
		for i := range names {
			h := newHistogram(stalls[i][side], scale, v.Report.Threshold)
			lanes[side], peak = append(lanes[side], h), max(peak, h.peak)
		}
	}
	f := stallFrame(v, "Stalls by subtype", extent, left)
	laneHeight := vg.Length(min(60, max(22, 260/max(1, len(names)))))
	f.panelsHeight, f.panels = 50+laneHeight*vg.Length(max(1, len(names))), make([][]*plot.Plot, 1)
	room := float64(1 - 10/laneHeight) // the rest holds the tally
	for side, histograms := range lanes {
		x, y := scale.axis("Stall"), laneAxis("", names)
		if side > 0 {
			y.ticks = nil
		}
		f.panels[0] = append(f.panels[0], newPanel(sideTitles[side], x, y, func(d pen) {
			d.vertical(thresholdKey(v).line, scale.at(v.Report.Threshold))
			for i, h := range histograms {
				base := y.max - float64(i) - 1
				d.horizontal(stroke(grey, 0.5), base)
				h.paint(d, base, func(n int) float64 {
					return base + room*(math.Log10(float64(n))-countFloor)/(math.Log10(float64(peak))-countFloor)
				})
				d.FillText(lettering(6.5, muted, draw.XLeft, draw.YBottom), vg.Point{X: d.Min.X + 3, Y: d.y(base+1) - 8}, h.tally())
			}
			d.sayIf(len(names) == 0, "no requests")
		}))
	}
	f.legend = append(f.legend, key{text: "heights are logarithmic, up to " + humanize.Comma(int64(peak))})
	return f, nil
}

// subtypeLanes orders the subtypes in use, the most often stalled first.
func subtypeLanes(v *view.View) (names []string, lane []int) {
	all, bad := map[int]int{}, make([]int, len(v.Step.Subtypes))
	for _, m := range v.Pass.All() {
		all[int(m.Subtype)]++
		if view.Recv.Stall(v.Step, m) > v.Report.Threshold {
			bad[m.Subtype]++
		}
	}
	used := sortedKeys(all)
	slices.SortStableFunc(used, func(a, b int) int { return cmp.Or(bad[b]-bad[a], all[b]-all[a]) })
	lane = make([]int, len(v.Step.Subtypes))
	for i, subtype := range used {
		lane[subtype] = min(i, maxSubtypes-1)
		names = append(names, label(v.Step.Subtypes[subtype], 22))
	}
	if len(names) > maxSubtypes {
		names = append(names[:maxSubtypes-1], fmt.Sprintf("%d others", len(names)-maxSubtypes+1))
	}
	return names, lane
}

func sortedKeys[V any](m map[int]V) []int { return slices.Sorted(maps.Keys(m)) }
