package prose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
)

// programVerdict says how much was lost, to what, whether that is MPI, and what to do.
func (w writer) programVerdict() []string {
	gain := ""
	if r := w.Recording; r != nil {
		gain = fmt.Sprintf("A perfect MPI could save at most %s (%s).", w.time(r.Gain), Percent(r.Gain, w.Span))
	}
	f := w.first(matters)
	mpi := w.first(func(f finding.Finding) bool { return matters(f) && f.Cause.BlamesMPI() })
	if f == nil {
		lead := fmt.Sprintf("Nothing stalled in these %s.", w.time(w.Span))
		if len(w.Findings) > 0 || w.ownCost() != "" {
			lead = fmt.Sprintf("No wait took much of these %s.", w.time(w.Span))
		}
		return []string{lead, fmt.Sprintf("Ranks computed for %s of the time.", Percent(w.Budget.Compute, w.Span)), w.ownCost(), gain, w.localTCP()}
	}
	if mpi == nil && w.worthTuning() && w.Budget.MPI > f.Time { // Many calls were a little slow, and none is a finding.
		return []string{w.ownTime(), fmt.Sprintf("That is more than the largest finding (%s, %s).", f.Cause, w.time(f.Time)),
			gain, cmp.Or(w.localTCP(), isItSlow)}
	}
	said := []string{fmt.Sprintf("Ranks were held up for %s of %s (%s).", w.time(w.Lost), w.time(w.Span), Percent(w.Lost, w.Span)),
		w.programCause(f)}
	switch {
	case mpi != nil && mpi != f:
		said = append(said, fmt.Sprintf("MPI or the network cost %s as well (%s).", w.time(mpi.Time), mpi.Cause))
	case f.Facts.(*finding.Recorded).Rendezvous:
		said = append(said, fmt.Sprintf("The sender waits because MPI does not buffer a message of %s (a rendezvous).",
			humanize.Bytes(uint64(f.Facts.(*finding.Recorded).Bytes))))
	case f.Cause.Late():
		said = append(said, "That is the program's doing, not MPI's.")
	case f.Cause == finding.Starved: // The gain includes the time without a core inside calls, which no MPI could save.
		said, gain = append(said, "That is the machine's doing, not MPI's."), ""
	}
	if mpi == nil {
		said = append(said, w.ownCost())
	}
	return append(said, gain, f.Advice, w.localTCP())
}

// worthTuning holds from the gain at which sweep tries settings.
func (w writer) worthTuning() bool {
	const least = 20 // a part in this many of the span
	return w.Recording != nil && w.Recording.Gain >= w.Span/least
}

// localTCP returns "" unless shared memory is unused, and might have helped.
func (w writer) localTCP() string {
	if !w.worthTuning() || !w.step.Program.Setup.TCPWithinHost() {
		return ""
	}
	return "Ranks of one host talk through TCP, and not through shared memory. Check the settings that choose MPI's transport, or run 'mpistalls sweep'."
}

const isItSlow = "The records do not show whether that is slower than it should be; 'mpistalls sweep' and 'mpistalls bench' can."

// ownCost is for a run in which no finding blames MPI. It returns "" unless MPI's own time is large all the same.
func (w writer) ownCost() string {
	const large = 5 // a part in this many of the span
	if w.Budget.MPI < w.Span/large || w.Recording == nil {
		return ""
	}
	return join(w.ownTime(), isItSlow)
}

func (w writer) ownTime() string {
	most := slices.MaxFunc(w.Recording.Functions, func(a, b waits.Row) int { return cmp.Compare(a.MPI, b.MPI) })
	return fmt.Sprintf("MPI itself took %s of %s (%s), above all in %s.", w.time(w.Budget.MPI), w.time(w.Span), Percent(w.Budget.MPI, w.Span), most.Function)
}
