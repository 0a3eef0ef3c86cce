package diagnose

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// timeSlice is how long a survivor may have been off its core when the launcher killed it.
const timeSlice = 20_000_000

// Failures returns what went wrong in a pass whose records stop at end, with the
// rank to look at first. How the processes ended, where that is known, is stronger
// evidence than the requests that they left open.
func Failures(s *traffic.Step, p *traffic.Pass, open []Waiting, end traffic.Time) []finding.Finding {
	d := &diagnosis{step: s, Pass: p, waiting: open, endings: s.Endings()}
	if d.endings == nil {
		return d.fromRequests(end)
	} else if !p.Last {
		return nil
	}
	found, endings := d.corruptions(), d.endings
	failed, dead, missing := d.firstToEnd(traffic.Failed), d.firstToEnd(traffic.Vanished, traffic.Interrupted), d.in(traffic.Missing)
	cause, rank, facts := finding.Incomplete, 0, any(finding.CutPass{})
	switch {
	// Over a network, the death of a rank shows as an error in the calls of its peers.
	// A process that fails waits before it ends the job, so the living are seen after it.
	case failed >= 0 && dead >= 0 && endings[dead].Seen < endings[failed].Seen:
		rank, facts = d.rankOf(dead), finding.Death{Ending: endings[dead], Witness: &endings[failed]}
	case failed >= 0:
		rank, facts = d.rankOf(failed), finding.CallFailed{Ending: endings[failed]}
	case len(d.in(traffic.Hung)) > 0:
		cause = finding.Hang
		rank, facts = d.hang(missing)
		if stuck, ok := facts.(finding.StuckMessages); ok && stuck.Count == 0 && len(open) > 0 {
			return append(found, d.fromRequests(end)...)
		}
	case len(missing) > 0:
		rank, facts = d.rankOf(missing[0]), finding.NoRecords{Processes: len(missing)}
	case dead >= 0:
		rank, facts = d.rankOf(dead), d.death(dead)
	case d.Stop == traffic.Never:
		return found
	}
	f := finding.Finding{Cause: cause, Rank: rank, Facts: facts}
	if last := d.lastCompletion(); d.Stop != traffic.Never && d.Stop > last {
		f.Time, f.When = d.Stop-last, interval.Set{{Start: last, End: d.Stop}}
	}
	return append(found, f)
}

func (d *diagnosis) lastCompletion() (last traffic.Time) {
	for i := range d.Messages {
		if done := d.Messages[i].Recv.Done; done <= d.Stop {
			last = max(last, done)
		}
	}
	return last
}

// in lists the processes that ended in one of some states.
func (d *diagnosis) in(states ...traffic.State) (processes []int) {
	for i, e := range d.endings {
		if slices.Contains(states, e.State) {
			processes = append(processes, i)
		}
	}
	return processes
}

// firstToEnd is the earliest of the processes in some states, or -1. A launcher ends
// the others only after it. A witness settles the order; else the last signs of life
// do, and of those within a time slice, a death inside a post comes first.
func (d *diagnosis) firstToEnd(states ...traffic.State) int {
	ended := func(process int) traffic.Time {
		switch e := d.endings[process]; {
		case e.State == traffic.Vanished && e.DiedFirst:
			return -traffic.Never
		case e.State == traffic.Vanished && e.InPost:
			return e.Seen - timeSlice
		default:
			return e.Seen
		}
	}
	if processes := d.in(states...); len(processes) > 0 {
		return slices.MinFunc(processes, func(a, b int) int { return cmp.Compare(ended(a), ended(b)) })
	}
	return -1
}

// rankOf is the first logged rank of a process.
func (d *diagnosis) rankOf(process int) int {
	if ranks := d.step.Replay.Setup.Processes[process].Ranks; len(ranks) > 0 {
		return ranks[0]
	}
	return 0
}

// corruptions names the sender: the receiver has shown that it reads what it is given.
func (d *diagnosis) corruptions() (found []finding.Finding) {
	for _, c := range d.step.Replay.Corruptions {
		if m := d.envelope(c.Message); !slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Rank == m.From }) {
			found = append(found, finding.Finding{Cause: finding.Corrupt, Rank: m.From,
				Facts: finding.WrongPayload{Message: m, Offset: c.Offset, Length: c.Length}})
		}
	}
	return found
}

func (d *diagnosis) death(process int) any {
	e, limit := d.endings[process], d.step.Replay.Setup.MPI.Limit()
	const ownOneIn = 100 // MPI has a few requests of its own.
	if n := d.pending(process); e.State == traffic.Vanished && limit.Requests > 0 && n >= limit.Requests-limit.Requests/ownOneIn {
		return finding.LimitReached{Limit: limit, Reached: n}
	}
	return finding.Death{Ending: e}
}

// hang goes from the strongest evidence to the weakest.
func (d *diagnosis) hang(missing []int) (rank int, facts any) {
	endings, silent := d.endings, d.in(traffic.Vanished)
	switch stuck := slices.IndexFunc(endings, func(e traffic.Ending) bool { return e.Stuck > 0 }); {
	case stuck >= 0:
		rank, facts = d.rankOf(stuck), finding.StuckInCall{Ending: endings[stuck]}
	case len(silent) > 0:
		return d.rankOf(silent[0]), finding.NoLife{}
	case len(missing) > 0:
		return d.rankOf(missing[0]), finding.NoRecords{Processes: len(missing)}
	default:
		rank, facts = d.stuckMessages()
	}
	if limit := d.step.Replay.Setup.MPI.Limit(); limit.Unreceived > 0 {
		if sender, n := d.mostUnreceived(); n >= limit.Unreceived {
			return sender, finding.LimitReached{Limit: limit, Reached: n}
		}
	}
	return rank, facts
}

// stuckMessages explains a hang in which every rank was alive and polling. The
// receiver has shown that it takes what arrives, so the sender is named.
func (d *diagnosis) stuckMessages() (rank int, facts finding.StuckMessages) {
	first, since := d.in(traffic.Hung)[0], traffic.Never
	rank, facts.Phase = d.rankOf(first), d.endings[first].Phase
	for i := range d.Messages {
		if m := &d.Messages[i]; m.Ready() != traffic.Never && max(m.Send.Done, m.Recv.Done) == traffic.Never {
			if facts.Count++; m.Ready() < since {
				rank, since = int(m.Src), m.Ready()
				facts.Oldest, facts.Sent, facts.Arrived = d.envelope(int32(i)), m.Send.Done != traffic.Never, m.Recv.Done != traffic.Never
			}
		}
	}
	return rank, facts
}
