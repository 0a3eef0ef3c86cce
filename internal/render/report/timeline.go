package report

import (
	"encoding/binary"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// timeline is what page/lanes.js unpacks. Its long lists are signed varints,
// which JSON carries in base64.
type timeline struct {
	Start   traffic.Time      `json:"start"`
	End     traffic.Time      `json:"end"`
	Columns int               `json:"columns"`
	Windows [][2]traffic.Time `json:"windows"`
	Lanes   []lane            `json:"lanes"`
	// Calls holds each function and site that a state refers to. It is nil without a recording.
	Calls [][2]string `json:"calls"`
	Comms []string    `json:"comms"`
	// Messages has for each: the time since the last arrival, its flight, its ranks, communicator, tag and size.
	Messages []byte `json:"messages"`
}

type lane struct {
	Name string       `json:"name"`
	Rank int          `json:"rank"`
	Last int          `json:"last"`
	From traffic.Time `json:"from"`
	To   traffic.Time `json:"to"`
	// Shares has a byte for each column, of each view.Channel in turn.
	Shares []byte `json:"shares"`
	// States has for each: the time since the last, its waiting, the rest of it, its call, the peer and the cause.
	States []byte `json:"states"`
	// Path has for each leg: the time since the last, and its length.
	Path []byte `json:"path"`
}

func varints(b []byte, values ...traffic.Time) []byte {
	for _, v := range values {
		b = binary.AppendVarint(b, int64(v))
	}
	return b
}

func encodeTimeline(t *view.Timeline, s *traffic.Step) *timeline {
	out := &timeline{Start: t.Start, End: t.End, Columns: t.Columns, Windows: [][2]traffic.Time{}}
	for _, w := range t.Windows {
		out.Windows = append(out.Windows, [2]traffic.Time{w.Start, w.End})
	}
	calls := map[[2]int32]int{}
	call := func(f traffic.Function, site int32) traffic.Time {
		i, known := calls[[2]int32{int32(f), site}]
		if !known && s.Program != nil {
			i, calls[[2]int32{int32(f), site}] = len(out.Calls), len(out.Calls)
			if out.Calls = append(out.Calls, [2]string{f.String()}); site != traffic.None {
				out.Calls[i][1] = s.Program.Sites[site].String()
			}
		}
		return traffic.Time(i)
	}
	for i, l := range t.Lanes {
		packed := lane{Name: l.Name(), Rank: l.Rank, Last: l.Last, From: l.From, To: l.To}
		for c := range view.Channels {
			for column := range t.Columns {
				packed.Shares = append(packed.Shares, byte(255*t.Share(i, c, column)+0.5))
			}
		}
		last := t.Start
		for _, state := range l.States {
			packed.States = varints(packed.States, state.From-last, state.Ready-state.From, state.To-state.Ready,
				call(state.Function, state.Site), traffic.Time(state.Peer), traffic.Time(slices.Index(finding.Causes, state.Cause)))
			last = state.To
		}
		last = t.Start
		for _, leg := range l.Path {
			packed.Path, last = varints(packed.Path, leg.Start-last, leg.Length()), leg.End
		}
		out.Lanes = append(out.Lanes, packed)
	}
	last := t.Start
	for _, m := range t.Messages {
		out.Messages = varints(out.Messages, m.Recv.Done-last, m.Recv.Done-m.Send.Posted, traffic.Time(m.Src), traffic.Time(m.Dst),
			traffic.Time(m.Subtype), traffic.Time(m.Tag), traffic.Time(m.Size))
		last, out.Comms = m.Recv.Done, s.Subtypes
	}
	return out
}
