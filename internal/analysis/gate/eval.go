package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// Eval reports whether the expression holds for a report. The detail gives the
// figures that decided it. It never says no unless the report could have said yes:
// a limit that cannot be checked is an error, unless another that is joined to it
// by || holds.
func (e *Expr) Eval(r *analysis.Report) (crossed bool, detail string, err error) {
	return e.root.eval(func(l *limit) (bool, string, error) { return l.eval(r) })
}

// A node is one limit, or parts of which all or any must hold.
type node struct {
	limit *limit
	parts []node
	all   bool
}

func (n node) eval(holds func(*limit) (bool, string, error)) (bool, string, error) {
	if n.limit != nil {
		return holds(n.limit)
	}
	details := map[bool][]string{}
	var unchecked error
	for _, part := range n.parts {
		crossed, detail, err := part.eval(holds)
		if err != nil && (unchecked == nil || errors.Is(unchecked, ErrPartial)) {
			unchecked = err // A lasting reason goes before one of this run alone.
		}
		details[crossed] = append(details[crossed], detail)
	}
	crossed := len(details[true]) > 0 && (!n.all || len(details[false]) == 0)
	if !crossed && unchecked != nil {
		return false, "", unchecked
	}
	return crossed, strings.Join(details[crossed], "; "), nil
}

func worst(r *analysis.Report, cause finding.Cause) (found *finding.Finding) {
	for i, f := range r.Findings {
		if f.Cause == cause && (found == nil || f.Time > found.Time) {
			found = &r.Findings[i]
		}
	}
	return found
}

type limit struct {
	figure
	name, operator, text string
	value                int64
	unit                 traffic.Unit
	cause                finding.Cause // empty for a figure
	share                float64       // of the span, in place of a value
	bare                 bool          // written without operator and value
}

var comparisons = map[string]func(a, b int64) bool{
	">":  func(a, b int64) bool { return a > b },
	">=": func(a, b int64) bool { return a >= b },
	"<":  func(a, b int64) bool { return a < b },
	"<=": func(a, b int64) bool { return a <= b },
	"==": func(a, b int64) bool { return a == b },
	"!=": func(a, b int64) bool { return a != b },
}

func (l *limit) eval(r *analysis.Report) (bool, string, error) {
	written := l.written()
	switch f := worst(r, l.cause); {
	case l.of == nil:
		return false, "", cannotCheck(written, errOfBench)
	case l.bare && f == nil:
		return false, "no " + l.name, cannotCheck(written, blindTo(r, l.cause))
	case l.bare:
		return true, fmt.Sprintf("%s on rank %d", f.Cause, f.Rank), nil
	case l.share > 0:
		absolute := *l
		absolute.value, absolute.unit, absolute.share = int64(l.share*float64(r.Span)), r.Unit, 0
		crossed, detail, err := absolute.eval(r)
		return crossed, fmt.Sprintf("%s of %s", detail, r.Unit.Format(r.Span)), err
	case r.Schedule && !slices.Contains([]string{"messages", "bytes", "unmatched", "incomplete"}, l.name):
		return false, "", cannotCheck(written, errSchedule)
	case l.kind != Duration || l.value == 0 || l.unit == r.Unit:
	case r.Unit == traffic.Ticks:
		return false, "", cannotCheck(written, errors.New("the log's times are in ticks; give --tick-rate or --swift-output"))
	default:
		return false, "", cannotCheck(written, errors.New("the times are not in ticks; give a limit such as 5ms"))
	}
	v := l.of(r)
	shown := humanize.Comma(v)
	if l.kind == Duration {
		shown = r.Unit.Format(traffic.Time(v))
	}
	crossed := comparisons[l.operator](v, l.value)
	// A figure that falls short can still be too large, but says nothing else. A log's computing is all that is left over.
	if why := l.blind(r); why != nil && (!crossed || v == 0 || l.operator[0] == '<' || errors.Is(why, errNoCallTimes)) {
		return false, "", cannotCheck(written, why)
	}
	return crossed, l.name + " is " + shown, nil
}

type figure struct {
	kind Kind
	of   func(r *analysis.Report) int64
}

// figures are named by their keys in the report's JSON.
var figures = map[string]figure{
	"messages":       {Count, func(r *analysis.Report) int64 { return r.Messages }},
	"bytes":          {Size, func(r *analysis.Report) int64 { return r.Bytes }},
	"collectives":    {Count, func(r *analysis.Report) int64 { return r.Collectives }},
	"budget.compute": {Duration, func(r *analysis.Report) int64 { return int64(r.Budget.Compute) }},
	"budget.waiting": {Duration, func(r *analysis.Report) int64 { return int64(r.Budget.Waiting) }},
	"budget.mpi":     {Duration, func(r *analysis.Report) int64 { return int64(r.Budget.MPI) }},
	"unmatched":      {Count, func(r *analysis.Report) int64 { return r.Unmatched }},
	"span":           {Duration, func(r *analysis.Report) int64 { return int64(r.Span) }},
	"waited":         {Duration, func(r *analysis.Report) int64 { return int64(r.Waited) }},
	"lost":           {Duration, func(r *analysis.Report) int64 { return int64(r.Lost) }},
	"transit.p50":    {Duration, func(r *analysis.Report) int64 { return int64(r.Transit.P50) }},
	"transit.p90":    {Duration, func(r *analysis.Report) int64 { return int64(r.Transit.P90) }},
	"transit.p99":    {Duration, func(r *analysis.Report) int64 { return int64(r.Transit.P99) }},
	"transit.max":    {Duration, func(r *analysis.Report) int64 { return int64(r.Transit.Max) }},
	"stalls.count":   {Count, func(r *analysis.Report) int64 { return r.Stalls.Count }},
	"stalls.max":     {Duration, func(r *analysis.Report) int64 { return int64(r.Stalls.Max) }},
	"stalls.time":    {Duration, func(r *analysis.Report) int64 { return int64(r.Stalls.Time) }},
	"outliers":       {Count, func(r *analysis.Report) int64 { return int64(len(r.Outliers)) }},
}

// causeFigure is the most time that the cause cost on any one rank. The word
// "incomplete" names a count too, and a comparison means that.
func causeFigure(cause finding.Cause) figure {
	if cause == finding.Incomplete {
		return figure{Count, func(r *analysis.Report) int64 { return r.Incomplete }}
	}
	return figure{Duration, func(r *analysis.Report) int64 {
		if f := worst(r, cause); f != nil {
			return int64(f.Time)
		}
		return 0
	}}
}
