package compare

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Write prints the report.
func (r *Report) Write(w io.Writer, style Style) error {
	var b bytes.Buffer
	for _, c := range r.Comparisons {
		style.Paragraph(&b, c.Verdict)
		for _, warning := range c.Warnings {
			style.Paragraph(&b, "Warning: "+warning)
		}
		style.Table(&b, c.metricRows())
		style.Table(&b, c.causeRows())
		style.Table(&b, c.setupRows())
		if len(c.Differences) == 0 {
			style.Paragraph(&b, "Nothing that was recorded of the set-ups differs.")
		}
	}
	style.Paragraph(&b, r.method())
	_, err := w.Write(bytes.TrimSuffix(b.Bytes(), []byte("\n")))
	return err
}

func (r *Report) method() string {
	text := fmt.Sprintf("The intervals of change hold together with %.0f%% confidence.", 100*r.Confidence)
	for _, c := range r.Comparisons {
		if min(c.Base.Launches-c.Base.Failed, c.New.Launches-c.New.Failed) == 1 {
			return text + " One launch cannot show how launches vary, so a fixed allowance stands in; " +
				"for a measured one, give a folder of several launches as a side."
		}
	}
	return text
}

func (c *Comparison) metricRows() [][]string {
	size := func(s Summary) string {
		return fmt.Sprintf("%d, %s", s.Launches, words.Count(s.Passes, "pass"))
	}
	rows := [][]string{{"", c.Base.Name, c.New.Name, "change", ""}, {"launches", size(c.Base), size(c.New), "", ""}}
	for _, change := range c.Changes {
		rows = append(rows, []string{change.Metric, change.metric.Describe(change.Base), change.metric.Describe(change.New),
			change.String(), string(change.Outcome)})
	}
	return rows
}

// Describe writes an estimate with its interval, such as "12 ms ±4%".
func (m Metric) Describe(e Estimate) string {
	switch {
	case e.Interval == nil:
		return m.Format(e.Value)
	case m.count:
		return m.Format(e.Value) + " ±" + m.Format(e.Interval.High-e.Value)
	}
	return fmt.Sprintf("%s ±%.0f%%", m.Format(e.Value), 100*(e.Interval.High/e.Value-1))
}

func (c *Comparison) causeRows() [][]string {
	cost := func(t traffic.Time) string {
		if t == 0 {
			return "-"
		}
		return traffic.Nanoseconds.Format(t)
	}
	rows := [][]string{{"cause (worst pass; not tested)", c.Base.Name, c.New.Name}}
	for _, cause := range c.causes() {
		rows = append(rows, []string{string(cause), cost(c.Base.Causes[cause]), cost(c.New.Causes[cause])})
	}
	return rows
}

func (c *Comparison) setupRows() [][]string {
	brief := func(value string) string {
		const width = 60
		return words.Elide(cmp.Or(value, "-"), width)
	}
	rows := [][]string{{"set-up", c.Base.Name, c.New.Name}}
	for _, d := range c.Differences {
		rows = append(rows, []string{strings.TrimPrefix(d.What, "$"), brief(d.Base), brief(d.New)})
	}
	return rows
}
