package compare

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mpistalls/mpistalls/internal/words"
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
