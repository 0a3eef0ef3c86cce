package plots

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// maxLanes is the most ranks that get a lane each. More become rows of a heat map.
const maxLanes = 32

// maxMarked is the most findings drawn over that heat map, which more would hide.
const maxMarked = 10

var sideColours = [...]color.RGBA{view.Recv: blue, view.Send: muted}

// A timeline draws what happened on each rank.
type timeline struct {
	*view.View
	figure
	x      axis
	found  []finding.Finding
	causes []finding.Cause // in the order of the findings
	// band returns the bottom and top of the strip that holds a rank's marks.
	band func(rank int) (bottom, top float64)
}

func timelineFigure(v *view.View) (*figure, error) {
	t := &timeline{View: v, x: timeAxis("Time", v.Step.Unit, v.Start, v.End, 10)}
	t.title = "Requests in flight on each rank"
	for _, f := range v.Findings() {
		if v.Step.Ranks > maxLanes && len(t.found) == maxMarked {
			break
		}
		if f.Rank >= 0 && f.Rank < v.Step.Ranks && len(f.When) > 0 {
			t.found = append(t.found, f)
			if !slices.Contains(t.causes, f.Cause) {
				t.causes = append(t.causes, f.Cause)
			}
		}
	}
	var panel *plot.Plot
	if v.Step.Ranks <= maxLanes {
		panel = t.lanes()
		panel.Add(rightMargin(26)) // for the scale
	} else {
		panel = t.rows()
	}
	panel.Add(t.findings(), t.poolChanges())
	t.panels = [][]*plot.Plot{{panel}}
	return &t.figure, nil
}

// lanes draws receives above each rank's line and sends below it, all on one scale.
func (t *timeline) lanes() *plot.Plot {
	g := groupRanks(t.Step.Ranks, maxLanes)
	all, names := flights(t.View, g), make([]string, g.count)
	var peak [2]float64
	for rank, f := range all {
		names[rank] = strconv.Itoa(rank)
		for _, side := range view.Sides {
			peak[side] = max(peak[side], slices.Max(f.posted[side]))
		}
	}
	// Heights are in points here. Each cause has a row of its own in a lane's strip.
	height := min(95, max(15, 340/float64(g.count)))
	strip := min(4, max(1.5, height/15)) * float64(len(t.causes))
	height += strip
	strip, pad := strip/height, min(3, height/20)/height
	// One burst would flatten all else on a linear scale, so heights are square roots.
	perRoot := (1 - strip - 3*pad) / max(1, math.Sqrt(peak[view.Recv])+math.Sqrt(peak[view.Send]))
	base := func(rank int) float64 { return float64(g.count-1-rank) + pad + math.Sqrt(peak[view.Send])*perRoot }
	t.band = func(rank int) (float64, float64) {
		top := float64(g.count-rank) - pad
		return top - strip, top
	}
	t.panelsHeight = 38 + vg.Length(height)*vg.Length(g.count)
	t.legend = []key{
		{text: "receives (up)", fill: sideColours[view.Recv]}, {text: "sender not yet posted", fill: pale(sideColours[view.Recv])},
		{text: "sends (down)", fill: sideColours[view.Send]}, {text: "receiver not yet posted", fill: pale(sideColours[view.Send])},
	}
	t.footnote = fmt.Sprintf("All lanes share one square-root scale, which reaches %s and %s. Each column is the mean over %s.",
		words.Count(int(math.Ceil(peak[view.Recv]-1e-6)), "receive"), words.Count(int(math.Ceil(peak[view.Send]-1e-6)), "send"),
		t.Step.Unit.Format(max(1, (t.End-t.Start)/columns)))
	y := laneAxis("Rank", names)
	for rank := range y.ticks {
		y.ticks[rank].Value = base(rank)
	}
	return newPanel("", t.x, y, func(d pen) {
		for rank, f := range all {
			for side, direction := range [...]float64{view.Recv: 1, view.Send: -1} {
				area := func(c color.Color, l level) {
					d.staircase(c, base(rank), columns, func(column int) float64 { return base(rank) + math.Sqrt(max(0, l[column]))*direction*perRoot })
				}
				area(pale(sideColours[side]), f.posted[side])
				area(sideColours[side], f.ready[side])
				t.scale(d, peak[side], base(rank), direction*perRoot)
			}
			if slices.Contains(t.Step.Silent, rank) {
				d.write(lettering(8, muted, draw.XCenter, draw.YBottom), (t.x.min+t.x.max)/2, base(rank)+pad, "left no record")
			}
			d.horizontal(stroke(ink, 0.25), base(rank))
			d.horizontal(stroke(grey, 0.5), float64(g.count-rank))
		}
	})
}

