package probe

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

const (
	segmentMagic = "mpistal1"
	maxParts     = 16
	maxTime      = 1 << 62 // leaves room to add and subtract
	maxSegment   = 1 << 31
)

// A header is struct header of c/format.h.
type header struct {
	Magic                       [8]byte
	Used, Calls                 int64
	Time, NextID                int64
	Inside, Last, Moved, Worked int64
	TestedAt                    int64
	Test                        struct{ Enter, Site, Request, Comm, Peer, Tag int64 }
	Run                         run
}

type run struct {
	Enter, Exit, Work, Parts int64
	Part                     [maxParts]struct{ Site, Count, Inside int64 }
}

var headerSize = binary.Size(header{})

// errNotBegun is a segment that the probe has made, and not yet written to.
var errNotBegun = errors.New("the segment is empty")

// readHeader also returns the bytes that it read.
func readHeader(r io.Reader, raw []byte) (h header, _ []byte, err error) {
	raw = slices.Grow(raw[:0], headerSize)[:headerSize]
	if _, err := io.ReadFull(r, raw); err != nil {
		return h, raw, err
	}
	_, err = binary.Decode(raw, binary.LittleEndian, &h)
	switch {
	case err != nil:
	case h.Used == 0:
		err = errNotBegun
	case string(h.Magic[:]) != segmentMagic:
		err = errors.New("this is not a segment of format 1")
	case h.Used < int64(headerSize) || h.Used > maxSegment || h.Time < 0 || h.Time > maxTime:
		err = errors.New("the segment's header is damaged")
	}
	return h, raw, err
}

// readBody appends the rest of a segment. Memory grows with what arrives, not with what the header claims.
func readBody(r io.Reader, h *header, data []byte) ([]byte, error) {
	for len(data) < int(h.Used) {
		step := min(int(h.Used)-len(data), max(len(data), 1<<20))
		data = slices.Grow(data, step)
		n, err := io.ReadFull(r, data[len(data):len(data)+step])
		if data = data[:len(data)+n]; errors.Is(err, io.EOF) {
			return data, io.ErrUnexpectedEOF
		} else if err != nil {
			return data, err
		}
	}
	return data, nil
}

// A Segment is a file with part of one thread's calls.
type Segment struct {
	Thread, Number int
	Path           string
	Sealed         bool // the thread has moved on, and will not change it
}

// Segments lists those in a process's folder, by thread and then in order.
func Segments(dir string) ([]Segment, error) {
	entries, err := os.ReadDir(dir)
	var list []Segment
	for _, entry := range entries {
		s := Segment{Path: filepath.Join(dir, entry.Name())}
		if _, err := fmt.Sscanf(entry.Name(), "%d.%d\n", &s.Thread, &s.Number); err == nil {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b Segment) int { return cmp.Or(a.Thread-b.Thread, a.Number-b.Number) })
	for i := 1; i < len(list); i++ {
		list[i-1].Sealed = list[i].Thread == list[i-1].Thread
	}
	return list, err
}

// readFile reads the header before the body, which only grows, so a live segment is read whole.
func readFile(path string, body bool, buffer []byte) (h header, data []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return h, nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	h, data, err = readHeader(file, buffer)
	if errors.Is(err, errNotBegun) || errors.Is(err, io.EOF) {
		return header{}, nil, nil
	} else if err == nil && body {
		data, err = readBody(file, &h, data)
	}
	if err != nil {
		return h, nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, data, nil
}

// ReadSegment returns the part of a segment that is in use, or nil if it has not begun.
// Its thread may be running, or may have been killed. The result may be in buffer.
func ReadSegment(path string, buffer []byte) ([]byte, error) {
	_, data, err := readFile(path, true, buffer)
	return data, err
}

// CountCalls is about the number of Calls in what ReadSegment returned.
func CountCalls(segment []byte) int64 { return headerOf(segment).Calls }

// Span is how long the thread took to write what ReadSegment returned.
func Span(segment []byte) traffic.Time {
	h := headerOf(segment)
	return traffic.Time(h.Last - h.Time)
}

func headerOf(segment []byte) (h header) {
	_, _ = binary.Decode(segment, binary.LittleEndian, &h) // A short one reads as zero.
	return h
}

// A Status says whether a thread is getting anywhere.
type Status struct {
	Inside bool         // a call other than a test
	Last   traffic.Time // its latest entry to a call, or return
	Moved  traffic.Time // its latest return from a call that was not a failed test
	Worked traffic.Time // since Moved, in the gaps before tests that were too long for spinning
	Spins  int64        // the failed tests of its latest run
}

// Peek reads the Status in a thread's newest segment. It is zero if the segment has not begun.
func Peek(path string) (Status, error) {
	h, _, err := readFile(path, false, nil)
	s := Status{Inside: h.Inside != 0, Last: traffic.Time(h.Last), Moved: traffic.Time(h.Moved), Worked: traffic.Time(h.Worked)}
	for _, part := range h.Run.Part[:min(max(h.Run.Parts, 0), maxParts)] {
		s.Spins += part.Count
	}
	return s, err
}

// Threads returns what each thread of the process in a folder is doing.
func Threads(dir string) map[int]Status {
	segments, _ := Segments(dir)
	threads := map[int]Status{}
	for _, s := range slices.Backward(segments) {
		if _, known := threads[s.Thread]; !known {
			if status, err := Peek(s.Path); err == nil && status.Last > 0 {
				threads[s.Thread] = status
			}
		}
	}
	return threads
}
