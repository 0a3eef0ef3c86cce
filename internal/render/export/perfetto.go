package export

import (
	"cmp"
	"fmt"
	"io"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// Perfetto writes the pass that r.Shown names as a trace that Perfetto opens.
// A tick is shown as a nanosecond.
func Perfetto(w io.Writer, s *traffic.Step, r *analysis.Report) error {
	v, err := &view.View{Step: s, Report: r, Start: r.From, End: r.From + r.Span}, error(nil)
	if s.Program == nil {
		if v, err = view.Load(s, r); err != nil {
			return err
		}
		v.Start = min(0, v.Start)
	}
	sealed := &outfile.Sealer{W: w}
	t := &tracer{w: sealed, origin: v.Start, end: v.End, quoted: map[string][]byte{}}
	_, t.err = io.WriteString(sealed, `{"displayTimeUnit":"ns","traceEvents":[`)
	t.ranks(s)
	t.findings(v)
	if s.Program != nil {
		err = t.calls(s, r)
	} else {
		t.threadEvents(v.Pass.Events)
		t.messages(v)
	}
	if err != nil || t.err != nil {
		return cmp.Or(err, t.err)
	}
	return sealed.End(fmt.Sprintf("\n],\"otherData\":{\"source\":%s,\"unit\":%q,\"origin\":%d,\"seal\":\"", quote(v.Caption()), s.Unit, t.origin), "\"}}\n")
}

func (t *tracer) ranks(s *traffic.Step) {
	for rank := range s.Ranks {
		name := fmt.Sprintf("rank %d", rank)
		if s.Hosts != nil {
			name += " on " + s.Hosts[rank]
		}
		if s.Unit == traffic.Ticks {
			name += " (1 ns = 1 tick)"
		}
		// Perfetto puts the process's number after its name.
		t.emit('M', rank, t.origin, "process_name", `"args":{"name":%s}`, quote(name+", pid"))
		t.emit('M', rank, t.origin, "process_sort_index", `"args":{"sort_index":%d}`, rank)
		t.emit('M', rank, t.origin, "thread_name", `"args":{"name":"departures and arrivals"}`)
	}
}

func (t *tracer) findings(v *view.View) {
	found, all := v.Findings(), map[track][]stretch{}
	for i, f := range found {
		on := track{max(0, f.Rank), "finding: " + string(f.Cause)}
		if f.When == nil && f.Worst.Length() > 0 {
			all[on] = append(all[on], stretch{f.Worst.Start, f.Worst.End, i})
		}
		for _, span := range f.When {
			all[on] = append(all[on], stretch{span.Start, span.End, i})
		}
	}
	t.tracks("finding", all, func(i int) string { return `"evidence":` + string(quote(found[i].Evidence)) })
}

func (t *tracer) threadEvents(events []traffic.Event) {
	all := map[track][]stretch{}
	for i, e := range events {
		switch e.Kind {
		case traffic.MoveToSend, traffic.MoveToRecv, traffic.Resize:
			t.emit('i', int(e.Rank), e.Start, string(e.Kind), `"cat":"pool","s":"p","args":{"pollers":%d}`, e.Value)
		default:
			// Tracks sort by name, and this one comes above the deep stacks of requests.
			on := track{int(e.Rank), fmt.Sprintf("event: %s, thread %d", e.Kind, e.Thread)}
			all[on] = append(all[on], stretch{e.Start, e.End, i})
		}
	}
	t.tracks("thread", all, func(i int) string {
		return fmt.Sprintf(`"queued":%d,"blocked":%d,"message":%d`, events[i].Queued, events[i].Blocked, events[i].Message)
	})
}

func (t *tracer) messages(v *view.View) {
	for _, side := range []view.Side{view.Send, view.Recv} {
		var names []string
		for _, subtype := range v.Step.Subtypes {
			names = append(names, side.String()+" "+subtype)
		}
		all := map[track][]stretch{}
		for i, m := range v.Pass.All() {
			end, rank := side.Of(m)
			on := track{rank, names[m.Subtype]}
			if end.Posted != traffic.Never {
				all[on] = append(all[on], stretch{end.Posted, end.Done, i})
			}
			if m.Delivered() {
				t.flow(side, on, m, i)
			}
		}
		t.tracks("request", all, func(i int) string { return requestArgs(v, side, i) })
	}
}

// flow writes one end of a message's arrow. A flow binds only to the slices of a
// thread, so each end gets one of no length.
func (t *tracer) flow(side view.Side, on track, m *traffic.Message, i int) {
	at, direction := m.Send.Posted, "out"
	if side == view.Recv {
		at, direction = max(m.Recv.Done, at), "in"
	}
	t.emit('X', on.rank, at, on.name, `"cat":"message","dur":0,"bind_id":"0x%x","flow_%s":true,"args":{"message":%d}`, i+1, direction, i)
}

func requestArgs(v *view.View, side view.Side, i int) string {
	m := v.Pass.At(i)
	args := fmt.Sprintf(`"message":%d,"src":%d,"dst":%d,"tag":%d,"bytes":%d,"status":"%s"`,
		i, m.Src, m.Dst, m.Tag, m.Size, status(m, i >= len(v.Pass.Messages)))
	if stall := side.Stall(v.Step, m); stall != traffic.Never {
		args += fmt.Sprintf(`,"stall":%d`, stall)
	}
	return args
}
