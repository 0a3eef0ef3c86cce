package export

import (
	"cmp"
	"fmt"
	"io"
	"strconv"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// Perfetto writes the pass that r.Shown names as a trace that Perfetto opens.
// A tick is shown as a nanosecond.
func Perfetto(w io.Writer, s *traffic.Step, r *analysis.Report) error {
	v, err := &view.View{Step: s, Report: r, Start: r.From, End: r.From + r.Span}, view.Fits(s, r.Span)
	if err != nil {
		return err
	}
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
	var evidence [][]byte
	for i, f := range found {
		evidence = append(evidence, quote(f.Evidence))
		on := track{max(0, f.Rank), "finding: " + string(f.Cause)}
		if f.When == nil && f.Worst.Length() > 0 {
			all[on] = append(all[on], stretch{f.Worst.Start, f.Worst.End, i})
		}
		for _, span := range f.When {
			all[on] = append(all[on], stretch{span.Start, span.End, i})
		}
	}
	t.tracks("finding", all, func(b []byte, i int) []byte { return append(append(b, `"evidence":`...), evidence[i]...) })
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
	t.tracks("thread", all, func(b []byte, i int) []byte {
		return number(number(number(b, `"queued":`, events[i].Queued), `,"blocked":`, events[i].Blocked), `,"message":`, events[i].Message)
	})
}

func (t *tracer) messages(v *view.View) {
	for _, side := range []view.Side{view.Send, view.Recv} {
		all := make(chan map[track][]stretch, 1)
		go func() { all <- requests(v, side) }()
		names := t.flowNames(side, v.Step)
		t.emitMany(len(v.Pass.Messages), func(b []byte, i int) []byte {
			if m := &v.Pass.Messages[i]; m.Delivered() {
				return t.flow(b, side, names[m.Subtype], m, i)
			}
			return b
		})
		t.tracks("request", <-all, func(b []byte, i int) []byte { return requestArgs(b, v, side, i) })
	}
}

func requests(v *view.View, side view.Side) map[track][]stretch {
	lists := map[uint64]*[]stretch{} // by rank and subtype, which is quicker than by name
	for i, m := range v.Pass.All() {
		if end, rank := side.Of(m); end.Posted != traffic.Never {
			key := uint64(rank)<<16 | uint64(m.Subtype)
			if lists[key] == nil {
				lists[key] = new([]stretch)
			}
			*lists[key] = append(*lists[key], stretch{end.Posted, end.Done, i})
		}
	}
	all := map[track][]stretch{}
	for key, list := range lists {
		all[track{int(key >> 16), side.String() + " " + v.Step.Subtypes[uint16(key)]}] = *list
	}
	return all
}

func (t *tracer) flowNames(side view.Side, s *traffic.Step) (names [][]byte) {
	for _, subtype := range s.Subtypes {
		names = append(names, t.name(side.String()+" "+subtype))
	}
	return names
}

// flow appends one end of a message's arrow. A flow binds only to the slices of a
// thread, so each end gets one of no length.
func (t *tracer) flow(b []byte, side view.Side, name []byte, m *traffic.Message, i int) []byte {
	at, rank, direction := m.Send.Posted, m.Src, `","flow_out":true,"args":{"message":`
	if side == view.Recv {
		at, rank, direction = max(m.Recv.Done, at), m.Dst, `","flow_in":true,"args":{"message":`
	}
	b = strconv.AppendInt(append(t.begin(b, 'X', int(rank), 0, at, name), `"cat":"message","dur":0,"bind_id":"0x`...), int64(i+1), 16)
	return append(number(b, direction, i), "}}"...)
}

func requestArgs(b []byte, v *view.View, side view.Side, i int) []byte {
	m := v.Pass.At(i)
	b = number(number(number(number(number(b, `"message":`, i), `,"src":`, m.Src), `,"dst":`, m.Dst), `,"tag":`, m.Tag), `,"bytes":`, m.Size)
	b = append(append(append(b, `,"status":"`...), status(m, i >= len(v.Pass.Messages))...), '"')
	if stall := side.Stall(v.Step, m); stall != traffic.Never {
		b = number(b, `,"stall":`, stall)
	}
	return b
}
