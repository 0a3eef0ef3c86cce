package prose

import (
	"fmt"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// noiseShare is the share of the span that any machine loses to other processes, and to bursts that drain normally.
const noiseShare = 0.02

// replayVerdict leads with the stalls even if late posts took longer: those came
// with the log, and the stalls are what the replay was run to find.
func (w writer) replayVerdict() []string {
	if len(w.Outliers) > 0 {
		return []string{w.outlier(), "Check the network and the load there, or replay on other hosts to see whether it goes away."}
	}
	f, mpi := w.first(isStall), w.first(finding.Finding.BlamesMPI)
	ordinary := w.first(func(f finding.Finding) bool {
		return isStall(f) && f.Cause != finding.Starved && f.Cause != finding.Backlog
	}) == nil
	if f == nil || ordinary && mpi == nil && float64(f.Time) < noiseShare*float64(w.Span) {
		return w.keptUp()
	}
	said := w.stalled(f, mpi)
	if mpi == nil && w.first(isLate) != nil && w.sendGap() != "" { // A replay's own noise must not hide the log's sign of slow calls.
		return append(said, w.asLogged()...)
	}
	return said
}

// stalled is the verdict on a replay whose largest stall is f, and whose largest of MPI's is mpi, if any.
func (w writer) stalled(f, mpi *finding.Finding) []string {
	what := w.happened(f, w.during(f))
	switch {
	case f == mpi:
		return []string{"MPI stalled: " + what, f.Advice}
	case mpi != nil:
		return []string{"Messages stalled: " + what, "MPI's part is smaller: " + w.happened(mpi, ""), f.Advice}
	case f.Cause == finding.Unexplained:
		return []string{"Messages stalled: " + what, "The evidence does not say whether MPI caused it.", f.Advice}
	case f.Cause == finding.Backlog:
		return []string{"A burst made a backlog: " + what, "The backlog drained at the path's normal rate, so MPI is not at fault.", w.scope(), f.Advice}
	}
	return []string{"Messages stalled in this replay: " + what, "No fault showed in MPI, but these stalls could hide one.", f.Advice}
}

// prediction returns "" unless the replay predicts the program's span.
func (w writer) prediction() string {
	p := w.Replay.Predicted
	if p == nil {
		return ""
	}
	return fmt.Sprintf("On this set-up the span would be between %s and %s. A log gives only bounds, because it cannot tell computing from waiting.",
		w.time(p.Low), w.time(p.High))
}

// during writes " of the 62 ms span of pass 2".
func (w writer) during(f *finding.Finding) (text string) {
	switch {
	case f.Warmup:
		return " in " + PassName(w.Report, f.Pass)
	case f.Time > w.Passes[f.Pass].Span:
		return ""
	case len(w.Passes) > 1: // The summary's span is their median.
		text = " of " + PassName(w.Report, f.Pass)
	}
	return fmt.Sprintf(" of the %s span%s", w.time(w.Passes[f.Pass].Span), text)
}

// PassName writes "pass 2" or "the cold warm-up pass".
func PassName(r *analysis.Report, pass int) string {
	switch warmup := pass - len(r.Passes); {
	case warmup < 0:
		return fmt.Sprintf("pass %d", pass+1)
	case warmup > 0:
		return fmt.Sprintf("warm-up pass %d", warmup+1)
	}
	return "the cold warm-up pass"
}

// keptUp is the verdict on a replay with no stall of note.
func (w writer) keptUp() []string {
	said := []string{"Nothing stalled in this replay."}
	if w.Stalls.Count > 0 {
		said[0] = fmt.Sprintf("Little stalled in this replay: %s, for up to %s.", words.Count(w.Stalls.Count, "message"), w.time(w.Stalls.Max))
	}
	return append(append(said, w.scope()), w.asLogged()...)
}

// asLogged tells of the late posts that came with the log.
func (w writer) asLogged() (said []string) {
	if late := w.first(isLate); late != nil {
		said = []string{"As in the log, " + w.happened(late, ""), w.sendGap()}
	}
	if w.fromSWIFT() {
		said = append(said, recordIt)
	}
	return said
}

// scope says what a replay that found no fault of MPI's has shown, and what it has not.
func (w writer) scope() string {
	p, shown := w.Replay, "MPI keeps up with this traffic here"
	if w.first(func(f finding.Finding) bool { return f.Cause == finding.Unexplained }) != nil {
		return "Other stalls are unexplained, and may be MPI's."
	}
	if !p.Filter.Whole() {
		shown = "MPI keeps up here with " + FilterName(p.Filter)
	}
	if p.Speed != 1 && p.Pace != traffic.PaceASAP {
		shown += " at " + p.Retimed
	}
	if !p.Computes {
		shown += " if it is polled all the time"
	}
	switch o := p.Original; {
	case !w.fromSWIFT():
		return shown + "."
	case o.Stalls.Count > 0 && !o.Reproduced && p.SameLoad():
		return shown + ". The log's stalls did not come back. That does not clear MPI in the logged run: a log shows neither calls nor polling."
	}
	return shown + ". That does not clear MPI in the logged run: a log shows neither calls nor polling."
}

// FilterName writes "only subtype tend, sent from 5 ms on".
func FilterName(f traffic.Filter) string {
	text, format := "only messages", traffic.Nanoseconds.Format
	if len(f.Subtypes) > 0 {
		text = "only the " + words.Some(f.Subtypes, 4) + " messages"
	}
	var limits []string
	if f.From > 0 {
		limits = append(limits, "from "+format(f.From)+" on")
	}
	if f.To > 0 {
		limits = append(limits, "before "+format(f.To))
	}
	if limits != nil {
		text += " sent " + strings.Join(limits, " and ")
	}
	return text
}

func retimed(p *analysis.Replay) string {
	switch {
	case p.SameLoad():
		return ""
	case p.Pace == traffic.PaceASAP:
		return "--pace " + string(p.Pace)
	}
	return fmt.Sprintf("--speed %g", p.Speed)
}
