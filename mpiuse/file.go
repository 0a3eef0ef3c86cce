package mpiuse

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A file is one input. It is reopened for each use, because a run may have
// more files than a process may hold open.
type file struct {
	name string
	size int64
	dump bool
	// named is the step in a name that SWIFT gave, or -1.
	named int
	// sampled says that only the ends of the file were read, on the word of its name.
	sampled bool
	// encoded says that the text can only be decoded from its start.
	encoded bool
	// spool stands in for a file that cannot be reopened or entered midway.
	spool *spool
}

// A span is a stretch of a file's text, in whole lines.
type span struct {
	file     *file
	from, to int64
	line     int // the number of lines before from
	layout   *layout
}

func whole(f *file) span { return span{file: f, to: math.MaxInt64, layout: standard} }

// read passes the span's text to use.
func (s span) read(use func(io.Reader) error) error {
	var raw io.ReaderAt = s.file.spool
	if s.file.spool == nil {
		f, err := os.Open(s.file.name)
		if err != nil {
			return err
		}
		defer f.Close() //nolint:errcheck // it is only read
		raw = f
	}
	if !s.file.encoded {
		return use(io.NewSectionReader(raw, s.from, s.to-s.from))
	}
	source := io.NewSectionReader(raw, 0, math.MaxInt64)
	return decode(source, func(text io.Reader) error {
		text = &inflating{text: text, packed: source}
		if _, err := io.CopyN(io.Discard, text, s.from); err != nil {
			return err
		}
		return use(io.LimitReader(text, s.to-s.from))
	})
}

var (
	gzipMagic  = []byte{0x1f, 0x8b}
	zstdMagic  = []byte{0x28, 0xb5, 0x2f, 0xfd}
	bzip2Magic = []byte("BZh")
	xzMagic    = []byte("\xfd7zX")
	// The parallel pzstd starts with a skippable frame.
	pzstdMagic = []byte{0x50, 0x2a, 0x4d, 0x18}
)

// isEncoded reports whether a file that starts with head needs decode.
func isEncoded(head []byte) bool {
	return bytes.HasPrefix(head, gzipMagic) || bytes.HasPrefix(head, bzip2Magic) || bytes.HasPrefix(head, xzMagic) ||
		isZstd(head) || len(head) > 0 && head[0] >= 0xfe
}

func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, zstdMagic) || bytes.HasPrefix(head, pzstdMagic)
}

// Setting up a decoder costs more than reading a small log.
var zstdDecoders = sync.Pool{New: func() any {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)) // these options are valid
	return d
}}

// decode passes use the text in r, which may be compressed or UTF-16.
func decode(r io.Reader, use func(io.Reader) error) error {
	in := bufio.NewReaderSize(r, 16<<10)
	head, _ := in.Peek(len(zstdMagic))
	switch {
	case bytes.HasPrefix(head, gzipMagic):
		z, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		return use(z)
	case bytes.HasPrefix(head, bzip2Magic):
		return use(bzip2.NewReader(in))
	case bytes.HasPrefix(head, xzMagic):
		z, err := xz.NewReader(in)
		if err != nil {
			return err
		}
		return use(z)
	case isZstd(head):
		z := zstdDecoders.Get().(*zstd.Decoder)
		defer zstdDecoders.Put(z)
		if err := z.Reset(in); err != nil {
			return err
		}
		return use(z)
	}
	return use(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
}

var errInflates = fmt.Errorf("the file expands past the limit of %d times its size, which no real log does; if it is one, decompress it first", maxRatio)

// inflating watches over a decoder.
type inflating struct {
	text   io.Reader
	packed io.Seeker // what the decoder reads
	size   int64
}

func (f *inflating) Read(p []byte) (int, error) {
	n, err := f.text.Read(p)
	f.size += int64(n)
	if used, _ := f.packed.Seek(0, io.SeekCurrent); f.size > max(ratioFrom, maxRatio*used) {
		return n, errInflates
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed file is cut short; copy it again")
	} else if errors.Is(err, gzip.ErrChecksum) || errors.Is(err, zstd.ErrCRCMismatch) {
		err = fmt.Errorf("the compressed file is damaged (%w); copy it again", err)
	}
	return n, err
}
