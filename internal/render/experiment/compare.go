// Package experiment writes the reports of compare, sweep and reduce.
package experiment

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Comparison is compare's report with its sentences.
type Comparison struct{ *compare.Report }

// NewComparison fills in the sentences.
func NewComparison(r *compare.Report) Comparison {
	for i := range r.Comparisons {
		c := &r.Comparisons[i]
		c.Verdict, c.Warnings = verdict(c), warnings(c)
	}
	return Comparison{r}
}

func verdict(c *compare.Comparison) string {
	base, next := c.Base.Name, c.New.Name
	list := func(o compare.Outcome) string {
		var names []string
		for _, ch := range c.Changes {
			if ch.Outcome == o {
				names = append(names, fmt.Sprintf("%s (%s)", ch.Metric, change(compare.Change{Kind: ch.Kind, Value: ch.Value, Base: ch.Base})))
			}
		}
		return english.WordSeries(names, "and")
	}
	switch {
	case c.Outcome == compare.Failed:
		return fmt.Sprintf("Failed: %s did not finish in %d of %s: %s. Run 'mpistalls analyze' on it.",
			next, c.New.Failed, words.Count(c.New.Launches, "launch"), c.New.Failure)
	case c.Base.Passes == 0:
		return fmt.Sprintf("Better: %s finished, and %s did not: %s. Their times cannot be compared.", next, base, c.Base.Failure)
	case c.Outcome == compare.Mixed:
		return fmt.Sprintf("Mixed: against %s, %s is worse in %s, and better in %s.", base, next, list(compare.Worse), list(compare.Better))
	case c.Outcome == compare.Worse:
		return fmt.Sprintf("Worse: %s is behind %s in %s.", next, base, list(compare.Worse))
	case c.Outcome == compare.Better:
		return fmt.Sprintf("Better: %s is ahead of %s in %s.", next, base, list(compare.Better))
	}
	lead := c.Lead()
	switch {
	case lead.Interval == nil:
		return fmt.Sprintf("Too few passes to tell: %s has %d and %s has %d, and each needs at least %d. Replay with --repeat 10.",
			base, c.Base.Passes, next, c.New.Passes, compare.MinPasses)
	case c.Outcome == compare.TooFew:
		return fmt.Sprintf("Too few passes to tell %s from %s: the change in %s is %s. Make each side a folder of several launches, taken in turn.",
			next, base, lead.Metric, change(lead))
	}
	advice := "add launches and take them in turn"
	if c.Interleaved {
		advice = "add launches"
	}
	for _, ch := range c.Changes { // A benchmark has no span to speak for all, so the least certain median does.
		if lead.Metric != compare.Span.Name && strings.HasSuffix(ch.Metric, ".p50") && ch.Interval != nil && ch.Interval.High > lead.Interval.High {
			lead = ch
		}
	}
	return fmt.Sprintf("No difference shows between %s and %s. One could hide in the noise: the change in %s is %s. To narrow that, %s.",
		base, next, lead.Metric, change(lead), advice)
}

var flaws = map[compare.Flaw]string{
	compare.OtherTraffic:  "The traffic differs (see the set-up below), so the figures compare two workloads. A gate needs the same one on both sides.",
	compare.SameLaunch:    "The same launch is on both sides, which hides differences. Run again into a new folder.",
	compare.ScheduledSpan: "At --pace log the span follows the log's schedule, and hides most changes. Replay with --pace asap or causal, or test another --metric.",
	compare.UnequalPasses: "Some launches have more passes than others, and so more chances to stall. Replay with one --repeat, or test another --metric.",
	compare.OnlyBounds:    "A log gives only bounds for the time lost and the budget. Compare recordings, or test the span.",
}

// starvedWarning is the share of a pass without a core from which the intervals are visibly wider.
const starvedWarning = 0.1

func warnings(c *compare.Comparison) []string {
	found := []string{}
	warn := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	for _, f := range c.Flaws {
		found = append(found, flaws[f])
	}
	for _, s := range []compare.Summary{c.Base, c.New} {
		if len(s.Varied) > 0 {
			warn("The launches in %s differ among themselves in %s. Keep one set-up to a folder.", s.Name, strings.Join(s.Varied, ", "))
		}
		if s.Starved > starvedWarning && !c.Interleaved {
			warn("In %s a thread waited for a core %.0f%% of the time. Other work may have caused that, so the intervals are wider. "+
				"If the set-up caused it, launch the two sides in turn, three times or more.", s.Name, 100*s.Starved)
		}
	}
	if s := c.Base; s.Failed > 0 && s.Passes > 0 {
		warn("%d of the launches in %s failed, and are left out: %s.", s.Failed, s.Name, s.Failure)
	}
	return found
}

// Write prints the report.
func (r Comparison) Write(w io.Writer, style Style) error {
	var b bytes.Buffer
	lone := ""
	for _, c := range r.Comparisons {
		style.Paragraph(&b, c.Verdict)
		for _, warning := range c.Warnings {
			style.Paragraph(&b, "Warning: "+warning)
		}
		style.Table(&b, metricRows(c))
		style.Table(&b, causeRows(c))
		style.Table(&b, setupRows(c))
		if len(c.Differences) == 0 {
			style.Paragraph(&b, "The set-ups do not differ in anything that was recorded.")
		}
		if min(c.Base.Launches-c.Base.Failed, c.New.Launches-c.New.Failed) == 1 {
			lone = " One launch cannot show how launches vary, so a fixed allowance stands in. " +
				"To measure it, give a folder of several launches as a side."
		}
	}
	style.Paragraph(&b, fmt.Sprintf("The intervals of change hold together with %.0f%% confidence.", 100*r.Confidence)+lone)
	return flush(w, &b)
}

func metricRows(c compare.Comparison) [][]string {
	size := func(s compare.Summary) string {
		return fmt.Sprintf("%d, %s", s.Launches, words.Count(s.Passes, "pass"))
	}
	rows := [][]string{{"", c.Base.Name, c.New.Name, "change", ""}, {"launches", size(c.Base), size(c.New), "", ""}}
	for _, ch := range c.Changes {
		rows = append(rows, []string{ch.Metric, estimate(ch.Base), estimate(ch.New), change(ch), string(ch.Outcome)})
	}
	return rows
}

// causeRows puts the costliest first.
func causeRows(c compare.Comparison) [][]string {
	cost := func(t traffic.Time) string {
		if t == 0 {
			return "-"
		}
		return traffic.Nanoseconds.Format(t)
	}
	a, b := c.Base.Causes, c.New.Causes
	causes := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(causes, func(x, y finding.Cause) int {
		return cmp.Or(cmp.Compare(max(a[y], b[y]), max(a[x], b[x])), cmp.Compare(x, y))
	})
	rows := [][]string{{"cause (worst pass; not tested)", c.Base.Name, c.New.Name}}
	for _, cause := range slices.Compact(causes) {
		rows = append(rows, []string{string(cause), cost(a[cause]), cost(b[cause])})
	}
	return rows
}

func setupRows(c compare.Comparison) [][]string {
	const width = 60
	rows := [][]string{{"set-up", c.Base.Name, c.New.Name}}
	for _, d := range c.Differences {
		rows = append(rows, []string{strings.TrimPrefix(d.What, "$"), words.Elide(cmp.Or(d.Base, "-"), width), words.Elide(cmp.Or(d.New, "-"), width)})
	}
	return rows
}
