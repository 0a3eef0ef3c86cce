package analysis

import (
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// trust says how far the figures hold, the gravest doubt first.
func trust(r *Report) []string {
	sentences := []string{}
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if !r.Complete {
		say("The records are incomplete, so stalls and times lost are lower bounds.")
	}
	if t := r.Timestep; t != nil && r.Unit == traffic.Nanoseconds {
		trustTimestep(r, t, say)
	}
	if r.Unmatched > 0 {
		say("The transits leave out %s with no partner.", words.Count(r.Unmatched, "request"))
	}
	if note := r.UnitNote(); note != "" {
		say("%s", note)
	}
	switch {
	case r.Replay != nil:
		trustReplay(r, say)
	case r.Schedule || r.Messages == 0:
	case r.ClockError == nil:
		say("Some ranks' messages go one way only, so their clocks rest on the barrier that starts the step.")
	default:
		say("Clocks are aligned from causality, to within %s between any two ranks that talk.", r.Unit.Format(*r.ClockError))
	}
	return sentences
}

// trustTimestep holds the log against SWIFT's own account of the step.
func trustTimestep(r *Report, t *Timestep, say func(string, ...any)) {
	switch {
	case r.Failed() && r.Findings[0].Cause == finding.Hang:
		say("SWIFT's timesteps file has this step finishing after %s, so the hang may have been a pause.", Milliseconds(t.WallClock))
	case t.Dead != nil && *t.Dead*1e6 < float64(r.Lost)/2:
		say("SWIFT's threads idled for only %s, so other work hid most of this waiting.", Milliseconds(*t.Dead))
	}
}

func trustReplay(r *Report, say func(string, ...any)) {
	p, format := r.Replay, r.Unit.Format
	if p.CoresPerThread > 0 && p.CoresPerThread < 1 {
		say("Threads had only %.2g of a core each, so these times show crowding more than MPI.", p.CoresPerThread)
	}
	if p.Folded {
		say("%d ranks were folded onto %s, so they share queues that the original did not.", r.Ranks, words.Count(p.Processes, "process"))
	}
	if l := p.Lateness; l != nil {
		kept := "kept"
		if l.P99 > r.Threshold {
			kept = "fell behind"
		}
		say("The replay %s its pace: posts were %s late (p99 %s, max %s).", kept, format(l.P50), format(l.P99), format(l.Max))
	}
	if g := p.PollGap; g != nil {
		say("Polls of a request were %s apart (p99 %s, max %s).", format(g.P50), format(g.P99), format(g.Max))
	}
	switch {
	case r.ClockError == nil:
		say("The clocks' offsets were not measured.")
	case *r.ClockError == 0:
		say("All ranks read one clock.")
	default:
		say("Clocks agree to %s.", format(*r.ClockError))
	}
	if p.CoresPerThread >= 1 {
		say("Each process called MPI from %s, with a core for each.", words.Count(p.Threads, "thread"))
	}
	if p.Cold {
		say("The first pass was cold, so it includes MPI's set-up.")
	}
}

// UnitNote says what was assumed if the times are in ticks, and is empty otherwise.
func (r *Report) UnitNote() string {
	if r.Unit != traffic.Ticks {
		return ""
	}
	return fmt.Sprintf("Times are in ticks, and the threshold of %s assumes %g GHz; give --tick-rate or --swift-output for real times.",
		r.Unit.Format(r.Threshold), assumedGHz)
}
