package mpiuse

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"runtime"
	"sync"
)

const (
	blockSize = 4 * MaxLine
	// padding lets the fast path load whole words at the end of a block.
	padding = 64
)

// A block is a run of whole lines. A worker reads the lines that are exactly as
// SWIFT writes them; it cannot know what the lines before the block said, so it
// leaves all others to the goroutine that takes the blocks in order.
type block struct {
	span        *span
	text        []byte // ends in a newline
	offset      int64
	first, last bool  // of its span
	unended     bool  // the final newline was supplied
	err         error // what stopped the reading after this block

	rows  []Row // Line counts from the block's start, and Subtype indexes names
	names []Subtype
	odd   []oddLine
	lines int
	taken int // how many lines the worker read

	ready chan struct{}
}

// An oddLine is a line that the worker did not read.
type oddLine struct {
	from, to   int32 // in the block's text
	line, rows int32 // how many of each come before it in the block
}

var blocks = sync.Pool{New: func() any {
	return &block{text: make([]byte, blockSize+padding), ready: make(chan struct{}, 1)}
}}

// eachBlock cuts the spans into blocks, has all cores run work on them, and
// hands them in order to use, on the caller's goroutine.
func eachBlock(spans []span, work func(*block), use func(*block) error) error {
	workers := min(runtime.GOMAXPROCS(0), 8)
	todo, ordered := make(chan *block, 2*workers), make(chan *block, 2*workers)
	stop := make(chan struct{})
	var wg sync.WaitGroup
	defer wg.Wait()
	defer close(stop)
	for range workers {
		wg.Go(func() {
			for b := range todo {
				work(b)
				b.ready <- struct{}{}
			}
		})
	}
	wg.Go(func() {
		defer close(ordered)
		defer close(todo)
		emit := func(b *block) bool {
			select {
			case ordered <- b:
				todo <- b
				return true
			case <-stop:
				return false
			}
		}
		for i := range spans {
			if !cut(&spans[i], emit) {
				return
			}
		}
	})
	for b := range ordered {
		<-b.ready
		if err := use(b); err != nil {
			return err
		}
		blocks.Put(b)
	}
	return nil
}

// cut emits the blocks of s, and reports whether to go on to the next span. An
// error travels in the last block, so that it is met at its own line.
func cut(s *span, emit func(*block) bool) bool {
	b := newBlock(s, s.from, nil)
	b.first = true
	stopped := false
	err := s.read(func(r io.Reader) error {
		for {
			n, err := io.ReadFull(r, b.text[len(b.text):blockSize])
			b.text = b.text[:len(b.text)+n]
			endLinesInNewlines(b.text)
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return nil
			}
			end := bytes.LastIndexByte(b.text, '\n') + 1
			if err != nil || len(b.text)-end > MaxLine {
				b.text = b.text[:end]
				return cmp.Or(err, errLongLine)
			}
			full := b
			b = newBlock(s, full.offset+int64(end), full.text[end:])
			full.text = full.text[:end]
			if stopped = !emit(full); stopped {
				return nil
			}
		}
	})
	b.last, b.err = true, err
	if b.unended = len(b.text) > 0 && b.text[len(b.text)-1] != '\n'; b.unended {
		b.text = append(b.text, '\n')
	}
	return !stopped && emit(b) && err == nil
}

// endLinesInNewlines mends the text of a file whose lines end in a bare carriage
// return, as some spreadsheets save it.
func endLinesInNewlines(text []byte) {
	if bytes.IndexByte(text, '\n') < 0 {
		copy(text, bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
	}
}

func newBlock(s *span, offset int64, start []byte) *block {
	b := blocks.Get().(*block)
	*b = block{
		span: s, offset: offset, text: append(b.text[:0], start...),
		rows: b.rows[:0], names: b.names[:0], odd: b.odd[:0], ready: b.ready,
	}
	return b
}

// leave records the line at from as odd, unless it is empty, and returns the
// start of the next.
func (b *block) leave(from int) int {
	if b.text[from] == '\n' {
		return from + 1
	}
	to := from + bytes.IndexByte(b.text[from:], '\n') + 1
	b.odd = append(b.odd, oddLine{int32(from), int32(to), int32(b.lines), int32(b.taken)})
	return to
}