// scale rules a lane at the powers of ten up to the peak, and at the peak, where their numbers have room.
func (t *timeline) scale(d pen, peak, base, perRoot float64) {
	const room = 7
	last := vg.Length(math.Inf(1))
	for n := math.Ceil(peak - 1e-6); n >= 1; n = math.Pow(10, math.Ceil(math.Log10(n)-1e-9)-1) {
		y := base + math.Sqrt(n)*perRoot
		height := vg.Length(math.Abs(float64(d.y(y) - d.y(base))))
		if height < room || last-height < room {
			continue
		}
		last = height
		d.horizontal(stroke(grey, 0.4, dotted...), y)
		d.FillText(lettering(6, muted, draw.XLeft, draw.YCenter), vg.Point{X: d.Max.X + 2, Y: d.y(y) + 1}, humanize.Comma(int64(n)))
	}
}

func pale(c color.RGBA) color.RGBA { return blend(white, c, 0.3) }

// rows shades each rank, or group of ranks, by its requests in flight.
func (t *timeline) rows() *plot.Plot {
	g := groupRanks(t.Step.Ranks, maxCells)
	h := newHeat(columns, g.count, func(n float64) string { return humanize.Comma(int64(n + 0.5)) })
	h.stops = []color.RGBA{blend(white, blue, 0.1), blend(white, blue, 0.55), blue, blend(blue, ink, 0.6)}
	for row, f := range flights(t.View, g) {
		for column := range columns {
			if n := f.posted[view.Recv][column] + f.posted[view.Send][column]; n > 1e-6 {
				*h.at(column, row) = max(1, n)
			}
		}
	}
	half := max(0.5, float64(t.Step.Ranks)/300)
	t.band = func(rank int) (float64, float64) { return float64(rank) - half, float64(rank) + half }
	t.panelsHeight, t.footnote = 340, "Shade: sends and receives in flight."
	if g.size > 1 {
		t.footnote += fmt.Sprintf(" Each row adds up %d ranks.", g.size)
	}
	if len(t.found) == maxMarked {
		t.footnote += fmt.Sprintf(" Only the %d largest findings are marked.", maxMarked)
	}
	return h.addColourBar(newPanel("", t.x, g.axis("Rank"), h.paint))
}

// findings marks the stretches that each finding cost, on the rank that it names.
func (t *timeline) findings() painter {
	colour := func(i int) color.RGBA { return rgb(view.CauseColours[t.causes[i]]) }
	for i, cause := range t.causes {
		t.legend = append(t.legend, key{text: string(cause), fill: colour(i), breaks: i == 0})
	}
	return func(d pen) {
		for _, f := range slices.Backward(t.found) {
			row := slices.Index(t.causes, f.Cause)
			bottom, top := t.band(f.Rank)
			if each := (top - bottom) / float64(len(t.causes)); t.Step.Ranks <= maxLanes {
				top -= each * float64(row)
				bottom = top - 0.8*each
			}
			d.SetColor(colour(row))
			// Stretches closer than the eye can see become one mark.
			for i := 0; i < len(f.When); {
				from, to := t.place(d, f.When[i].Start), t.place(d, f.When[i].End)
				for i++; i < len(f.When) && t.place(d, f.When[i].Start) < max(to, from+0.6)+0.2; i++ {
					to = t.place(d, f.When[i].End)
				}
				d.Fill(box(from, d.y(bottom), max(to, from+0.6), d.y(top)))
			}
		}
	}
}

func (t *timeline) place(d pen, at traffic.Time) vg.Length {
	return d.x(float64(min(max(at, t.Start), t.End)))
}
