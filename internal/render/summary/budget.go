package summary

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// The rows of each table of a recording. --json has them all.
const (
	ranksShown, functionsShown, sitesShown = 4, 4, 4
	causesShown, findingsOfACause          = 4, 2
	// A row is left out if it took less than a part in this many of the span.
	leastRow = 1000
)

// writeBudget gives the verdict on a recording or one of its steps, then where the time went and why.
func writeBudget(w io.Writer, r *analysis.Report) error {
	doubts := notes(r.Notes, 4)
	if len(r.Trust) > 0 {
		doubts = append(wrap(label("Trust"), strings.Join(r.Trust, " "), 4), doubts...)
	}
	if r.Recording == nil {
		return write(w, wrap("", r.Verdict, height), budgetTable(r), sitedFindings(r), doubts)
	}
	return write(w, wrap("", r.Verdict, height), positions(r), budgetTable(r),
		rowTable(r, "Calls", r.Recording.Functions, functionsShown), rowTable(r, "Sites", r.Recording.Sites, sitesShown),
		sitedFindings(r), slices.Concat(criticalPath(r), programSteps(r), doubts))
}

func budgetTable(r *analysis.Report) lines {
	name, span := "Run", "span "+r.Unit.Format(r.Span)
	if r.Recording == nil {
		name, span = fmt.Sprintf("Step %d ", r.Step), span+" from "+r.Unit.Format(r.From)
	}
	out := wrap(label(name), fmt.Sprintf("%s, %s, %s, %s, %s", words.Count(r.Ranks, "rank"), words.Count(r.Messages, "message"),
		humanize.Bytes(uint64(r.Bytes)), words.Count(r.Collectives, "collective"), span), 2)
	const layout = "%s%-12s%18s%18s%18s"
	out = append(out, fmt.Sprintf(layout, label("Budget"), "", "computing", "waiting", "MPI's own"))
	add := func(name string, b waits.Budget) {
		cell := func(t traffic.Time) string { return fmt.Sprintf("%s %5s", r.Unit.Format(t), prose.Percent(t, r.Span)) }
		out = append(out, fmt.Sprintf(layout, label(""), name, cell(b.Compute), cell(b.Waiting), cell(b.MPI)))
	}
	add("mean", r.Budget)
	if r.Recording == nil || len(r.Recording.Ranks) < 2 {
		return out
	}
	ranks := slices.Clone(r.Recording.Ranks)
	if len(ranks) > ranksShown { // those that compute most and least
		slices.SortStableFunc(ranks, func(a, b waits.RankBudget) int { return cmp.Compare(b.Compute, a.Compute) })
		ranks = slices.Delete(ranks, ranksShown/2, len(ranks)-ranksShown/2)
	}
	for i, rank := range ranks {
		if hidden := len(r.Recording.Ranks) - len(ranks); hidden > 0 && i == ranksShown/2 {
			out = append(out, label("")+"("+words.Count(hidden, "rank")+" between these)")
		}
		add(fmt.Sprintf("rank %d", rank.Rank), rank.Budget)
	}
	return out
}

func rowTable(r *analysis.Report, title string, rows []waits.Row, most int) (out lines) {
	const layout, nameWidth = "%s%-58s%12s%10s%10s", 57
	for _, row := range rows[:min(len(rows), most)] {
		if row.Waiting+row.MPI < r.Span/leastRow {
			break
		}
		if row.Function == "MPI_Init" { // it holds only how unevenly the ranks started
			continue
		}
		name := row.Function
		if row.Site != "" {
			name += "  " + words.Elide(row.Site, max(nameWidth/2, nameWidth-2-len(name)))
		}
		out = append(out, clip(fmt.Sprintf(layout, label(""), name, humanize.Comma(row.Calls), r.Unit.Format(row.Waiting), r.Unit.Format(row.MPI))))
	}
	if out == nil {
		return nil
	}
	return append(lines{fmt.Sprintf(layout, label(title), "times are means over ranks", "calls", "waiting", "MPI's own")}, out...)
}

// sitedFindings gives each cause its worst ranks with their sites, and what the verdict has not said of the first.
func sitedFindings(r *analysis.Report) (out lines) {
	name, groups := "Findings", byCause(r)
	for _, group := range groups[:min(len(groups), causesShown)] {
		for i, f := range group[:min(len(group), findingsOfACause)] {
			text := sitedHeadline(r, f)
			if more := len(group) - findingsOfACause; more > 0 && i == findingsOfACause-1 {
				text += fmt.Sprintf("; and %d more", more)
			}
			if out, name = append(out, wrap(label(name), text, 2)...), ""; i == 0 {
				fresh := slices.DeleteFunc([]string{f.Evidence, f.Advice}, func(s string) bool { return said(r, s) })
				out = append(out, detail(strings.Join(fresh, " "))...)
			}
		}
	}
	if more := len(groups) - causesShown; more > 0 {
		out = append(out, label("")+"--json has "+words.Count(more, "more cause")+".")
	}
	return out
}

func sitedHeadline(r *analysis.Report, f finding.Finding) string {
	text := fmt.Sprintf("%s: rank %d", f.Cause, f.Rank)
	if f.Time > 0 {
		text += ", " + r.Unit.Format(f.Time)
	}
	if f.Site != "" {
		text += ", at " + f.Site
	}
	return text
}

func criticalPath(r *analysis.Report) lines {
	p := r.Recording.Path
	if p.Waits == 0 || len(r.Findings) == 0 || r.Failed() {
		return nil
	}
	text := fmt.Sprintf("The critical path starts on rank %d and has %s. Rank %d has %s of it.",
		p.Start, words.Count(p.Waits, "wait"), p.Ranks[0].Rank, prose.Percent(p.Ranks[0].Time, r.Span))
	if leg := p.Legs[0]; leg.Site != "" {
		text += fmt.Sprintf(" Its largest part, %s, is on rank %d, leading up to %s.", r.Unit.Format(leg.Time), leg.Rank, leg.Site)
	}
	return wrap(label("Path"), text, 3)
}

func programSteps(r *analysis.Report) lines {
	m := r.Recording.Marker
	if m == nil || r.Failed() {
		return nil
	}
	text := fmt.Sprintf("%s, cut at %s (%s)", words.Count(len(r.Steps), "step"), m.Function, m.Site)
	if m.Rounds > 1 {
		text += fmt.Sprintf(" every %s", words.Count(m.Rounds, "round"))
	}
	standouts := r.Recording.Standouts
	if len(standouts) == 0 {
		return wrap(label("Steps"), text+". None stands out.", 2)
	}
	out := wrap(label("Steps"), text+". These lost most; --step shows one.", 2)
	for _, number := range standouts[:min(len(standouts), examples)] {
		s := r.Steps[number]
		text := fmt.Sprintf("step %d lost %s of %s", number, r.Unit.Format(s.Lost), r.Unit.Format(s.Span))
		if len(s.Findings) > 0 {
			text += fmt.Sprintf(", most to %s on rank %d", s.Findings[0].Cause, s.Findings[0].Rank)
		}
		out = append(out, wrap(label(""), text, 1)...)
	}
	return out
}
