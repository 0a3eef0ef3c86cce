// Package view holds what the plots, the page and the exports all derive from one
// pass of a step, so that they agree.
package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A View is one pass of an analysed step. Nothing changes it once it is loaded.
type View struct {
	Step   *traffic.Step
	Report *analysis.Report
	Pass   *traffic.Pass
	// Start is the first post. End is the last thing recorded, and lies after Start.
	Start, End traffic.Time
}

var errSchedule = errors.New("this log holds posts only, so it has no times to show; replay it first with 'mpistalls replay'")

// Load reads the pass that r.Shown names.
func Load(s *traffic.Step, r *analysis.Report) (*View, error) {
	if r.Schedule {
		return nil, errSchedule
	}
	if err := Fits(s, r.Span); err != nil {
		return nil, err
	}
	load := s.Pass
	if s.Program != nil {
		load = func(int) (*traffic.Pass, error) { return s.Program.Pass(Range(r)) }
	}
	pass, err := load(r.Shown)
	if err != nil {
		return nil, err
	}
	v := &View{Step: s, Report: r, Pass: pass}
	v.Start, v.End = pass.Extent()
	if pass.Stop != traffic.Never {
		v.End = max(v.End, pass.Stop)
	}
	v.End = max(v.End, v.Start+1)
	return v, nil
}

// Findings returns all those of this pass, in the report's order. The report's
// own list holds only each finding's worst pass.
func (v *View) Findings() (own []finding.Finding) {
	for _, onRank := range v.Report.Causes {
		for _, f := range onRank {
			own = append(own, *f)
		}
	}
	slices.SortFunc(own, func(a, b finding.Finding) int { return cmp.Or(a.Rank-b.Rank, cmp.Compare(a.Cause, b.Cause)) })
	finding.Sort(own)
	return own
}

// Stall is analysis.Stall, or Never if the message has none.
func (v *View) Stall(m *traffic.Message) traffic.Time {
	if stall, end := analysis.Stall(v.Step, v.Pass, m); end != traffic.Never {
		return stall
	}
	return traffic.Never
}

// Cause returns the finding that explains a stalled or unfinished message, or nil.
func (v *View) Cause(m *traffic.Message) *finding.Finding {
	switch {
	case Open(m) && v.Report.Failed() && v.Report.Findings[0].Cause != finding.Corrupt:
		return &v.Report.Findings[0]
	case Recv.Stall(v.Step, m) <= v.Report.Threshold:
		return nil
	}
	return v.Report.Causes.OfStall(m)
}

// Caption says in one line what is being shown.
func (v *View) Caption() string {
	s := v.Step
	if s.Program != nil {
		return RunOf(s, v.Report).Caption()
	}
	origin := "SWIFT log"
	switch {
	case s.Dump:
		origin = "SWIFT hang dumps"
	case v.Report.Evidence.Scheduled:
		origin = strings.TrimSuffix("replay on "+s.Setup().MPI.Version, " on ")
	}
	parts := []string{fmt.Sprintf("Step %d", s.Number), origin, words.Count(s.Ranks, "rank"), words.Count(len(v.Pass.Messages), "message")}
	if n := len(v.Pass.Lone); n > 0 {
		parts = append(parts, words.Count(n, "request")+" with no partner")
	}
	if v.Report.Shown >= s.Passes {
		parts = append(parts, v.PassName())
	} else if s.Passes > 1 {
		parts = append(parts, fmt.Sprintf("pass %d of %d", v.Report.Shown+1, s.Passes))
	}
	return strings.Join(parts, " · ")
}

// PassName names the pass that is shown.
func (v *View) PassName() string { return prose.PassName(v.Report, v.Report.Shown) }
