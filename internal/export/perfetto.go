package export

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/mpistalls/mpistalls/internal/stall"
	"github.com/mpistalls/mpistalls/internal/trace"
	"github.com/mpistalls/mpistalls/internal/view"
)

// PerfettoSignature is how every trace starts.
const PerfettoSignature = `{"displayTimeUnit":"ns","traceEvents":[`

// A tracer writes the events of Chrome's JSON trace format. A rank is a process.
// Whatever can overlap is an async slice, which Perfetto stacks by name.
type tracer struct {
	*view.View
	w      io.Writer
	origin trace.Time // no time in a trace may be negative
	events int
	err    error
}

// Perfetto writes the pass that r.Shown names as a trace that Perfetto opens.
// A tick is shown as a nanosecond.
func Perfetto(w io.Writer, s *trace.Step, r *stall.Report) error {
	v, err := view.Load(s, r)
	if err != nil {
		return err
	}
	t := &tracer{View: v, w: w, origin: min(0, v.Start)}
	if len(v.Pass.Events) > 0 {
		t.origin = min(t.origin, v.Pass.Events[0].Start)
	}
	_, t.err = io.WriteString(w, PerfettoSignature)
	t.names()
	t.findings()
	t.threadEvents()
	t.messages()
	if t.err == nil {
		_, t.err = fmt.Fprintf(w, "\n],\"otherData\":{\"source\":%s,\"unit\":%q,\"origin\":%d}}\n", quote(v.Caption()), s.Unit, t.origin)
	}
	return t.err
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// A number is the id of a rank's process and of its one thread. Perfetto keeps 0
// for the kernel.
func number(rank int) int { return rank + 1 }

// emit writes an event with its common fields, followed by more.
func (t *tracer) emit(phase string, rank int, at trace.Time, name []byte, more string) {
	if t.err != nil {
		return
	}
	separator := ",\n"
	if t.events++; t.events == 1 {
		separator = "\n"
	}
	at = max(0, min(at, t.End)-t.origin)
	_, t.err = fmt.Fprintf(t.w, `%s{"ph":"%s","pid":%d,"tid":%[3]d,"ts":%d.%03d,"name":%s%s}`,
		separator, phase, number(rank), at/1000, at%1000, name, more)
}

// slice writes an async slice. One that never ended lasts until the records do.
func (t *tracer) slice(category string, rank int, start, end trace.Time, name []byte, args string) {
	id := fmt.Sprintf(`,"cat":"%s","id2":{"local":"0x%x"}`, category, t.events+1)
	t.emit("b", rank, start, name, id+`,"args":{`+args+`}`)
	t.emit("e", rank, max(start, end), name, id)
}

func (t *tracer) names() {
	for rank := range t.Step.Ranks {
		name := fmt.Sprintf("rank %d", rank)
		if t.Step.Hosts != nil {
			name += " on " + t.Step.Hosts[rank]
		}
		if t.Step.Unit == trace.Ticks {
			name += " (1 ns = 1 tick)"
		}
		t.emit("M", rank, t.origin, quote("process_name"), fmt.Sprintf(`,"args":{"name":%s}`, quote(name+" ·")))
		t.emit("M", rank, t.origin, quote("process_sort_index"), fmt.Sprintf(`,"args":{"sort_index":%d}`, rank))
		t.emit("M", rank, t.origin, quote("thread_name"), `,"args":{"name":"departures and arrivals"}`)
	}
}

func (t *tracer) findings() {
	for _, f := range t.Findings() {
		name, args := quote("finding: "+string(f.Cause)), fmt.Sprintf(`"evidence":%s`, quote(f.Evidence))
		for _, span := range f.When {
			t.slice("finding", max(0, f.Rank), span.Start, span.End, name, args)
		}
	}
}

func (t *tracer) threadEvents() {
	for _, e := range t.Pass.Events {
		switch e.Kind {
		case trace.MoveToSend, trace.MoveToRecv, trace.Resize:
			t.emit("i", int(e.Rank), e.Start, quote(string(e.Kind)), fmt.Sprintf(`,"cat":"pool","s":"p","args":{"pollers":%d}`, e.Value))
		default:
			t.slice("thread", int(e.Rank), e.Start, e.End, quote(fmt.Sprintf("thread %d: %s", e.Thread, e.Kind)),
				fmt.Sprintf(`"queued":%d,"blocked":%d,"message":%d`, e.Queued, e.Blocked, e.Message))
		}
	}
}

func (t *tracer) messages() {
	names := make([][2][]byte, len(t.Step.Subtypes))
	for i, subtype := range t.Step.Subtypes {
		for _, side := range view.Sides {
			names[i][side] = quote(side.String() + " " + subtype)
		}
	}
	for i, m := range view.All(t.Pass) {
		common := fmt.Sprintf(`"message":%d,"src":%d,"dst":%d,"tag":%d,"bytes":%d,"status":"%s"`,
			i, m.Src, m.Dst, m.Tag, m.Size, status(m, i >= len(t.Pass.Messages)))
		for _, side := range view.Sides {
			end, rank := side.Of(m)
			if end.Posted == trace.Never {
				continue
			}
			args := common
			if stall := side.Stall(t.Step, m); stall != trace.Never {
				args += fmt.Sprintf(`,"stall":%d`, stall)
			}
			t.slice("request", rank, end.Posted, end.Done, names[m.Subtype][side], args)
		}
		if m.Delivered() {
			// A flow binds only to slices of a thread, so each end gets one of no length.
			mark := fmt.Sprintf(`,"cat":"message","dur":0,"bind_id":"0x%x","args":{"message":%d}`, i+1, i)
			t.emit("X", int(m.Src), m.Send.Posted, names[m.Subtype][view.Send], mark+`,"flow_out":true`)
			t.emit("X", int(m.Dst), max(m.Recv.Done, m.Send.Posted), names[m.Subtype][view.Recv], mark+`,"flow_in":true`)
		}
	}
}
