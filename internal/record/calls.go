package record

import (
	"bytes"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// calls reads one thread's calls from its parts and its tail.
func (m *member) calls(thread int, view probe.View) iter.Seq2[*traffic.Call, error] {
	return func(yield func(*traffic.Call, error) bool) {
		stream := &frames{m: m, thread: thread, name: m.path}
		defer stream.close()
		segments, _ := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window)) // The options are valid.
		defer segments.Close()
		for call, err := range m.process.Calls(segments, view) {
			if err != nil {
				yield(nil, kind.Damaged(stream.name, err))
				return
			}
			if !yield(call, nil) {
				return
			}
		}
	}
}

// frames reads a thread's compressed segments, with one file open at a time.
type frames struct {
	m            *member
	thread, next int    // next counts through the parts, then the tails
	name         string // of the file being read
	file         *os.File
	rest         io.Reader
}

func (f *frames) Read(p []byte) (n int, err error) {
	for ; ; f.next++ {
		if f.rest != nil {
			if n, err = f.rest.Read(p); err != io.EOF { //nolint:errorlint // readers never wrap it
				return n, err
			}
			f.close()
		}
		switch parts, tail := f.m.Parts, f.next-len(f.m.Parts); {
		case tail >= len(f.m.Tails):
			return 0, io.EOF
		case tail >= 0 && f.m.Tails[tail].Thread == f.thread:
			f.name, f.rest = f.m.path, bytes.NewReader(f.m.Tails[tail].Frame)
		case tail < 0 && parts[f.next].Thread == f.thread:
			f.name = parts[f.next].path(f.m.path)
			if f.file, err = os.Open(f.name); err != nil {
				return 0, err
			}
			f.rest = io.LimitReader(f.file, parts[f.next].size())
		}
	}
}

func (f *frames) close() {
	_ = f.file.Close() // It may be nil.
	f.file, f.rest = nil, nil
}

// adjusted moves calls by a clock's drift, and ends them at cut.
func adjusted(calls iter.Seq2[*traffic.Call, error], drift func(traffic.Time) traffic.Time, cut traffic.Time) iter.Seq2[*traffic.Call, error] {
	return func(yield func(*traffic.Call, error) bool) {
		var c traffic.Call
		for call, err := range calls {
			if err != nil {
				yield(nil, err)
				return
			}
			c = *call
			if c.Enter = drift(c.Enter); c.Exit != traffic.Never {
				c.Exit = drift(c.Exit)
				c.Inside = min(c.Inside, c.Exit-c.Enter)
			}
			if c.Enter > cut {
				return
			}
			if c.Exit > cut {
				reopen(&c, cut)
			}
			if !yield(&c, nil) {
				return
			}
		}
	}
}

// reopen makes a call what it was at an instant inside it.
func reopen(c *traffic.Call, at traffic.Time) {
	if c.Count > 1 && c.Exit != traffic.Never {
		share := float64(at-c.Enter) / float64(c.Exit-c.Enter)
		c.Exit, c.Count = at, max(1, int64(share*float64(c.Count)))
		c.Inside, c.Starved = traffic.Time(share*float64(c.Inside)), traffic.Time(share*float64(c.Starved))
		return
	}
	if len(c.Posted) == 0 {
		c.Awaited = slices.Clone(c.Awaited)
		for _, done := range c.Done {
			c.Awaited = append(c.Awaited, done.ID)
		}
	}
	c.Exit, c.Done, c.Inside, c.Starved = traffic.Never, nil, min(c.Inside, at-c.Enter), min(c.Starved, at-c.Enter)
}
