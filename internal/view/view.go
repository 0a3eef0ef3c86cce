// Package view holds what the plots, the page and the exports all derive from one
// pass of a step, so that they agree.
package view

import (
	"fmt"
	"iter"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mpistalls/mpistalls/internal/finding"
	"github.com/mpistalls/mpistalls/internal/stall"
	"github.com/mpistalls/mpistalls/internal/trace"
)

// A View is one pass of an analysed step. Nothing changes it once it is loaded.
type View struct {
	Step   *trace.Step
	Report *stall.Report
	Pass   *trace.Pass
	// Start is the first post. End is the last thing recorded, and lies after Start.
	Start, End trace.Time
}

// Load reads the pass that r.Shown names.
func Load(s *trace.Step, r *stall.Report) (*View, error) {
	pass, err := s.Pass(r.Shown)
	if err != nil {
		return nil, err
	}
	v := &View{Step: s, Report: r, Pass: pass}
	v.Start, v.End = Extent(pass)
	if s.Replay != nil && pass.Stop != trace.Never {
		v.End = max(v.End, pass.Stop)
	}
	v.End = max(v.End, v.Start+1)
	return v, nil
}

// Extent returns the first and last times of a pass's requests, or zeros if it has none.
func Extent(p *trace.Pass) (first, last trace.Time) {
	first, last = trace.Never, -trace.Never
	for _, m := range All(p) {
		for _, t := range [...]trace.Time{m.Send.Posted, m.Send.Done, m.Recv.Posted, m.Recv.Done} {
			if t != trace.Never {
				first, last = min(first, t), max(last, t)
			}
		}
	}
	if first == trace.Never {
		return 0, 0
	}
	return first, last
}

// All yields a pass's messages and then its lone requests, numbered in that order.
func All(p *trace.Pass) iter.Seq2[int, *trace.Message] {
	return func(yield func(int, *trace.Message) bool) {
		for i := range len(p.Messages) + len(p.Lone) {
			if !yield(i, At(p, i)) {
				return
			}
		}
	}
}

// At returns what All numbers i.
func At(p *trace.Pass, i int) *trace.Message {
	if i < len(p.Messages) {
		return &p.Messages[i]
	}
	return &p.Lone[i-len(p.Messages)]
}

// Findings returns those whose figures come from this pass.
func (v *View) Findings() (own []finding.Finding) {
	for _, f := range v.Report.Findings {
		if f.Pass == v.Report.Shown {
			own = append(own, f)
		}
	}
	return own
}

// Caption says in one line what is being shown.
func (v *View) Caption() string {
	s := v.Step
	origin := "SWIFT log"
	switch {
	case s.Dump:
		origin = "SWIFT hang dumps"
	case s.Replay != nil && s.Replay.Setup.MPI.Version != "":
		origin = "replay on " + s.Replay.Setup.MPI.Version
	case s.Replay != nil:
		origin = "replay"
	}
	parts := []string{fmt.Sprintf("Step %d", s.Number), origin, Count(s.Ranks, "rank"), Count(len(v.Pass.Messages), "message")}
	if n := len(v.Pass.Lone); n > 0 {
		parts = append(parts, Count(n, "request")+" with no partner")
	}
	if s.Passes > 1 {
		parts = append(parts, fmt.Sprintf("pass %d of %d", v.Report.Shown+1, s.Passes))
	}
	return strings.Join(parts, " · ")
}

// Count writes a number with its noun, such as "4,818 messages".
func Count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
