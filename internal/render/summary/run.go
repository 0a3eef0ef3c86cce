package summary

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/words"
)

// WriteRun gives the verdict on many steps, and a table of the worst.
func WriteRun(w io.Writer, run *analysis.Run) error {
	verdict, hung := wrap("", run.Verdict, verdictLines), waiting(run.Steps[0])
	var unreadable []string
	for _, u := range run.Unreadable {
		unreadable = append(unreadable, fmt.Sprintf("Step %d was left out: %s", u.Step, u.Error))
	}
	doubts := slices.Concat(notes(unreadable, 2), notes(run.Notes, 3), wrap(label("Trust"), strings.Join(run.Total.Trust, " "), 3))
	return write(w, verdict, hung, ranking(run.Steps, height-size(verdict, hung, doubts)-3), doubts)
}

// ranking is a table of the first steps, with a heading and perhaps a last line
// for the rest.
func ranking(steps []*analysis.Report, rows int) (out lines) {
	shown := steps[:min(len(steps), max(1, rows))]
	timed := slices.ContainsFunc(shown, func(r *analysis.Report) bool { return r.Timestep != nil })
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(cells ...string) {
		if !timed {
			cells = slices.Delete(cells, 3, 5)
		}
		last := len(cells) - 1
		fmt.Fprintf(table, "%s\t  %s\n", strings.Join(cells[:last], "\t"), cells[last])
	}
	row("Step", "Lost ≤", "Span", "Wall", "Dead", "Messages", "First finding")
	for _, r := range shown {
		wall, dead := "-", "-"
		if t := r.Timestep; t != nil {
			if wall = t.WallClock.String(); t.Dead != nil {
				dead = t.Dead.String()
			}
		}
		row(fmt.Sprint(r.Step), r.Unit.Format(r.Lost), r.Unit.Format(r.Span), wall, dead, humanize.Comma(r.Messages), firstFinding(r))
	}
	table.Flush() //nolint:errcheck // a strings.Builder never fails
	for line := range strings.Lines(text.String()) {
		out = append(out, clip(strings.TrimSuffix(line, "\n")))
	}
	if more := len(steps) - len(shown); more > 0 {
		out = append(out, fmt.Sprintf("  and %s; --json lists them all", words.Count(more, "lesser step")))
	}
	return out
}

func firstFinding(r *analysis.Report) string {
	text := "-"
	if len(r.Findings) > 0 {
		f := r.Findings[0]
		if text = string(f.Cause); f.StandsOut {
			text += fmt.Sprintf(", rank %d", f.Rank)
		}
	}
	if r.Usual > 0 {
		text += "; slow for its traffic"
	}
	if len(r.Outliers) > 0 {
		text += "; slow: " + words.Printable(r.Outliers[0].Name)
	}
	return text
}
