// Package swiftout writes steps and replays in the formats of SWIFT's own tools.
package swiftout

import (
	"cmp"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// minHold is the shortest event that becomes a hold.
const minHold = traffic.Time(200 * time.Microsecond)

// FromPass returns a pass as SWIFT would have logged it, with one tick for each
// s.Unit, which in a replay is a nanosecond. No time is negative. Long calls and
// gaps become holds, so that a causal replay can leave them out.
func FromPass(s *traffic.Step, p *traffic.Pass) *mpiuse.Step {
	out := &mpiuse.Step{Number: s.Number, Requests: make([][]mpiuse.Request, s.Ranks)}
	for i, name := range s.Subtypes {
		out.Subtypes = append(out.Subtypes, mpiuse.Subtype{Name: name, Number: i})
	}
	for _, messages := range [][]traffic.Message{p.Messages, p.Lone} {
		for i := range messages {
			m := &messages[i]
			add(out, m, m.Send, m.Src, m.Dst, true)
			add(out, m, m.Recv, m.Dst, m.Src, false)
		}
	}
	for _, e := range p.Events {
		holds := e.Kind == traffic.PostCall || e.Kind == traffic.TestCall || e.Kind == traffic.Gap
		if holds && e.End != traffic.Never && e.End-e.Start >= minHold {
			out.Holds = append(out.Holds, mpiuse.Hold{Rank: e.Rank, From: mpiuse.Ticks(e.Start), To: mpiuse.Ticks(e.End)})
		}
	}
	for _, requests := range out.Requests {
		slices.SortStableFunc(requests, func(a, b mpiuse.Request) int { return cmp.Compare(a.Posted, b.Posted) })
	}
	startAtZero(out)
	return out
}

func add(s *mpiuse.Step, m *traffic.Message, e traffic.End, rank, peer int32, send bool) {
	if e.Posted == traffic.Never {
		return
	}
	// Both packages write "never" as the largest int64.
	s.Requests[rank] = append(s.Requests[rank], mpiuse.Request{
		Posted: mpiuse.Ticks(e.Posted), Done: mpiuse.Ticks(max(e.Posted, e.Done)),
		Size: m.Size, Peer: peer, Tag: m.Tag, Subtype: m.Subtype, Send: send,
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
