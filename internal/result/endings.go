package result

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/journal"
	"github.com/mpistalls/mpistalls/internal/trace"
)

func (r *replay) lastPass() int { return r.passes[len(r.passes)-1] }

func (r *replay) endings() []trace.Ending {
	states := map[journal.State]trace.State{journal.Finished: trace.Finished, journal.Hung: trace.Hung,
		journal.Interrupted: trace.Interrupted, journal.Failed: trace.Failed}
	endings := make([]trace.Ending, len(r.journals))
	for process, f := range r.journals {
		if f == nil {
			endings[process] = trace.Ending{State: trace.Missing, Seen: trace.Never}
			continue
		}
		e := trace.Ending{State: states[f.State], Phase: journal.Text(f.Phase[:]), Error: journal.Text(f.Error[:]),
			Seen: r.timer(r.lastPass(), process)(f.LastSeen()), Stuck: trace.Time(max(0, f.Stuck))}
		e.InPost = slices.ContainsFunc(f.Threads[:], func(t journal.Thread) bool { return t.Inside == int64(journal.PostCall) })
		e.DiedFirst = slices.Contains(r.seenDying, process)
		switch {
		case slices.Contains(r.silent, process) && e.State != trace.Failed && (e.State != trace.Hung || e.Stuck == 0):
			e.State, e.Error = trace.Vanished, ""
		case e.State != "":
		case r.gaveUp:
			e.State, e.Error = trace.Interrupted, "the end of the job"
		default:
			e.State = trace.Vanished
		}
		endings[process] = e
	}
	return endings
}

func (r *replay) corruptions() (all []trace.Corruption) {
	for process, f := range r.journals {
		if f == nil || r.lastPass() >= len(f.Summaries) {
			continue
		}
		h := &f.Summaries[r.lastPass()]
		for _, c := range h.Corruptions[:min(max(0, h.Corrupted), int64(len(h.Corruptions)))] {
			if c.Request >= 0 && c.Request < f.Requests {
				all = append(all, trace.Corruption{Message: r.ends[process][c.Request].message, Offset: c.Offset, Length: c.Length})
			}
		}
	}
	return all
}
