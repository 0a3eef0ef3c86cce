package plots

import (
	"bytes"
	"image/png"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/mpistalls/mpistalls/internal/outfile"
)

const dotsPerInch = 200

var signatures = map[string]string{"png": "\x89PNG", "svg": "<?xml", "pdf": "%PDF"}

func (f *figure) save(path, format string) error {
	return outfile.Renew(path, signatures[format], func(w io.Writer) error { return f.encode(w, format) })
}

func (f *figure) encode(w io.Writer, format string) error {
	height := f.height()
	switch format {
	case "pdf":
		c := pdfCanvas{vgpdf.New(figureWidth, height)}
		f.draw(draw.New(c))
		_, err := c.WriteTo(w)
		return err
	case "svg":
		c := vgsvg.New(figureWidth, height)
		f.draw(draw.New(c))
		var svg bytes.Buffer
		if _, err := c.WriteTo(&svg); err != nil {
			return err
		}
		// Few laptops have Liberation Sans. Arial has the same widths.
		const family = "font-family:Liberation Sans"
		_, err := w.Write(bytes.ReplaceAll(svg.Bytes(), []byte(family), []byte(family+",Arial,Helvetica,sans-serif")))
		return err
	}
	c := vgimg.NewWith(vgimg.UseWH(figureWidth, height), vgimg.UseDPI(dotsPerInch))
	f.draw(draw.New(c))
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, c.Image())
}

// A pdfCanvas converts text to Windows-1252. vgpdf embeds its fonts in that
// encoding but passes UTF-8 through, which turns µ into two letters.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	// Replacing what the encoding lacks leaves no way to fail.
	encoded, _ := encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(text)
	c.Canvas.FillString(face, at, encoded)
}
