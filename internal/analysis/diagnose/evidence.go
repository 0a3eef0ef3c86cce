package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

func show(t traffic.Time) string { return traffic.Nanoseconds.Format(t) }

func (d *diagnosis) name(message int32) string {
	m := &d.Messages[message]
	return fmt.Sprintf("%s %d→%d, tag %d", d.step.Subtypes[m.Subtype], m.Src, m.Dst, m.Tag)
}

func (d *diagnosis) evidence(c culprit, when interval.Set) string {
	longest := slices.MaxFunc(when, func(a, b interval.Span) int { return cmp.Compare(a.Length(), b.Length()) })
	stretches := fmt.Sprintf("for %s at %s", show(longest.Length()), show(longest.Start))
	if len(when) > 1 {
		stretches = fmt.Sprintf("%s, the longest %s", words.Times(len(when)), stretches)
	}
	switch c.cause {
	case finding.SlowCall:
		return d.slowEvidence(c.rank)
	case finding.Starved:
		return fmt.Sprintf("A thread of rank %d was runnable but not running while work waited, %s.", c.rank, stretches)
	case finding.PollDelay:
		return d.pollEvidence(c.rank, when, stretches)
	case finding.MatchQueue:
		return d.searchEvidence(c.rank)
	case finding.Backlog:
		return d.backlogEvidence(c.rank, when)
	case finding.FirstUse:
		return fmt.Sprintf("In this cold pass, rank %d's first messages to its peers were held up %s, and later ones were not.", c.rank, stretches)
	}
	return fmt.Sprintf("Messages to rank %d were overdue %s, with no long call, lost CPU or queue to account for it.", c.rank, stretches)
}

func (d *diagnosis) slowEvidence(rank int32) string {
	calls := d.ranks[rank].slowCalls
	e := slices.MaxFunc(calls, func(a, b *traffic.Event) int { return cmp.Compare(a.End-a.Start-a.Queued, b.End-b.Start-b.Queued) })
	call := "MPI_Testsome"
	if e.Message >= 0 {
		m := &d.Messages[e.Message]
		switch call = "MPI_Isend"; {
		case e.Kind == traffic.TestCall:
			call = "MPI_Test"
		case m.Send.Posted != e.Start:
			call = "MPI_Irecv"
		case m.Sync:
			call = "MPI_Issend"
		}
		call += " (" + d.name(e.Message) + ")"
	}
	text := fmt.Sprintf("One %s took %s at %s, with %s on the CPU", call, show(e.End-e.Start), show(e.Start), show(e.End-e.Start-e.Queued-e.Blocked))
	if e.Blocked >= d.threshold {
		text += " and " + show(e.Blocked) + " asleep"
	}
	if d.isFirst(e.Message) {
		text += "; it was the first message of that pair"
	}
	if len(calls) > 1 {
		text += "; " + english.Plural(len(calls)-1, "other call", "") + " ran long too"
	}
	return text + "."
}

func (d *diagnosis) pollEvidence(rank int32, when interval.Set, stretches string) string {
	var computing interval.Builder
	for _, e := range d.ranks[rank].events {
		if e.Kind == traffic.Compute {
			computing.Add(e.Start, e.End)
		}
	}
	text := fmt.Sprintf("Calls were short, but requests of rank %d went untested %s", rank, stretches)
	if inside, _ := when.Split(computing.Set()); len(inside) > 0 {
		return fmt.Sprintf("%s; workers were computing for %s of it.", text, show(inside.Length()))
	}
	waiting := 0
	for _, span := range when {
		waiting = max(waiting, d.loadOf(rank).waiting(span.Start))
	}
	return fmt.Sprintf("%s; its pollers had up to %s other requests to go through.", text, humanize.Comma(int64(waiting)))
}

func (d *diagnosis) searchEvidence(rank int32) string {
	s, each := d.ranks[rank].search, d.step.Replay.Idle.Search
	text := fmt.Sprintf("%s messages to rank %d came out of order, and each had to pass %s queue entries on average (at most %s); "+
		"an entry costs %.1f ns or more in this MPI, or %s in all", humanize.Comma(s.messages), rank,
		humanize.Comma(s.entries/s.messages), humanize.Comma(s.deepest), each, show(traffic.Time(each*float64(s.entries))))
	if peak := max(d.Counters["peak-mpi-posted-queue"], d.Counters["peak-mpi-unexpected-queue"]); peak > 0 {
		text += fmt.Sprintf("; MPI_T saw a queue of %s", humanize.Comma(peak))
	}
	return text + "."
}

func (d *diagnosis) backlogEvidence(rank int32, when interval.Set) string {
	const samples = 64
	l := d.loadOf(rank)
	var peak, completed int
	var work traffic.Time
	for _, span := range when {
		for i := range traffic.Time(samples) {
			count, _ := l.underWay(span.Start + span.Length()/samples*i)
			peak = max(peak, count)
		}
		before, costBefore := l.done.upTo(span.Start)
		after, costAfter := l.done.upTo(span.End)
		completed, work = completed+after-before, work+costAfter-costBefore
	}
	return fmt.Sprintf("Rank %d had %s or more requests under way at once, and completed %s in that time, which one by one on an idle path take %s.",
		rank, humanize.Comma(int64(peak)), humanize.Comma(int64(completed)), show(work))
}

// advice holds what to try for each cause: with any MPI, and then by family.
var advice = map[finding.Cause]map[string]string{
	finding.SlowCall: {
		"any":     "If it recurs, 'mpistalls reduce --while slow-call' makes a reproducer for MPI's maintainers",
		"openmpi": "; first try OMPI_MCA_btl_vader_single_copy_mechanism=none (smsc=^cma in version 5), or another PML",
		"mpich":   "; first try another UCX_RNDV_THRESH, or another provider",
	},
	finding.Starved: {"any": "Something else took the core: keep other processes off it, and bind each rank to its own"},
	finding.PollDelay: {
		"any":   "Poll more often: try --poll testsome, shorter tasks, or more pollers",
		"mpich": "; MPIR_CVAR_ASYNC_PROGRESS=1 keeps data moving meanwhile",
	},
	finding.MatchQueue: {
		"any":     "Post receives in the order of the sends, or spread the tags over more communicators",
		"openmpi": "; OMPI_MCA_pml=ucx matches by hash",
	},
	finding.Backlog: {
		"any":     "Let 'mpistalls sweep' try other values of --sync-limit (SWIFT's mpi_message_limit), --window",
		"openmpi": " and the btl eager limits",
		"mpich":   " and UCX_RNDV_THRESH",
	},
	finding.FirstUse: {
		"any":     "It is the cost of connecting, which a warm-up pass hides",
		"openmpi": "; OMPI_MCA_mpi_preconnect_all=1 moves it into MPI_Init",
	},
	finding.Unexplained: {"any": "Look at the network between the hosts, and see with --repeat whether it recurs"},
}

func (d *diagnosis) advice(c finding.Cause) string {
	if c == finding.Starved && slices.ContainsFunc(d.step.Replay.Setup.Processes, traffic.Process.Crowded) {
		return "Threads outnumber cores here: replay on more cores, or with --fold and one process for each core."
	}
	if c == finding.Backlog && d.step.Replay.Setup.Flags["pace"] == "asap" {
		return "Posting everything at once always makes a backlog; compare its length between set-ups, or replay at the log's pace."
	}
	return advice[c]["any"] + advice[c][d.step.Replay.Setup.MPI.Family] + "."
}
