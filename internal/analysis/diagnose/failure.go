package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// failures returns what went wrong, with the rank to look at first.
func (d *diagnosis) failures() []finding.Finding {
	found := d.corruptions()
	in := func(states ...traffic.State) (processes []int) {
		for i, e := range d.step.Replay.Processes {
			if slices.Contains(states, e.State) {
				processes = append(processes, i)
			}
		}
		return processes
	}
	switch failed, dead, missing := in(traffic.Failed), in(traffic.Vanished, traffic.Interrupted), in(traffic.Missing); {
	case len(failed) > 0:
		return append(found, d.failedCall(failed, dead))
	case len(in(traffic.Hung)) > 0:
		return append(found, d.hang(in(traffic.Vanished), missing))
	case len(missing) > 0:
		return append(found, d.failure(finding.Incomplete, d.rankOf(missing[0]), gatherAdvice,
			"%s left no record in this folder.", english.Plural(len(missing), "process", "processes")))
	case len(dead) > 0:
		return append(found, d.death(dead))
	case d.Stop != traffic.Never:
		return append(found, d.failure(finding.Incomplete, 0, "Copy the result again.", "The records of the pass are not whole."))
	}
	return found
}

const gatherAdvice = "If the hosts share no file system, give analyze the result folder of each."

// rankOf is the first logged rank of a process.
func (d *diagnosis) rankOf(process int) int {
	if ranks := d.step.Replay.Setup.Processes[process].Ranks; len(ranks) > 0 {
		return ranks[0]
	}
	return 0
}

// failure charges the time from the last completion to the end of the records.
func (d *diagnosis) failure(cause finding.Cause, rank int, advice, format string, args ...any) finding.Finding {
	f := finding.Finding{Cause: cause, Rank: rank, Evidence: fmt.Sprintf(format, args...), Advice: advice}
	var last traffic.Time
	for i := range d.Messages {
		if done := d.Messages[i].Recv.Done; done <= d.Stop {
			last = max(last, done)
		}
	}
	if d.Stop != traffic.Never && d.Stop > last {
		f.Time, f.When = d.Stop-last, interval.Set{{Start: last, End: d.Stop}}
	}
	return f
}

// corruptions names the sender: the receiver has shown that it reads what it is given.
func (d *diagnosis) corruptions() (found []finding.Finding) {
	for _, c := range d.step.Replay.Corruptions {
		m := &d.Messages[c.Message]
		if slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Rank == int(m.Src) }) {
			continue
		}
		what := fmt.Sprintf("has a wrong byte at offset %d of %d", c.Offset, m.Size)
		if c.Length != m.Size {
			what = fmt.Sprintf("arrived with %d bytes, not %d, and is wrong from offset %d", c.Length, m.Size, c.Offset)
		}
		found = append(found, finding.Finding{Cause: finding.Corrupt, Rank: int(m.Src),
			Evidence: fmt.Sprintf("The message %s %s.", d.name(c.Message), what),
			Advice:   "Trust no run on this set-up. Try another transport, check the two hosts, and tell MPI's maintainers."})
	}
	return found
}

const deathAdvice = "Look for the out-of-memory killer or a crash in that host's logs."

// failedCall explains the first error. Over a network, the death of a rank
// shows as an error in the calls of its peers.
func (d *diagnosis) failedCall(failed, dead []int) finding.Finding {
	endings := d.step.Replay.Processes
	first := slices.MinFunc(failed, func(a, b int) int { return cmp.Compare(endings[a].Seen, endings[b].Seen) })
	e := endings[first]
	for _, process := range dead {
		for _, rank := range d.step.Replay.Setup.Processes[process].Ranks {
			if seen := endings[process].Seen; seen < e.Seen && strings.Contains(e.Error, fmt.Sprintf(" with peer %d (", rank)) {
				return d.failure(finding.Incomplete, rank, deathAdvice,
					"The records of rank %d stop at %s, so it was most likely killed. After that, in %s, %s.", rank, show(seen), e.Phase, e.Error)
			}
		}
	}
	return d.failure(finding.Incomplete, d.rankOf(first), "Mend what the error names, and replay again.", "In %s, %s.", e.Phase, e.Error)
}

