package experiment

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Style lays out sentences and tables. Whatever it is given stays plain text.
type Style int

// The styles.
const (
	Text Style = iota
	Markdown
)

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$]")

func (s Style) escape(text string) string {
	text = words.Printable(text)
	if s == Markdown {
		return markup.ReplaceAllString(text, `\$0`)
	}
	return text
}

// Paragraph adds sentences and a blank line.
func (s Style) Paragraph(b *bytes.Buffer, text string) {
	fmt.Fprintf(b, "%s\n\n", s.escape(text))
}

// Table adds rows under the heading in the first, and a blank line. A heading
// alone adds nothing.
func (s Style) Table(b *bytes.Buffer, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	start, between, end := "", "\t", ""
	if s == Markdown {
		start, between, end = "| ", " | ", " |"
		rows = slices.Insert(slices.Clone(rows), 1, slices.Repeat([]string{"---"}, len(rows[0])))
	}
	var aligned strings.Builder
	t := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = s.escape(cell)
		}
		fmt.Fprintln(t, start+strings.Join(cells, between)+end)
	}
	_ = t.Flush() // a Builder cannot fail
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(b, strings.TrimRight(line, " \n"))
	}
	fmt.Fprintln(b)
}

// Lines adds lines to paste. It indents them only in Markdown, because indentation matters to YAML.
func (s Style) Lines(b *bytes.Buffer, heading string, lines []string) {
	if len(lines) == 0 {
		return
	}
	s.Paragraph(b, heading)
	for line := range strings.Lines(strings.Join(lines, "\n") + "\n") {
		b.WriteString(map[Style]string{Markdown: "    "}[s] + line)
	}
	b.WriteString("\n")
}

func flush(w io.Writer, b *bytes.Buffer) error {
	_, err := w.Write(bytes.TrimSuffix(b.Bytes(), []byte("\n")))
	return err
}

func value(e compare.Estimate) string {
	if e.Count {
		return humanize.Comma(int64(e.Value))
	}
	return traffic.Nanoseconds.Format(traffic.Time(e.Value))
}

// estimate writes "12 ms ±4%".
func estimate(e compare.Estimate) string {
	switch {
	case e.Interval == nil:
		return value(e)
	case e.Linear:
		return value(e) + " ±" + value(compare.Estimate{Value: e.Interval.High - e.Value, Count: e.Count})
	}
	return fmt.Sprintf("%s ±%.0f%%", value(e), 100*(e.Interval.High/e.Value-1))
}

// change writes "2.1x (1.5 to 2.9)".
func change(c compare.Change) string {
	const widest = 1e4 // An interval of more than this factor says nothing.
	number := func(v float64) string {
		switch {
		case c.Kind == compare.Absolute:
			return map[bool]string{true: "+"}[v >= 0] + value(compare.Estimate{Value: math.Round(v), Count: c.Base.Count})
		case v >= 0.1 && v < 10:
			return fmt.Sprintf("%.2f", v)
		case v >= 100: // %g would write an exponent from 1,000 on.
			return fmt.Sprintf("%.0f", v)
		}
		return fmt.Sprintf("%.3g", v)
	}
	size := number(c.Value) + map[string]string{compare.Ratio: "x"}[c.Kind]
	switch {
	case c.Interval == nil:
		return size
	case c.Kind == compare.Ratio && c.Outcome == compare.TooFew && c.Interval.High > widest*c.Interval.Low:
		return size + " (very uncertain)"
	}
	return fmt.Sprintf("%s (%s to %s)", size, number(c.Interval.Low), number(c.Interval.High))
}

// Item adds a point of a list, and under it what to do, if anything.
func (s Style) Item(b *bytes.Buffer, point, action string) {
	if fmt.Fprintf(b, "- %s\n", s.escape(point)); action != "" {
		fmt.Fprintf(b, "  %s\n", s.escape(action))
	}
}
