package summary

import (
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/words"
)

const positionsShown = 6

// positions says where each group of ranks was when an unfinished recording ends.
func positions(r *analysis.Report) (out lines) {
	name := "Ranks"
	for _, p := range r.Positions[:min(len(r.Positions), positionsShown)] {
		where := "in " + p.Function
		switch {
		case p.Function == "":
			where = "outside MPI since MPI_Init"
		case p.Outside:
			where = "outside MPI since " + p.Function
		}
		if p.Site != "" {
			where += " (" + words.Printable(p.Site) + ")"
		}
		text := fmt.Sprintf("%s: %s, for %s", words.Numbered("rank", p.Ranks), where, r.Unit.Format(p.For))
		out, name = append(out, wrap(label(name), text, 2)...), ""
	}
	if more := len(r.Positions) - positionsShown; more > 0 {
		out = append(out, label("")+"--json has "+words.Count(more, "more group")+".")
	}
	return out
}
