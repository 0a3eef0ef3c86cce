// Package summary writes an analysis as one screen of text.
package summary

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Write gives the verdict on one step, then its figures, findings and worst
// stalls, and how far to trust them.
func Write(w io.Writer, s *traffic.Step, r *analysis.Report) error {
	if r.Evidence.Program {
		return writeBudget(w, r)
	}
	verdict, figures := wrap("", r.Verdict, verdictLines), figures(s, r)
	doubts := notes(r.Notes, 3)
	if len(r.Trust) > 0 {
		doubts = append(wrap(label("Trust"), strings.Join(r.Trust, " "), 4), doubts...)
	}
	cases := worstStalls(r)
	if len(r.Waiting) > 0 {
		cases = waiting(r)
	}
	// The findings get the room that is left, and take some from the examples if they must.
	const leastForFindings = 6
	room := func() int { return height - size(verdict, figures, cases, doubts) - 1 }
	for len(cases) > 1 && room() < leastForFindings {
		cases = cases[:len(cases)-1]
	}
	return write(w, verdict, figures, findings(r, room()), cases, doubts)
}

func label(name string) string { return fmt.Sprintf("%-10s", name) }

func notes(all []string, most int) (out lines) {
	for i, note := range all {
		if len(out) >= most {
			return append(out, label("")+fmt.Sprintf("--json has %s.", words.Count(len(all)-i, "more note")))
		}
		out = append(out, wrap(label("Note"), note, most-len(out))...)
	}
	return out
}

func figures(s *traffic.Step, r *analysis.Report) lines {
	format := r.Unit.Format
	out := wrap(label(fmt.Sprintf("Step %d ", r.Step)), extent(s, r), 2)
	add := func(name, text string, args ...any) {
		out = append(out, wrap(label(name), fmt.Sprintf(text, args...), 2)...)
	}
	if r.Schedule || r.Messages == 0 {
		return out
	}
	add("Transit", "p50 %s, p90 %s, p99 %s, max %s, from both ends posted to received",
		format(r.Transit.P50), format(r.Transit.P90), format(r.Transit.P99), format(r.Transit.Max))
	add("Stalls", "%s", stalls(r))
	if w := r.Waits; !r.Evidence.CallTimes && w != (analysis.Waits{}) {
		add("Waiting", "%.0f%% for a late sender, %.0f%% for a late receiver, %.0f%% with both ends posted",
			100*w.LateSender, 100*w.LateReceiver, 100*w.BothPosted)
	}
	if !r.Evidence.CallTimes && r.Chain != nil && r.Chain.Length > 1 && !r.Failed() {
		add("Chain", "%s", chain(r))
	}
	if len(r.Outliers) > 0 {
		add("Outliers", "%s", outliers(r))
	}
	if r.Replay != nil && r.Replay.Original != nil && !r.Failed() {
		add("Original", "%s", original(r.Replay))
	}
	return out
}

func extent(s *traffic.Step, r *analysis.Report) string {
	span := "span"
	if len(r.Passes) > 1 {
		span = "median span"
	}
	text := fmt.Sprintf("%s, %s, %s, %s %s", words.Count(r.Ranks, "rank"),
		words.Count(r.Messages, "message"), humanize.Bytes(uint64(r.Bytes)), span, r.Unit.Format(r.Span))
	if r.Incomplete > 0 && !r.Schedule {
		text += ", " + words.Count(r.Incomplete, "request") + " unfinished"
	}
	switch t := r.Timestep; {
	case r.Replay != nil:
		mpi := r.Replay.MPI
		if r.Replay.Transport != "" {
			mpi += " (" + r.Replay.Transport + ")"
		}
		text += fmt.Sprintf("; %s on %s, pace %s", words.Count(len(r.Passes), "pass"), mpi, r.Replay.Pace)
		if !r.Replay.Filter.Whole() {
			text += "; " + prose.FilterName(r.Replay.Filter)
		}
	case s.Dump:
		text += "; from hang dumps"
	case t != nil && t.Dead != nil:
		text += fmt.Sprintf("; SWIFT's wall clock %s, dead time %s", t.WallClock, *t.Dead)
	case t != nil:
		text += "; SWIFT's wall clock " + t.WallClock.String()
	}
	return text
}

func stalls(r *analysis.Report) string {
	format := r.Unit.Format
	if r.Stalls.Count == 0 {
		return fmt.Sprintf("none over %s; the longest was %s", format(r.Threshold), format(r.Stalls.Max))
	}
	text := fmt.Sprintf("%s stalled for over %s, during %s in all", words.Count(r.Stalls.Count, "message"), format(r.Threshold), format(r.Stalls.Time))
	if len(r.Passes) > 1 {
		stalled := 0
		for _, p := range r.Passes {
			if p.Stalls.Count > 0 {
				stalled++
			}
		}
		text += fmt.Sprintf(", at worst; %d of %d passes stalled", stalled, len(r.Passes))
	}
	return text
}

func chain(r *analysis.Report) string {
	c := r.Chain
	began, costliest := c.Hops[0], c.Costliest()
	text := fmt.Sprintf("the critical path has %s, and starts on rank %d (%s, %s)",
		words.Count(c.Length, "wait"), began.Rank, began.Cause, began.Envelope)
	if costliest == began {
		return text + ". That wait added the most, " + r.Unit.Format(began.Added)
	}
	return text + fmt.Sprintf(". Rank %d added the most, %s (mostly %s, %s)",
		costliest.Rank, r.Unit.Format(costliest.Added), costliest.Cause, costliest.Envelope)
}

func outliers(r *analysis.Report) string {
	var names []string
	for _, o := range r.Outliers {
		names = append(names, fmt.Sprintf("%s, %s at best", o.Name, r.Unit.Format(o.Floor)))
	}
	return strings.Join(names, "; ")
}

func original(p *analysis.Replay) string {
	o, retimed := p.Original, p.Retimed
	text := fmt.Sprintf("span %s, transit p99 %s; ", o.Unit.Format(o.Span), o.Unit.Format(o.Transit.P99))
	if !p.Filter.Whole() {
		text = prose.FilterName(p.Filter) + ", not the whole step: " + text
	}
	if o.Stalls.Count == 0 {
		return text + "it had no stall to reproduce"
	}
	stalls, share := words.Count(o.Stalls.Count, "stall"), math.Floor(100*o.Share) // 49.6% is not yet a half
	switch {
	case retimed != "":
		return text + fmt.Sprintf("its %s cannot be judged at %s, which changes the load", stalls, retimed)
	case o.Reproduced:
		return text + fmt.Sprintf("its %s reproduced (%.0f%% recurred)", stalls, share)
	}
	return text + fmt.Sprintf("its %s did not reproduce (%.0f%% recurred)", stalls, share)
}
