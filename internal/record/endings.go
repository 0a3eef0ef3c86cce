package record

import (
	"time"

	"github.com/mpistalls/mpistalls/traffic"
)

// cutAlike ends all ranks where the first one's records end while the program runs on.
// Otherwise the others would seem to wait for messages that it never sent.
func cutAlike(ranks []traffic.Rank) traffic.Time {
	first := traffic.Ending{Seen: traffic.Never}
	for _, r := range ranks {
		if e := r.Ending; (e.State == traffic.Running || e.State == traffic.Stopped) && e.Seen < first.Seen {
			first = e
		}
	}
	for i := range ranks {
		r := &ranks[i]
		if e := r.Ending; e.State != "" && e.Seen > first.Seen {
			r.Start, r.End = min(r.Start, first.Seen), min(r.End, first.Seen)
			r.Ending = traffic.Ending{State: first.State, Seen: first.Seen, Stuck: max(0, e.Stuck-(e.Seen-first.Seen))}
		}
	}
	return first.Seen
}

// explainDeaths finds the rank that ended the job. A launcher then ends the others, and
// may follow its signal with SIGKILL before a wrapper has reported the first.
func explainDeaths(ranks []traffic.Rank) {
	var dead, signalled *traffic.Ending // the first of each
	for i := range ranks {
		if e := &ranks[i].Ending; e.State == traffic.Interrupted && (signalled == nil || e.Seen < signalled.Seen) {
			signalled = e
		}
	}
	for i := range ranks {
		e := &ranks[i].Ending
		killedWhole := e.State == traffic.Vanished && e.Error == ""
		switch {
		case killedWhole && signalled != nil && e.Seen >= signalled.Seen:
			e.State, e.Error = signalled.State, signalled.Error
		case killedWhole && signalled == nil: // That is also how MPICH's launcher ends a rank.
		case (e.State == traffic.Failed || e.State == traffic.Vanished) && (dead == nil || e.Seen < dead.Seen):
			dead = e
		}
	}
	// A rank that dumps its core is seen to end later than it failed.
	const dumping = traffic.Time(100 * time.Millisecond)
	if dead != nil {
		dead.DiedFirst = signalled == nil || dead.Seen < signalled.Seen+dumping
	}
}
