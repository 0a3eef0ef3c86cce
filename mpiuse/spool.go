package mpiuse

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// A spool lets a stream be read again and from any place, by copying it to a
// temporary file. It copies no further than has been asked for, so that a
// stream which is no log is refused at once. The survey reaches the end of the
// stream, and from then on a spool may be read concurrently.
type spool struct {
	from io.Reader // nil once it has ended
	file *os.File
	size int64
}

// newSpool's file has no name, so it goes with the spool or the process.
func newSpool(from io.Reader) (*spool, error) {
	f, err := os.CreateTemp("", "mpiuse-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder with room for the log", err)
	}
	return &spool{from: from, file: f}, os.Remove(f.Name())
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.fill(offset + int64(len(p))); err != nil {
		return 0, err
	}
	return s.file.ReadAt(p, offset)
}

// fill copies the stream up to an offset, or to its end.
func (s *spool) fill(to int64) error {
	if s.from == nil || to <= s.size {
		return nil
	}
	n, err := io.CopyN(s.file, s.from, to-s.size)
	s.size += n
	if errors.Is(err, io.EOF) {
		s.from = nil
	} else if err != nil {
		return fmt.Errorf("copying the log to a temporary file, which TMPDIR can move: %w", err)
	}
	return nil
}

// unpack replaces an encoded file with its text.
func (f *file) unpack() error {
	return whole(f).read(func(text io.Reader) error {
		s, err := newSpool(text)
		if err != nil {
			return err
		}
		f.spool, f.encoded = s, false
		return s.fill(MaxText + 1)
	})
}
