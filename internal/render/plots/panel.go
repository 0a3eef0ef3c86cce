package plots

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// An axis is always linear to gonum. A logarithmic one holds logarithms, so that
// it can also give a place to zero and to what never finished.
type axis struct {
	label    string
	min, max float64
	ticks    []plot.Tick
	grid     bool
}

// newPanel returns a plot in the house style, which paint fills.
func newPanel(title string, x, y axis, paint func(pen)) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.Text, p.Title.Padding = title, 4
	p.Title.TextStyle = lettering(9, ink, draw.XCenter, draw.YTop)
	x.apply(&p.X)
	y.apply(&p.Y)
	p.X.Tick.Label.YAlign -= 0.2 // clear of the ticks
	p.Add(painter(func(d pen) {
		for _, at := range x.gridLines() {
			d.line(stroke(faint, 0.5), plotter.XYs{{X: at, Y: y.min}, {X: at, Y: y.max}})
		}
		for _, at := range y.gridLines() {
			d.line(stroke(faint, 0.5), plotter.XYs{{X: x.min, Y: at}, {X: x.max, Y: at}})
		}
		paint(d)
	}))
	return p
}

func (a axis) apply(to *plot.Axis) {
	to.Min, to.Max, to.Padding = a.min, a.max, 0
	to.LineStyle, to.Tick.LineStyle = stroke(muted, 0.6), stroke(muted, 0.6)
	to.Tick.Length, to.Tick.Marker = 3.5, plot.ConstantTicks(a.ticks)
	to.Tick.Label = lettering(8, ink, to.Tick.Label.XAlign, to.Tick.Label.YAlign)
	to.Label.Text, to.Label.Padding = a.label, 4
	to.Label.TextStyle = lettering(8.5, ink, draw.XCenter, draw.YBottom)
}

func (a axis) gridLines() (at []float64) {
	for _, tick := range a.ticks {
		if a.grid && !tick.IsMinor() && tick.Value > a.min && tick.Value <= a.max {
			at = append(at, tick.Value)
		}
	}
	return at
}

type painter func(pen)

func (paint painter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	paint(pen{Canvas: c, x: x, y: y})
}

// A rightMargin keeps room beside a panel, by claiming it as a glyph.
type rightMargin vg.Length

func (rightMargin) Plot(draw.Canvas, *plot.Plot) {}

func (m rightMargin) GlyphBoxes(*plot.Plot) []plot.GlyphBox {
	return []plot.GlyphBox{{X: 1, Y: 0.5, Rectangle: vg.Rectangle{Max: vg.Point{X: vg.Length(m), Y: 1}}}}
}

// A pen draws on a panel in the units of its axes.
type pen struct {
	draw.Canvas
	x, y func(float64) vg.Length
}

func (d pen) points(xys plotter.XYs) []vg.Point {
	points := make([]vg.Point, len(xys))
	for i, p := range xys {
		points[i] = vg.Point{X: d.x(p.X), Y: d.y(p.Y)}
	}
	return points
}

func (d pen) line(style draw.LineStyle, xys plotter.XYs) {
	if len(xys) > 1 {
		d.StrokeLines(style, d.ClipLinesXY(d.points(xys))...)
	}
}

func (d pen) vertical(style draw.LineStyle, x float64) {
	d.StrokeLine2(style, d.x(x), d.Min.Y, d.x(x), d.Max.Y)
}

func (d pen) horizontal(style draw.LineStyle, y float64) {
	d.StrokeLine2(style, d.Min.X, d.y(y), d.Max.X, d.y(y))
}

func (d pen) rect(c color.Color, x0, y0, x1, y1 float64) {
	d.SetColor(c)
	d.Fill(box(d.x(x0), d.y(y0), d.x(x1), d.y(y1)))
}

// staircase fills from base to the top of each of so many columns across the panel.
func (d pen) staircase(c color.Color, base float64, columns int, top func(column int) float64) {
	const unseen = 0.05 // points
	corners := []vg.Point{{X: d.Min.X, Y: d.y(base)}}
	for column := range columns + 1 {
		x, last, y := d.X(float64(column)/float64(columns)), corners[len(corners)-1].Y, d.y(base)
		if column < columns {
			y = d.y(top(column))
		}
		if max(y-last, last-y) > unseen || column == columns {
			corners = append(corners, vg.Point{X: x, Y: last}, vg.Point{X: x, Y: y})
		}
	}
	d.FillPolygon(c, corners)
}

// dot is a polygon, since PDF's arcs come out wrong when filled.
func (d pen) dot(c color.Color, radius vg.Length, x, y float64) {
	var corners [10]vg.Point
	for i := range corners {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(corners)))
		corners[i] = vg.Point{X: d.x(x) + radius*vg.Length(cos), Y: d.y(y) + radius*vg.Length(sin)}
	}
	d.FillPolygon(c, corners[:])
}

func (d pen) write(style text.Style, x, y float64, s string) {
	d.FillText(style, vg.Point{X: d.x(x), Y: d.y(y)}, s)
}

// sayIf explains an empty panel.
func (d pen) sayIf(empty bool, why string) {
	if empty {
		d.FillText(lettering(9, muted, draw.XCenter, draw.YCenter), d.Center(), why)
	}
}
