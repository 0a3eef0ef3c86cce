package plots

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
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

func (f *figure) save(path, format string) error {
	return outfile.Renew(path, outfile.Sealed, func(w io.Writer) error {
		var file bytes.Buffer
		if err := f.encode(&file, format); err != nil {
			return err
		}
		return seal(&outfile.Sealer{W: w}, file.Bytes(), format)
	})
}

func (f *figure) encode(w io.Writer, format string) (err error) {
	height := f.height()
	switch format {
	case "pdf":
		c := pdfCanvas{vgpdf.New(figureWidth, height)}
		f.draw(draw.New(c))
		_, err = c.WriteTo(w)
	case "svg":
		c := vgsvg.New(figureWidth, height)
		f.draw(draw.New(c))
		_, err = c.WriteTo(w)
	default:
		c := vgimg.NewWith(vgimg.UseWH(figureWidth, height), vgimg.UseDPI(dotsPerInch))
		f.draw(draw.New(c))
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, c.Image())
	}
	return err
}

// seal writes the file with a comment before its format's last lines or chunk.
// Errors wait in the buffer that w writes to.
func seal(w *outfile.Sealer, file []byte, format string) error {
	upTo := func(last string) (rest string) {
		at := bytes.LastIndex(file, []byte(last))
		_, _ = w.Write(file[:at])
		return string(file[at:])
	}
	switch format {
	case "pdf":
		return w.End("% ", "\n"+upTo("startxref"))
	case "svg":
		// Few laptops have Liberation Sans. Arial has the same widths.
		const family = "font-family:Liberation Sans"
		file = bytes.ReplaceAll(file, []byte(family), []byte(family+",Arial,Helvetica,sans-serif"))
		return w.End("<!-- ", " -->\n"+upTo("</svg>"))
	}
	// A chunk is a length, a type, the data, and a checksum of the last two.
	const kind, keyword = "tEXt", "Software\x00"
	rest := upTo("\x00\x00\x00\x00IEND")
	_, _ = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(keyword)+outfile.SealLength)), kind+keyword...))
	sum := crc32.ChecksumIEEE([]byte(kind + keyword + w.Seal(crc32.Size+len(rest))))
	return w.End("", string(binary.BigEndian.AppendUint32(nil, sum))+rest)
}

// A pdfCanvas converts text to Windows-1252. vgpdf embeds its fonts in that
// encoding but passes UTF-8 through, which turns µ into two letters.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	// Replacing what the encoding lacks leaves no way to fail.
	encoded, _ := encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(text)
	c.Canvas.FillString(face, at, encoded)
}
