package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/traffic"
)

// markedFindings get a window of their own, at each end of their longest stretch.
const markedFindings = 8

// Longest returns the longest stretch that a finding cost. It is empty if none is known.
func Longest(f *finding.Finding) interval.Span {
	if f.Worst.Length() > 0 || len(f.When) == 0 {
		return f.Worst
	}
	return slices.MaxFunc(f.When, func(a, b interval.Span) int { return cmp.Compare(a.Length(), b.Length()) })
}

func marksOf(found []finding.Finding) (marks []traffic.Time) {
	for i := range found[:min(len(found), markedFindings)] {
		if worst := Longest(&found[i]); worst.Length() > 0 {
			marks = append(marks, worst.Start, worst.End)
		}
	}
	return marks
}

// CallTimeline reads a recording again, for the stretch that r covers: all of it, or one step.
func CallTimeline(s *traffic.Step, r *analysis.Report, room int) (*Timeline, error) {
	var calls int64
	var threads []int
	var end traffic.Time
	for _, rank := range s.Program.Ranks {
		calls, threads, end = calls+rank.Calls, append(threads, rank.Threads), max(end, rank.End)
	}
	marks := marksOf(r.Findings)
	if r.Recording != nil {
		for _, step := range r.Recording.Standouts {
			marks = append(marks, r.Steps[step].From)
		}
	}
	whole := interval.Span{Start: r.From, End: r.From + r.Span}
	marks = slices.DeleteFunc(marks, func(t traffic.Time) bool { return t < whole.Start || t > whole.End })
	t := newTimeline(whole, threads, int64(float64(calls)*float64(r.Span)/float64(max(1, end)))+r.Messages, room, marks)
	for i := range t.Lanes {
		if l, rank := &t.Lanes[i], &s.Program.Ranks[t.Lanes[i].Rank]; !t.shared {
			if l.From = rank.Start; rank.Dropped != nil {
				l.From = rank.Dropped.Until
			}
			if rank.Ending.State != traffic.Finished {
				l.To = max(l.From, rank.End)
			}
		}
	}
	_, err := analysis.Analyze(s, analysis.Options{Threshold: time.Duration(r.Threshold), States: t.addState, Legs: t.addLeg,
		Messages: func(send, receive *traffic.Op) {
			if send != nil && t.window(receive.Done, receive.Done) != nil {
				t.addMessage(new(traffic.MessageOf(send, receive)))
			}
		}})
	return t.finish(), err
}

// RequestTimeline is for an input without calls. A rank is InMPI while an open
// request has both ends posted, and else Waiting while any is open.
func (v *View) RequestTimeline(room int) *Timeline {
	ready, open := make([]interval.Builder, v.Step.Ranks), make([]interval.Builder, v.Step.Ranks)
	for _, m := range v.Pass.All() {
		for _, side := range Sides {
			if end, rank := side.Of(m); end.Posted != traffic.Never {
				open[rank].Add(end.Posted, min(end.Done, v.End))
				ready[rank].Add(min(m.Ready(), v.End), min(end.Done, v.End))
			}
		}
	}
	var states []waits.State
	for rank := range open {
		rest, waiting := open[rank].Set().Split(ready[rank].Set())
		for _, s := range waiting {
			states = append(states, waits.State{Rank: int32(rank), From: s.Start, Ready: s.End, To: s.End, Peer: traffic.None})
		}
		for _, s := range rest {
			states = append(states, waits.State{Rank: int32(rank), From: s.Start, Ready: s.Start, To: s.End, Peer: traffic.None})
		}
	}
	slices.SortFunc(states, func(a, b waits.State) int { return cmp.Compare(a.To, b.To) })
	t := newTimeline(interval.Span{Start: v.Start, End: v.End}, make([]int, v.Step.Ranks), int64(len(states)), room, marksOf(v.Findings()))
	for _, s := range states {
		t.addState(s)
	}
	for _, rank := range v.Step.Silent {
		if !t.shared {
			t.Lanes[rank].To = t.Start
		}
	}
	if chain := v.Report.Chain; chain != nil {
		for _, hop := range chain.Hops {
			t.addLeg(int32(hop.Rank), hop.End-hop.Added, hop.End)
		}
	}
	return t.finish()
}
