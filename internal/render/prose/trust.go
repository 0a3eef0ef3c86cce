package prose

import (
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// trust says how far the figures hold, the gravest doubt first.
func (w writer) trust() []string {
	said := []string{}
	say := func(format string, args ...any) { said = append(said, fmt.Sprintf(format, args...)) }
	if !w.Complete {
		say("The records are incomplete, so stalls and waits may have been longer.")
	}
	if w.Timestep != nil && w.Failed() && w.Findings[0].Cause == finding.Hang {
		say("The timesteps file says that this step finished after %s, so the hang may have been a pause.", w.Timestep.WallClock)
	}
	if w.Mismatch != nil {
		evidence, _ := mismatch(*w.Mismatch)
		say("%s That is an error in the program, and its results may be wrong.", evidence)
	}
	if w.Unmatched > 0 {
		say("The transits leave out %s with no partner.", words.Count(w.Unmatched, "request"))
	}
	said = append(said, w.unitNote()...)
	if w.Replay != nil {
		w.trustReplay(say)
	}
	switch measured := w.Evidence.MeasuredClocks; {
	case measured && w.ClockError == nil:
		say("The clocks' offsets were not measured.")
	case measured && *w.ClockError == 0:
		say("All ranks read one clock.")
	case measured:
		say("Clocks agree to %s.", w.time(*w.ClockError))
	case w.Schedule || w.Messages == 0:
	case w.ClockError == nil:
		say("Some ranks' messages go one way only, so their clocks rest on the barrier that starts the step.")
	default:
		say("Clocks were aligned by the order of sends and receives. Ranks that talk agree to within %s.", w.time(*w.ClockError))
	}
	return said
}

func (w writer) trustReplay(say func(string, ...any)) {
	p := w.Replay
	if p.CoresPerThread > 0 && p.CoresPerThread < 1 {
		say("Threads had only %.2g of a core each, so these times show crowding more than MPI.", p.CoresPerThread)
	}
	if p.Folded {
		say("%d ranks were folded onto %s, so they share queues that the original did not.", w.Ranks, words.Count(p.Processes, "process"))
	}
	if p.Cold {
		say("The first pass was cold, so it includes MPI's set-up.")
	}
	if l := p.Lateness; l != nil {
		kept := "kept"
		if l.P99 > w.Threshold {
			kept = "fell behind"
		}
		say("The replay %s its pace: the median post was %s late (p99 %s, max %s).", kept, w.time(l.P50), w.time(l.P99), w.time(l.Max))
	}
	if g := p.PollGap; g != nil {
		say("Polls of a request were %s apart (p99 %s, max %s).", w.time(g.P50), w.time(g.P99), w.time(g.Max))
	}
	if p.CoresPerThread >= 1 {
		say("Each process called MPI from %s, with a core for each.", words.Count(p.Threads, "thread"))
	}
}

// unitNote says what was assumed, if the times are in ticks.
func (w writer) unitNote() []string {
	if w.Unit != traffic.Ticks {
		return nil
	}
	return []string{fmt.Sprintf("Times are in ticks, and the threshold of %s assumes %g GHz. Give --tick-rate or --swift-output for real times.",
		w.time(w.Threshold), traffic.AssumedGHz)}
}
