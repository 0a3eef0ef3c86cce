package prose

import (
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// manyMessages is the share of the span from which MPI's own time, with no stall in it, is worth cutting.
const manyMessages = 0.02

// Instead says what decides the time of a described input, for when no setting of MPI does.
func Instead(s *traffic.Step, r *analysis.Report) string {
	w := writer{s, r}
	if w.fromSWIFT() {
		return "What is left to MPI grows with the number of messages. " + fewerCells
	} else if !r.Evidence.Program {
		return ""
	}
	f := w.first(matters)
	switch {
	case float64(r.Budget.MPI) >= manyMessages*float64(r.Span) && (f == nil || f.Time < r.Budget.MPI):
		advice := "Make fewer, larger ones."
		if w.recordedSWIFT() {
			advice = fewerCells
		}
		return fmt.Sprintf("MPI took %s of the run for %s and %s. %s",
			Percent(r.Budget.MPI, r.Span), words.Count(r.Messages, "message"), words.Count(r.Collectives, "collective"), advice)
	case f != nil:
		return join(w.programCause(f), f.Advice)
	}
	return fmt.Sprintf("Ranks computed for %s of the time, so look at the program's own code.", Percent(r.Budget.Compute, r.Span))
}
