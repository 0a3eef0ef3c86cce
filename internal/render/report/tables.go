package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// A table lists at most maxListed rows. It shows the first few until asked for more.
const maxListed, firstFindings, firstRows = 200, 5, 8

// An overview is the words and tables of the whole page, or of one step in it.
type overview struct {
	Step     int
	Verdict  string
	Budget   []share
	Findings []findingRow
	Hidden   int // findings past maxListed
	Waiting  []waitingRow
	Sample   string
	Trust    []string
}

type share struct {
	view.Share
	Text, Percent string
	Width         float64 // in percent
}

type findingRow struct {
	finding.Finding
	Lost, Seen string
	Width      int // of the longest finding's time, in percent
	Folded     bool
	InStep     string // the step where it cost most, if it sums several
}

type waitingRow struct {
	analysis.Waiting
	For    string
	Folded bool
}

func newOverview(r *analysis.Report) overview {
	o := overview{Step: r.Step, Verdict: r.Verdict, Budget: shares(r, r.Span+r.Outside), Findings: findingRows(r), Hidden: max(0, len(r.Findings)-maxListed)}
	waiting := slices.SortedStableFunc(slices.Values(r.Waiting), func(a, b analysis.Waiting) int {
		return cmp.Compare(b.Sends+b.Receives, a.Sends+a.Receives)
	})
	for i, w := range waiting[:min(len(waiting), maxListed)] {
		o.Waiting = append(o.Waiting, waitingRow{w, r.Unit.Format(w.Longest), i >= firstRows})
	}
	return o
}

func shares(r *analysis.Report, whole traffic.Time) (all []share) {
	for _, s := range view.Budget(r) {
		if s.Time > 0 || r.Evidence.Program {
			all = append(all, share{s, r.Unit.Format(s.Time), prose.Percent(s.Time, whole), 100 * float64(s.Time) / float64(max(1, whole))})
		}
	}
	return all
}

func findingRows(r *analysis.Report) (rows []findingRow) {
	found, longest := r.Findings[:min(maxListed, len(r.Findings))], traffic.Time(1)
	for _, f := range found {
		longest = max(longest, f.Time)
	}
	advised := map[string]bool{}
	for i, f := range found {
		row := findingRow{Finding: f, Lost: r.Unit.Format(f.Time), Width: int(100 * float64(f.Time) / float64(longest)), Folded: i >= firstFindings}
		if len(r.Passes) > 1 || f.Warmup {
			row.Seen = "worst in " + prose.PassName(r, f.Pass)
		}
		if summed, ok := f.Facts.(*finding.Summed); ok {
			row.InStep = fmt.Sprint(summed.Step)
		}
		if advised[f.Advice] {
			row.Advice = ""
		}
		advised[f.Advice] = true
		rows = append(rows, row)
	}
	return rows
}

type stepRow struct {
	*analysis.Report
	LostText, SpanText, Count string
	Opens, Folded             bool
}

// stepRows lists the worst steps. A recording's open on the timeline, and a log's if the page holds them.
func stepRows(run *view.Run, parts []overview) (rows []stepRow) {
	for i, r := range run.Steps[:min(len(run.Steps), maxParts)] {
		rows = append(rows, stepRow{r, r.Unit.Format(r.Lost), r.Unit.Format(r.Span), humanize.Comma(r.Messages),
			run.HasCalls() || slices.ContainsFunc(parts, func(o overview) bool { return o.Step == r.Step }), i >= firstFindings})
	}
	return rows
}

type siteRow struct {
	Function, Site, Calls, Bytes, Waiting, MPI, Percent string
	Folded                                              bool
}

func siteRows(r *analysis.Report) (rows []siteRow) {
	if r.Recording == nil {
		return nil
	}
	for i, s := range r.Recording.Sites[:min(len(r.Recording.Sites), maxListed)] {
		rows = append(rows, siteRow{s.Function, s.Site, humanize.Comma(s.Calls), humanize.Bytes(uint64(s.Bytes)),
			r.Unit.Format(s.Waiting), r.Unit.Format(s.MPI), prose.Percent(s.Waiting+s.MPI, r.Span), i >= firstRows})
	}
	return rows
}

type rankRow struct {
	Rank   int
	Budget []share
	Folded bool
}

func rankRows(r *analysis.Report) (rows []rankRow) {
	for i, rank := range view.Extremes(r, maxListed) {
		rows = append(rows, rankRow{rank.Rank, shares(&analysis.Report{Unit: r.Unit, Evidence: r.Evidence, Budget: rank.Budget}, r.Span), i >= firstRows})
	}
	return rows
}
