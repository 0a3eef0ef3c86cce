package plots

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Sizes are in points. A figure spans both columns of a journal's page.
const (
	figureWidth = 7 * vg.Inch
	margin      = 10
	headHeight  = 30
	lineHeight  = 12
	swatchWidth = 14
)

// A figure is a title, a legend, a grid of panels and a footnote.
type figure struct {
	name           string
	title, caption string
	legend         []key
	panels         [][]*plot.Plot // by row
	panelsHeight   vg.Length
	footnote       string
}

// A key is an entry of the legend: a block of colour, or else a line.
type key struct {
	text   string
	fill   color.Color
	line   draw.LineStyle
	breaks bool // starts a new line
}

func (f *figure) height() vg.Length {
	lines := len(f.legendLines())
	if f.footnote != "" {
		lines++
	}
	return 2*margin + headHeight + vg.Length(lines*lineHeight) + f.panelsHeight
}

func (f *figure) draw(c draw.Canvas) {
	c.SetColor(white)
	c.Fill(c.Path())
	c = draw.Crop(c, margin, -margin, margin, -margin)
	c.FillText(lettering(11.5, ink, draw.XLeft, draw.YBottom), vg.Point{X: c.Min.X, Y: c.Max.Y - 10}, f.title)
	c.FillText(lettering(8, muted, draw.XLeft, draw.YBottom), vg.Point{X: c.Min.X, Y: c.Max.Y - 22}, label(f.caption, 130))
	c.Max.Y -= headHeight
	for _, line := range f.legendLines() {
		at := vg.Point{X: c.Min.X, Y: c.Max.Y - lineHeight/2 + 2}
		for _, k := range line {
			k.draw(c, at)
			at.X += k.width()
		}
		c.Max.Y -= lineHeight
	}
	if f.footnote != "" {
		c.FillText(lettering(7, muted, draw.XLeft, draw.YBottom), vg.Point{X: c.Min.X, Y: c.Min.Y - 1}, f.footnote)
		c.Min.Y += lineHeight
	}
	tiles := draw.Tiles{Rows: len(f.panels), Cols: len(f.panels[0]), PadX: 12, PadY: 8, PadTop: 6, PadRight: 2}
	for row, canvases := range plot.Align(f.panels, tiles, c) {
		for column, canvas := range canvases {
			f.panels[row][column].Draw(canvas)
		}
	}
}

func (f *figure) legendLines() (lines [][]key) {
	used := figureWidth
	for _, k := range f.legend {
		if used += k.width(); k.breaks || used > figureWidth-margin {
			lines, used = append(lines, nil), k.width()
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], k)
	}
	return lines
}

var keyLettering = lettering(8, ink, draw.XLeft, draw.YCenter)

func (k key) width() vg.Length { return swatchWidth + 4 + keyLettering.Width(k.text) + 12 }

func (k key) draw(c draw.Canvas, at vg.Point) {
	if k.fill != nil {
		c.SetColor(k.fill)
		c.Fill(box(at.X, at.Y-3, at.X+swatchWidth, at.Y+3))
	} else {
		c.StrokeLine2(k.line, at.X, at.Y, at.X+swatchWidth, at.Y)
	}
	c.FillText(keyLettering, vg.Point{X: at.X + swatchWidth + 4, Y: at.Y + 1}, k.text)
}

func box(x0, y0, x1, y1 vg.Length) vg.Path {
	return vg.Rectangle{Min: vg.Point{X: x0, Y: y0}, Max: vg.Point{X: x1, Y: y1}}.Path()
}
