package plots

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// heatStops run from light to dark, so the scale survives a grey print.
var heatStops = []color.RGBA{rgb(0xfde725), rgb(0x5ec962), rgb(0x21918c), rgb(0x3b528b), rgb(0x440154)}

const heatLevels = 48

// A heat is a grid of values on a logarithmic colour scale.
type heat struct {
	columns, rows int
	values        []float64 // by row, from the bottom; negative where there is nothing
	stops         []color.RGBA
	name          func(float64) string
	// fromLeast starts a narrow scale at the least value, so that values which all agree are light.
	fromLeast bool
}

func newHeat(columns, rows int, name func(float64) string) *heat {
	h := &heat{columns: columns, rows: rows, values: make([]float64, columns*rows), stops: heatStops, name: name}
	for i := range h.values {
		h.values[i] = -1
	}
	return h
}

func (h *heat) at(column, row int) *float64 { return &h.values[row*h.columns+column] }

// extent is the range of the scale, in decades: at least one, so that it does not
// magnify small differences, and at most five.
func (h *heat) extent() (low, high float64, clipped bool) {
	low = math.Inf(1)
	for _, v := range h.values {
		if v >= 0 {
			low, high = min(low, math.Log10(v)), max(high, math.Log10(v))
		}
	}
	start := max(min(low, high-1), high-5, 0)
	if h.fromLeast {
		start = low
	}
	return start, max(high, start+1), low < start
}

func (h *heat) colour(level int) color.RGBA {
	at := float64(level) / (heatLevels - 1) * float64(len(h.stops)-1)
	i := min(int(at), len(h.stops)-2)
	return blend(h.stops[i], h.stops[i+1], at-float64(i))
}

// paint fills the panel, with one path for each colour.
func (h *heat) paint(d pen) {
	low, high, _ := h.extent()
	level := func(column, row int) int {
		if v := *h.at(column, row); v >= 0 {
			return int(max(0, math.Log10(v)-low) / (high - low) * (heatLevels - 1))
		}
		return -1
	}
	x := func(column int) vg.Length { return d.X(float64(column) / float64(h.columns)) }
	y := func(row int) vg.Length { return d.Y(float64(row) / float64(h.rows)) }
	var paths [heatLevels]vg.Path
	for row := range h.rows {
		for from, to := 0, 1; from < h.columns; from, to = to, to+1 {
			l := level(from, row)
			for to < h.columns && level(to, row) == l {
				to++
			}
			if l >= 0 {
				paths[l] = append(paths[l], box(x(from), y(row), x(to)+seam, y(row+1)+seam)...)
			}
		}
	}
	for l, path := range paths {
		if len(path) > 0 {
			d.SetColor(h.colour(l))
			d.Fill(path)
		}
	}
}

// seam is the overlap that keeps the background from showing between cells.
const seam = 0.15

// addColourBar puts the scale to the right of a panel.
func (h *heat) addColourBar(panel *plot.Plot) *plot.Plot {
	panel.Add(rightMargin(52), painter(h.colourBar))
	return panel
}

func (h *heat) colourBar(c pen) {
	left, right := c.Max.X+6, c.Max.X+13
	for l := range heatLevels {
		c.SetColor(h.colour(l))
		c.Fill(box(left, c.Y(float64(l)/heatLevels), right, c.Y(float64(l+1)/heatLevels)+2*seam))
	}
	low, high, clipped := h.extent()
	mark := func(at float64, prefix string) {
		y := c.Y((at - low) / (high - low))
		c.StrokeLine2(stroke(muted, 0.6), right, y, right+2, y)
		c.FillText(lettering(7, ink, draw.XLeft, draw.YCenter), vg.Point{X: right + 4, Y: y + 1}, prefix+h.name(math.Pow(10, at)))
	}
	mark(low, map[bool]string{true: "<"}[clipped])
	mark(high, "")
	for room, at := (high-low)/14, math.Ceil(low); at < high-room; at++ {
		if at > low+room {
			mark(at, "")
		}
	}
}

// A grouping puts neighbouring ranks together when there are too many to draw.
type grouping struct{ size, count int }

func groupRanks(ranks, limit int) grouping {
	size := max(1, (ranks+limit-1)/limit)
	return grouping{size, max(1, (ranks+size-1)/size)}
}

// axis has each rank in the middle of its cell.
func (g grouping) axis(label string) axis {
	a := linearAxis(label, -0.5, float64(g.size*g.count)-0.5, 1, 8)
	a.grid = false
	return a
}
