package outfile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

// Ours reports whether a file is earlier output with none of a user's work in it.
// It is nil for output that looks like the user's data, and so replaces nothing.
type Ours func(f *io.SectionReader) bool

// Check refuses a path that holds a file, unless that is empty or ours.
func Check(path string, ours Ours) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // writing will report it
	}
	if f, err := os.Open(path); err == nil {
		defer f.Close() //nolint:errcheck // it is only read
		if ours != nil && ours(io.NewSectionReader(f, 0, info.Size())) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and may be your data; remove it or choose another name", path)
}

// Renew is Write for a path that must pass Check, or else hold the same bytes already.
func Renew(path string, ours Ours, fill func(io.Writer) error) error {
	refusal := Check(path, ours)
	if refusal == nil {
		return Write(path, fill)
	}
	f, err := os.Open(path)
	if err != nil {
		return refusal
	}
	defer f.Close() //nolint:errcheck // it is only read
	if Stream(comparer{f}, fill) != nil {
		return refusal
	}
	if _, err := f.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		return refusal
	}
	return nil
}

// A comparer fails a write that differs from the next bytes of a file.
type comparer struct{ old io.Reader }

func (c comparer) Write(p []byte) (int, error) {
	old := make([]byte, len(p))
	if _, err := io.ReadFull(c.old, old); err != nil || !bytes.Equal(old, p) {
		return 0, fs.ErrExist
	}
	return len(p), nil
}

// StartsWith knows a file by its first bytes.
func StartsWith(prefix string) Ours {
	return func(f *io.SectionReader) bool {
		start, _ := io.ReadAll(io.LimitReader(f, int64(len(prefix))))
		return string(start) == prefix
	}
}

// A seal lies in a comment near the end of a file. It gives the checksum of the
// bytes before it and the number of those after it, so an edit breaks it.
const (
	sealPrefix = "mpistalls:"
	sealFormat = sealPrefix + "%08x:%02x"
	// SealLength is the same for every seal.
	SealLength = len(sealPrefix) + 8 + 1 + 2
	maxRest    = 0xff
)

// A Sealer writes a file that Sealed knows until someone edits it.
type Sealer struct {
	W   io.Writer
	sum uint32
}

func (s *Sealer) Write(p []byte) (int, error) {
	s.sum = crc32.Update(s.sum, crc32.IEEETable, p)
	return s.W.Write(p)
}

// Seal returns the text to write next, if rest more bytes will then end the file.
func (s *Sealer) Seal(rest int) string { return fmt.Sprintf(sealFormat, s.sum, rest) }

// End ends the file with the seal between two texts.
func (s *Sealer) End(before, after string) error {
	_, err := io.WriteString(s, before)
	if err == nil {
		_, err = io.WriteString(s, s.Seal(len(after))+after)
	}
	return err
}

// Sealed is the Ours of the files that a Sealer wrote.
func Sealed(f *io.SectionReader) bool {
	from := max(0, f.Size()-int64(SealLength+maxRest))
	tail, _ := io.ReadAll(io.NewSectionReader(f, from, f.Size()))
	at := bytes.LastIndex(tail, []byte(sealPrefix))
	if at < 0 {
		return false
	}
	s := Sealer{W: io.Discard}
	_, err := io.CopyN(&s, f, from+int64(at))
	return err == nil && bytes.HasPrefix(tail[at:], []byte(s.Seal(len(tail)-at-SealLength)))
}
