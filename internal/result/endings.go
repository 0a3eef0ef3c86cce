package result

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/traffic"
)

func (r *replay) lastPass() int { return r.passes[r.timed-1] }

func (r *replay) endings() []traffic.Ending {
	states := map[tracefile.State]traffic.State{tracefile.Finished: traffic.Finished, tracefile.Hung: traffic.Hung,
		tracefile.Interrupted: traffic.Interrupted, tracefile.Failed: traffic.Failed}
	endings := make([]traffic.Ending, len(r.traces))
	for process, f := range r.traces {
		if f == nil {
			endings[process] = traffic.Ending{State: traffic.Missing, Seen: traffic.Never}
			continue
		}
		e := traffic.Ending{State: states[f.State], Phase: tracefile.Text(f.Phase[:]), Error: tracefile.Text(f.Error[:]),
			Seen: r.timer(r.lastPass(), process)(f.LastSeen()), Stuck: traffic.Time(max(0, f.Stuck))}
		e.InPost = slices.ContainsFunc(f.Threads[:], func(t tracefile.Thread) bool { return t.Inside == int64(tracefile.PostCall) })
		e.DiedFirst = slices.Contains(r.seenDying, process)
		switch {
		case slices.Contains(r.silent, process) && e.State != traffic.Failed && (e.State != traffic.Hung || e.Stuck == 0):
			e.State, e.Error = traffic.Vanished, ""
		case e.State != "":
		case f.Control.Interim != 0 && !e.DiedFirst: // Its guard was killed with it, so nothing says when.
			e.State, e.Seen = traffic.Interrupted, traffic.Never
		case r.gaveUp:
			e.State, e.Error = traffic.Interrupted, "the end of the job"
		default:
			e.State = traffic.Vanished
		}
		endings[process] = e
	}
	return endings
}

func (r *replay) corruptions() (all []traffic.Corruption) {
	for process, f := range r.traces {
		if f == nil || r.lastPass() >= len(f.Summaries) {
			continue
		}
		h := &f.Summaries[r.lastPass()]
		for _, c := range h.Corruptions[:min(max(0, h.Corrupted), int64(len(h.Corruptions)))] {
			if c.Request >= 0 && c.Request < f.Requests {
				all = append(all, traffic.Corruption{Message: r.ends[process][c.Request].message(), Offset: c.Offset, Length: c.Length})
			}
		}
	}
	return all
}
