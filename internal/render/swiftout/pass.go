// Package swiftout writes steps and replays in the formats of SWIFT's own tools.
package swiftout

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// minHold is the shortest event that becomes a hold.
const minHold = traffic.Time(200 * time.Microsecond)

// Write writes a pass as a log, at one tick for each s.Unit.
func Write(w io.Writer, s *traffic.Step, p *traffic.Pass) error {
	rate := 0.0
	if s.Unit == traffic.Nanoseconds {
		rate = 1e9
	}
	return mpiuse.Write(w, FromPass(s, p), rate)
}

// Copy writes one step of some logs as a single one.
func Copy(w io.Writer, logs *mpiuse.Logs, number int) error {
	step, err := logs.Read(number)
	if err != nil {
		return err
	}
	isOpen := func(q mpiuse.Request) bool { return q.Done == mpiuse.Never }
	if slices.ContainsFunc(step.Footless, func(rank int) bool { return slices.ContainsFunc(step.Requests[rank], isOpen) }) {
		return fmt.Errorf("the files of step %d are cut short, and a copy with footers would look like a hang; copy them again", number)
	}
	// An idle rank writes no file.
	step.Requests = append(step.Requests, make([][]mpiuse.Request, max(0, logs.Run.Ranks-len(step.Requests)))...)
	return mpiuse.Write(w, step, logs.Run.TickRate)
}

// FromPass returns a pass as SWIFT would have logged it. No time is negative. Long
// calls and gaps become holds, so that a causal replay can leave them out.
func FromPass(s *traffic.Step, p *traffic.Pass) *mpiuse.Step {
	out := &mpiuse.Step{Number: s.Number, Requests: make([][]mpiuse.Request, s.Ranks)}
	for i, name := range s.Subtypes {
		out.Subtypes = append(out.Subtypes, mpiuse.Subtype{Name: name, Number: i})
	}
	var holds []traffic.Event
	var origin traffic.Time
	for _, e := range p.Events {
		held := e.Kind == traffic.PostCall || e.Kind == traffic.TestCall || e.Kind == traffic.Gap
		if held && e.End != traffic.Never && e.End-e.Start >= minHold {
			holds, origin = append(holds, e), min(origin, e.Start)
		}
	}
	for _, m := range p.All() {
		origin = min(origin, m.Send.Posted, m.Recv.Posted)
	}
	tick := func(t traffic.Time) mpiuse.Ticks {
		if t == traffic.Never {
			return mpiuse.Never
		}
		return mpiuse.Ticks(t - origin)
	}
	for _, e := range holds {
		out.Holds = append(out.Holds, mpiuse.Hold{Rank: e.Rank, From: tick(e.Start), To: tick(e.End)})
	}
	add := func(m *traffic.Message, e traffic.End, rank, peer, order int32, send bool) {
		if e.Posted != traffic.Never {
			out.Requests[rank] = append(out.Requests[rank], mpiuse.Request{Posted: tick(e.Posted), Done: tick(max(e.Posted, e.Done)),
				Size: m.Size, Peer: peer, Tag: m.Tag, Subtype: m.Subtype, Send: send, Line: order})
		}
	}
	for _, m := range p.All() {
		add(m, m.Send, m.Src, m.Dst, m.SendOrder, true)
		add(m, m.Recv, m.Dst, m.Src, m.RecvOrder, false)
	}
	for _, requests := range out.Requests {
		slices.SortStableFunc(requests, func(a, b mpiuse.Request) int {
			return cmp.Or(cmp.Compare(a.Posted, b.Posted), cmp.Compare(a.Line, b.Line))
		})
	}
	return out
}
