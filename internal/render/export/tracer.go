package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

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

// emit writes an event with its common fields, and then those that format gives.
func (t *tracer) emit(phase byte, rank int, at traffic.Time, name, format string, args ...any) {
	if t.err != nil {
		return
	}
	if t.quoted[name] == nil {
		t.quoted[name] = quote(name)
	}
	line := t.line[:0]
	if t.line != nil {
		line = append(line, ',')
	}
	line = append(append(line, "\n{\"ph\":\""...), phase)
	// Perfetto keeps process 0 for the kernel.
	line = strconv.AppendInt(append(line, `","pid":`...), int64(rank+1), 10)
	line = strconv.AppendInt(append(line, `,"tid":`...), int64(cmp.Or(t.thread, rank+1)), 10)
	t.thread = 0
	ns := max(0, min(at, t.end)-t.origin)
	line = strconv.AppendInt(append(line, `,"ts":`...), int64(ns/1000), 10)
	line = append(line, '.', byte('0'+ns/100%10), byte('0'+ns/10%10), byte('0'+ns%10))
	line = append(append(append(line, `,"name":`...), t.quoted[name]...), ',')
	t.line = append(fmt.Appendf(line, format, args...), '}')
	_, t.err = t.w.Write(t.line)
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
func (t *tracer) tracks(category string, all map[track][]stretch, args func(ref int) string) {
	order := func(a, b track) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.name, b.name)) }
	for _, tr := range slices.SortedFunc(maps.Keys(all), order) {
		byStart := all[tr]
		slices.SortFunc(byStart, func(a, b stretch) int { return cmp.Or(cmp.Compare(a.start, b.start), a.ref-b.ref) })
		byEnd, ids := make([]stretch, len(byStart)), make([]int, len(byStart))
		for i, s := range byStart {
			byEnd[i] = stretch{end: max(s.start, s.end), ref: i}
		}
		slices.SortFunc(byEnd, func(a, b stretch) int { return cmp.Compare(a.end, b.end) })
		for i, s := range byStart {
			if byEnd[0].end < s.start {
				ids[i], byEnd = ids[byEnd[0].ref], byEnd[1:]
			} else {
				t.ids++
				ids[i] = t.ids
			}
			t.emit('b', tr.rank, s.start, tr.name, `"cat":"%s","id2":{"local":"0x%x"},"args":{%s}`, category, ids[i], args(s.ref))
			t.emit('e', tr.rank, max(s.start, s.end), tr.name, `"cat":"%s","id2":{"local":"0x%x"}`, category, ids[i])
		}
	}
}
