package prose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// replayFacts explains what a replay's pass lost.
func (w writer) replayFacts(f *finding.Finding) (evidence, advice string) {
	switch facts := f.Facts.(type) {
	case finding.Stretches:
		evidence = fmt.Sprintf(map[finding.Cause]string{
			finding.Starved:     "While work waited, a thread of rank %d was ready to run but had no core %s.",
			finding.FirstUse:    "In this cold pass, rank %d's first messages to its peers were held up %s. Later ones were not.",
			finding.Unexplained: "Messages to rank %d were overdue %s. No long call, lost CPU or queue accounts for it.",
		}[f.Cause], f.Rank, w.stretches(f.When))
	case finding.LongCall:
		evidence = w.longCall(facts)
	case finding.SlowCalls:
		evidence = fmt.Sprintf("%s of rank %d's %s %s ran long. Added up, such calls took %s.", humanize.Comma(int64(facts.Slow)), f.Rank,
			humanize.Comma(int64(facts.All)), [finding.CallKinds]string{"send calls", "receive calls", "successful tests"}[facts.Kind], w.time(facts.Time))
	case finding.Unpolled:
		evidence = fmt.Sprintf("Calls were short, but requests of rank %d went untested %s.", f.Rank, w.stretches(f.When))
		if facts.Computing > 0 {
			evidence += fmt.Sprintf(" Workers were computing for %s of it.", w.time(facts.Computing))
		} else if facts.Others > 0 {
			evidence += fmt.Sprintf(" Its pollers had up to %s to go through.", words.Count(facts.Others, "other request"))
		}
	case finding.Search:
		evidence = w.matchQueue(f.Rank, facts)
	case finding.Burst:
		evidence = fmt.Sprintf("Rank %d had %s or more requests under way at once.", f.Rank, humanize.Comma(int64(facts.Peak)))
		if !f.BlamesMPI() {
			return evidence + " They drained at the path's normal rate.", "To shorten a backlog, send less at once, or use a faster path."
		}
		evidence += fmt.Sprintf(" They took %.0f times as long as they would one by one on an idle path.", f.Slowdown)
	default:
		return "", ""
	}
	setup := &w.step.Replay.Setup
	if f.Cause == finding.Starved && slices.ContainsFunc(setup.Processes, traffic.Process.Crowded) {
		return evidence, "Threads outnumber cores here. Replay on more cores, or with --fold and one process for each core."
	}
	if advice = replayAdvice[f.Cause][anyMPI] + replayAdvice[f.Cause][setup.MPI.Family] + "."; f.Cause == finding.Backlog && w.fromSWIFT() {
		advice = join(advice, messageLimit)
	}
	return evidence, advice
}

func (w writer) stretches(when interval.Set) string {
	longest := slices.MaxFunc(when, func(a, b interval.Span) int { return cmp.Compare(a.Length(), b.Length()) })
	text := fmt.Sprintf("for %s, starting at %s", w.time(longest.Length()), w.time(longest.Start))
	if len(when) > 1 {
		return fmt.Sprintf("%s. The longest lasted %s", words.Times(len(when)), text)
	}
	return text
}

func (w writer) longCall(c finding.LongCall) string {
	e, name := c.Event, c.Function
	if c.Message != nil {
		name += fmt.Sprintf(" (%s)", c.Message)
	}
	text := fmt.Sprintf("One %s took %s, starting at %s. It spent %s on the CPU", name, w.time(e.End-e.Start), w.time(e.Start), w.time(e.End-e.Start-e.Queued-e.Blocked))
	if e.Blocked >= w.Threshold {
		text += " and " + w.time(e.Blocked) + " asleep"
	}
	if c.First {
		text += ". It was the first message of that pair"
	}
	if c.Others > 0 {
		text += ". " + words.Count(c.Others, "other call") + " ran long too"
	}
	return text + "."
}

func (w writer) matchQueue(rank int, s finding.Search) string {
	each := w.step.Replay.Idle.Search
	text := fmt.Sprintf("%s messages to rank %d came out of order. Each had to pass %s queue entries on average (at most %s). "+
		"An entry costs %.1f ns or more in this MPI. That makes %s in all.", humanize.Comma(s.Messages), rank,
		humanize.Comma(s.Entries/s.Messages), humanize.Comma(s.Deepest), each, w.time(traffic.Time(each*float64(s.Entries))))
	if s.Peak > 0 {
		text += fmt.Sprintf(" MPI_T saw a queue of %s.", humanize.Comma(s.Peak))
	}
	return text
}

const anyMPI = "any"

// replayAdvice holds what to try for each cause: with any MPI, and then by family.
var replayAdvice = map[finding.Cause]map[string]string{
	finding.SlowCall: {
		anyMPI:          "If it recurs, 'mpistalls reduce --while slow-call' makes a reproducer for MPI's maintainers",
		traffic.OpenMPI: ". But first try OMPI_MCA_btl_vader_single_copy_mechanism=none (smsc=^cma in version 5), or another PML",
		traffic.MPICH:   ". But first try another UCX_RNDV_THRESH, or another provider",
	},
	finding.Starved: {anyMPI: "Something else took the core. Keep other processes off it, and bind each rank to its own"},
	finding.PollDelay: {
		anyMPI:        "Poll more often: try --poll testsome, shorter tasks, or more pollers",
		traffic.MPICH: ". Meanwhile, MPIR_CVAR_ASYNC_PROGRESS=1 (I_MPI_ASYNC_PROGRESS=1 in Intel MPI) keeps data moving",
	},
	finding.MatchQueue: {
		anyMPI:          "Post receives in the order of the sends, or spread the tags over more communicators",
		traffic.OpenMPI: ". Or use UCX, which matches by hash (--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any)",
	},
	finding.Backlog: {
		anyMPI:          "Let 'mpistalls sweep' try other values of --sync-limit, --window",
		traffic.OpenMPI: " and the btl eager limits",
		traffic.MPICH:   " and UCX_RNDV_THRESH",
	},
	finding.FirstUse: {
		anyMPI:          "It is the cost of connecting, which a program pays once",
		traffic.OpenMPI: ". Set OMPI_MCA_mpi_preconnect_all=1 to move it into MPI_Init",
	},
	finding.Unexplained: {anyMPI: "Look at the network between the hosts, and see with --repeat whether it recurs"},
}