// death names the process that fell silent first: a launcher ends the others only after it.
func (d *diagnosis) death(dead []int) finding.Finding {
	// A survivor may have been off its core for a time slice when the launcher killed it.
	// Of those that fell silent that close together, one that died inside a post comes first.
	const slice = 20_000_000
	endings := d.step.Replay.Processes
	silence := func(process int) traffic.Time {
		if e := endings[process]; e.InPost && e.State == traffic.Vanished {
			return e.Seen - slice
		}
		return endings[process].Seen
	}
	first := slices.MinFunc(dead, func(a, b int) int { return cmp.Compare(silence(a), silence(b)) })
	if seen := slices.IndexFunc(endings, func(e traffic.Ending) bool { return e.DiedFirst && e.State == traffic.Vanished }); seen >= 0 {
		first = seen
	}
	e, rank := endings[first], d.rankOf(first)
	if e.State == traffic.Interrupted {
		return d.failure(finding.Incomplete, rank, "Replay again and let it finish; a batch job may need more time.",
			"The job was ended by %s in %s; rank %d got it first.", e.Error, e.Phase, rank)
	}
	return d.failure(finding.Incomplete, rank, deathAdvice,
		"Rank %d was the first whose records stop without a word, at %s in %s: it was killed, or is still running.", rank, show(e.Seen), e.Phase)
}

const hangAdvice = "'mpistalls reduce --while hang' makes a reproducer, and 'mpistalls sweep' looks for a setting that avoids it."

func (d *diagnosis) hang(silent, missing []int) finding.Finding {
	endings := d.step.Replay.Processes
	for process, e := range endings {
		if rank := d.rankOf(process); e.Stuck > 0 {
			return d.failure(finding.Hang, rank, hangAdvice, "A thread of rank %d had been inside one MPI call for %s, in %s.", rank, show(e.Stuck), e.Phase)
		}
	}
	if len(silent) > 0 {
		rank := d.rankOf(silent[0])
		return d.failure(finding.Hang, rank, "Look at that rank's host and process.",
			"Rank %d showed no life while the others waited: it was stopped or killed, or its host froze.", rank)
	}
	if len(missing) > 0 {
		rank := d.rankOf(missing[0])
		return d.failure(finding.Hang, rank, gatherAdvice, "The replay hung, and rank %d left no record in this folder.", rank)
	}
	return d.stuckMessage()
}

// stuckMessage explains a hang in which every rank was alive and polling.
func (d *diagnosis) stuckMessage() finding.Finding {
	oldest, open := int32(-1), 0
	for i := range d.Messages {
		if m := &d.Messages[i]; m.Ready() != traffic.Never && max(m.Send.Done, m.Recv.Done) == traffic.Never {
			if open++; oldest < 0 || m.Ready() < d.Messages[oldest].Ready() {
				oldest = int32(i)
			}
		}
	}
	if oldest < 0 {
		endings := d.step.Replay.Processes
		first := slices.IndexFunc(endings, func(e traffic.Ending) bool { return e.State == traffic.Hung })
		return d.failure(finding.Hang, d.rankOf(first), hangAdvice, "No message of the log was under way when the replay hung, in %s.", endings[first].Phase)
	}
	m := &d.Messages[oldest]
	rank, state := m.Src, "its send completed, but it never arrived"
	if m.Send.Done == traffic.Never && m.Recv.Done == traffic.Never {
		state = "neither end completed"
	} else if m.Send.Done == traffic.Never {
		state = "it arrived, but its send never completed"
	}
	return d.failure(finding.Hang, int(rank), hangAdvice, "%s had both ends posted and did not finish. The oldest is %s: %s.",
		english.Plural(open, "message", ""), d.name(oldest), state)
}
