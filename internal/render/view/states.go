package view

import (
	"cmp"
	"iter"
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
	var threads []int
	for _, rank := range s.Program.Ranks {
		threads = append(threads, rank.Threads)
	}
	marks := marksOf(r.Findings)
	if r.Recording != nil {
		for _, step := range r.Recording.Standouts {
			marks = append(marks, r.Steps[step].From)
		}
	}
	whole := interval.Span{Start: r.From, End: r.From + r.Span}
	marks = slices.DeleteFunc(marks, func(t traffic.Time) bool { return t < whole.Start || t > whole.End })
	t := newTimeline(whole, threads, callsIn(s.Program, r.Span)+r.Messages, room, marks)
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
	builders := make([]interval.Builder, v.Step.Ranks)
	requests := make([]int, v.Step.Ranks)
	for _, m := range v.Pass.All() {
		requests[m.Src]++
		requests[m.Dst]++
	}
	// since covers, on each rank, its requests from some time until they completed.
	since := func(from func(*traffic.Message, traffic.End) traffic.Time) (sets []interval.Set) {
		for rank, n := range requests {
			builders[rank].Grow(n)
		}
		for _, m := range v.Pass.All() {
			builders[m.Src].Add(from(m, m.Send), min(m.Send.Done, v.End))
			builders[m.Dst].Add(from(m, m.Recv), min(m.Recv.Done, v.End))
		}
		for rank := range builders {
			sets = append(sets, builders[rank].Set())
		}
		return sets
	}
	open := since(func(_ *traffic.Message, e traffic.End) traffic.Time { return e.Posted })
	ready := since(func(m *traffic.Message, _ traffic.End) traffic.Time { return m.Ready() })
	states, items := requestStates(open, ready), int64(0)
	for range states {
		items++
	}
	t := newTimeline(interval.Span{Start: v.Start, End: v.End}, make([]int, v.Step.Ranks), items, room, marksOf(v.Findings()))
	var single []waits.State // Only those that may be kept need to come in order.
	for s := range states {
		if t.window(s.From, s.To) != nil || s.To-s.From >= t.long {
			single = append(single, s)
		} else {
			t.addState(s)
		}
	}
	slices.SortStableFunc(single, func(a, b waits.State) int { return cmp.Compare(a.To, b.To) })
	for _, s := range single {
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

// requestStates cuts each rank's open stretches at the ready ones, which lie inside them.
func requestStates(open, ready []interval.Set) iter.Seq[waits.State] {
	return func(yield func(waits.State) bool) {
		for rank, inside := range ready {
			state := func(from, ready, to traffic.Time) bool {
				return from == to || yield(waits.State{Rank: int32(rank), From: from, Ready: ready, To: to, Peer: traffic.None})
			}
			for _, s := range open[rank] {
				for ; len(inside) > 0 && inside[0].Start < s.End; s.Start, inside = inside[0].End, inside[1:] {
					if r := inside[0]; !state(s.Start, r.Start, r.Start) || !state(r.Start, r.Start, r.End) {
						return
					}
				}
				if !state(s.Start, s.End, s.End) {
					return
				}
			}
		}
	}
}
