package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// A tracer writes the events of Chrome's JSON trace format, with a rank as a process.
// After an error it writes nothing more.
type tracer struct {
	w           io.Writer
	origin, end traffic.Time // times are moved to start at origin, since none may be negative
	quoted      map[string][]byte
	line        []byte
	ids         int
	thread      int // of the next event, or 0 for that of the process's own number
	err         error
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func (t *tracer) onThread(thread int) *tracer {
	t.thread = thread
	return t
}

// name returns a text as JSON. Only the goroutine that owns the tracer may call it.
func (t *tracer) name(text string) []byte {
	if t.quoted[text] == nil {
		t.quoted[text] = quote(text)
	}
	return t.quoted[text]
}

// begin appends a comma and the fields that every event has.
func (t *tracer) begin(b []byte, phase byte, rank, thread int, at traffic.Time, name []byte) []byte {
	b = append(append(b, ",\n{\"ph\":\""...), phase)
	// Perfetto keeps process 0 for the kernel.
	b = number(number(b, `","pid":`, rank+1), `,"tid":`, cmp.Or(thread, rank+1))
	ns := max(0, min(at, t.end)-t.origin)
	b = append(number(b, `,"ts":`, ns/1000), '.', byte('0'+ns/100%10), byte('0'+ns/10%10), byte('0'+ns%10))
	return append(append(append(b, `,"name":`...), name...), ',')
}

func number[N ~int | ~int32 | ~int64](b []byte, before string, n N) []byte {
	return strconv.AppendInt(append(b, before...), int64(n), 10)
}

// emit writes an event with its common fields, and then those that format gives.
func (t *tracer) emit(phase byte, rank int, at traffic.Time, name, format string, args ...any) {
	first := t.line == nil
	t.line, t.thread = append(fmt.Appendf(t.begin(t.line[:0], phase, rank, t.thread, at, t.name(name)), format, args...), '}'), 0
	if first {
		t.write(t.line[1:])
	} else {
		t.write(t.line)
	}
}

func (t *tracer) write(b []byte) {
	if t.err == nil {
		_, t.err = t.w.Write(b)
	}
}

// emitMany is for the events that there are millions of.
func (t *tracer) emitMany(n int, format func(b []byte, i int) []byte) {
	if t.err == nil {
		t.err = inOrder(t.w, n, format)
	}
}

// A track holds the stretches of one name on one rank, which may overlap.
type track struct {
	rank int
	name string
}

// A stretch is a slice of time. Its ref is the caller's own number for it.
type stretch struct {
	start, end traffic.Time
	ref        int
}

// tracks writes stretches as async slices. One that never ended lasts until the
// records do. Perfetto makes a row for each id, and slows badly on many, so a slice
// takes the id of one that has ended where it can.
func (t *tracer) tracks(category string, all map[track][]stretch, args func(b []byte, ref int) []byte) {
	order := func(a, b track) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.name, b.name)) }
	for _, tr := range slices.SortedFunc(maps.Keys(all), order) {
		list := all[tr]
		byStart, byEnd, ids := make([]interval.Point, len(list)), make([]interval.Point, len(list)), make([]int, len(list))
		for i, s := range list {
			byStart[i] = interval.Point{At: s.start, Value: traffic.Time(i)}
		}
		interval.SortPoints(byStart)
		for i, p := range byStart {
			byEnd[i] = interval.Point{At: max(p.At, list[p.Value].end), Value: traffic.Time(i)}
		}
		interval.SortPoints(byEnd)
		for i, p := range byStart {
			if byEnd[0].At < p.At {
				ids[i], byEnd = ids[byEnd[0].Value], byEnd[1:]
			} else {
				t.ids++
				ids[i] = t.ids
			}
		}
		name, fields := t.name(tr.name), `"cat":"`+category+`","id2":{"local":"0x`
		t.emitMany(len(byStart), func(b []byte, i int) []byte {
			s := list[byStart[i].Value]
			b = strconv.AppendInt(append(t.begin(b, 'b', tr.rank, 0, s.start, name), fields...), int64(ids[i]), 16)
			b = append(args(append(b, `"},"args":{`...), s.ref), "}}"...)
			b = strconv.AppendInt(append(t.begin(b, 'e', tr.rank, 0, max(s.start, s.end), name), fields...), int64(ids[i]), 16)
			return append(b, `"}}`...)
		})
	}
}
