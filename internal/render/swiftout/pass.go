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
	for _, m := range p.All() {
		add(out, m, m.Send, m.Src, m.Dst, m.SendOrder, true)
		add(out, m, m.Recv, m.Dst, m.Src, m.RecvOrder, false)
	}
	for _, e := range p.Events {
		holds := e.Kind == traffic.PostCall || e.Kind == traffic.TestCall || e.Kind == traffic.Gap
		if holds && e.End != traffic.Never && e.End-e.Start >= minHold {
			out.Holds = append(out.Holds, mpiuse.Hold{Rank: e.Rank, From: mpiuse.Ticks(e.Start), To: mpiuse.Ticks(e.End)})
		}
	}
	for _, requests := range out.Requests {
		slices.SortStableFunc(requests, func(a, b mpiuse.Request) int {
			return cmp.Or(cmp.Compare(a.Posted, b.Posted), cmp.Compare(a.Line, b.Line))
		})
	}
	startAtZero(out)
	return out
}

func add(s *mpiuse.Step, m *traffic.Message, e traffic.End, rank, peer, order int32, send bool) {
	if e.Posted == traffic.Never {
		return
	}
	// Both packages write "never" as the largest int64.
	s.Requests[rank] = append(s.Requests[rank], mpiuse.Request{
		Posted: mpiuse.Ticks(e.Posted), Done: mpiuse.Ticks(max(e.Posted, e.Done)),
		Size: m.Size, Peer: peer, Tag: m.Tag, Subtype: m.Subtype, Send: send, Line: order,
	})
}

// startAtZero moves all times later, if any is negative.
func startAtZero(s *mpiuse.Step) {
	var least mpiuse.Ticks
	for _, requests := range s.Requests {
		if len(requests) > 0 {
			least = min(least, requests[0].Posted)
		}
	}
	for _, h := range s.Holds {
		least = min(least, h.From)
	}
	for _, requests := range s.Requests {
		for i := range requests {
			q := &requests[i]
			if q.Posted -= least; q.Done != mpiuse.Never {
				q.Done -= least
			}
		}
	}
	for i := range s.Holds {
		s.Holds[i].From -= least
		s.Holds[i].To -= least
	}
}
