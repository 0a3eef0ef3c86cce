package plots

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mpistalls/mpistalls/internal/words"
)

// The colours are Okabe and Ito's, which every common kind of colour vision tells apart.
var (
	blue      = rgb(0x0072b2)
	vermilion = rgb(0xd55e00)
	green     = rgb(0x009e73)
	purple    = rgb(0xcc79a7)
	orange    = rgb(0xe69f00)
	sky       = rgb(0x56b4e9)

	ink   = rgb(0x1a1a1a)
	muted = rgb(0x5f6368)
	grey  = rgb(0xb4b8bd)
	faint = rgb(0xe6e8eb)
	white = rgb(0xffffff)
)

var (
	dashed = []vg.Length{3.5, 2}
	dotted = []vg.Length{1, 1.5}
)

func rgb(hex uint32) color.RGBA {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

// blend goes from a at 0 to b at 1. Figures use it in place of transparency,
// which journals' tools often flatten badly.
func blend(a, b color.RGBA, share float64) color.RGBA {
	mix := func(x, y uint8) uint8 { return uint8(float64(x) + (float64(y)-float64(x))*share + 0.5) }
	return color.RGBA{R: mix(a.R, b.R), G: mix(a.G, b.G), B: mix(a.B, b.B), A: 0xff}
}

func stroke(c color.Color, width vg.Length, dashes ...vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: width, Dashes: dashes}
}

// seriesStroke tells many series apart: by colour, and then by dashes.
func seriesStroke(i int) draw.LineStyle {
	colours := []color.RGBA{blue, vermilion, green, purple, orange, sky, ink}
	dashes := [][]vg.Length{nil, dashed, dotted}
	return stroke(colours[i%len(colours)], 1.3, dashes[i/len(colours)%len(dashes)]...)
}

func lettering(size vg.Length, c color.Color, x text.XAlignment, y text.YAlignment) text.Style {
	return text.Style{
		Font:  font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Color: c, XAlign: x, YAlign: y, Handler: plot.DefaultTextHandler,
	}
}

// label makes a user's name fit to draw: printable, on one line and not too long.
func label(name string, limit int) string { return words.Elide(words.Printable(name), limit) }
