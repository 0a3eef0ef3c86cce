package prose

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Percent writes a share of a whole, with a decimal if it is small.
func Percent(part, whole traffic.Time) string {
	share := 100 * float64(part) / float64(max(1, whole))
	if 0 < share && share < 9.95 {
		return fmt.Sprintf("%.1f%%", share)
	}
	return fmt.Sprintf("%.0f%%", share)
}

func matters(f finding.Finding) bool {
	facts, recorded := f.Facts.(*finding.Recorded)
	return recorded && !facts.Minor
}

// programCauses take the ranks as %s.
var programCauses = map[finding.Cause]string{
	finding.LateSender:     "%s sent late",
	finding.LateReceiver:   "%s posted receives late",
	finding.LateCollective: "%s came late to collectives",
	finding.SlowCollective: "collectives ran long on %s after all had entered",
	finding.NoProgress:     "messages could not move while %s stayed out of MPI",
	finding.SlowCall:       "MPI calls ran long on %s",
	finding.Starved:        "%s had no core to run on",
	finding.PollDelay:      "%s slept between tests while messages were ready",
	finding.Backlog:        "%s waited for data to cross a slow or crowded path",
	finding.Unexplained:    "%s waited for something that the records do not show",
}

// programCause names the rank only if it stands out.
func (w writer) programCause(f *finding.Finding) string {
	who, site, rest := fmt.Sprintf("rank %d", f.Rank), "", ""
	if !f.StandsOut && w.Ranks > 1 {
		who, rest = "some ranks", " No one rank stands out."
	}
	if f.Site != "" {
		site = " (" + f.Site + ")"
	}
	return fmt.Sprintf("The largest loss is %s: %s%s.%s", w.time(f.Time), fmt.Sprintf(programCauses[f.Cause], who), site, rest)
}

// programFacts explains a finding about a recording.
func (w writer) programFacts(f *finding.Finding) (evidence, advice string) {
	facts, recorded := f.Facts.(*finding.Recorded)
	if !recorded {
		return "", ""
	}
	waited := facts.WaitedIn
	if facts.WaitedAt != "" && facts.WaitedAt != f.Site {
		waited += " (" + facts.WaitedAt + ")"
	}
	switch call := cmp.Or(facts.Function, "its call"); f.Cause {
	case finding.LateSender, finding.LateReceiver, finding.LateCollective:
		if call == waited {
			call = "it"
		}
		evidence = fmt.Sprintf("Others waited in %s until rank %d reached %s.", waited, f.Rank, call)
	case finding.NoProgress:
		evidence = fmt.Sprintf("Both ends were posted, but %s could not end until rank %d called MPI again.", waited, f.Rank)
	case finding.SlowCall:
		evidence = fmt.Sprintf("%s ran long on rank %d with no other rank to wait for.", call, f.Rank)
		if facts.Shared {
			evidence = fmt.Sprintf("%s ran long with both ends in MPI. The records do not show which end held it up.", call)
		}
	case finding.SlowCollective:
		evidence = call + " went on long after its last member had entered."
		if f.StandsOut {
			evidence += fmt.Sprintf(" It ended a steady time after rank %d entered, whoever came last.", f.Rank)
		}
	case finding.Starved:
		evidence = fmt.Sprintf("Rank %d was ready to run, but its core ran something else.", f.Rank)
	case finding.PollDelay:
		evidence = fmt.Sprintf("Rank %d slept between its calls of %s, after the other end had been posted.", f.Rank, call)
	case finding.Backlog:
		evidence = fmt.Sprintf("With both ends posted, rank %d waited in %s for %s.", f.Rank, call, humanize.Bytes(uint64(facts.Bytes)))
	default:
		evidence = fmt.Sprintf("Rank %d spent long in %s. The records do not show what for.", f.Rank, call)
	}
	if w.Recording != nil { // the figures are the whole run's
		evidence = join(evidence, w.recurrence(f, facts))
	}
	return evidence, w.programAdvice(f)
}

func (w writer) recurrence(f *finding.Finding, facts *finding.Recorded) string {
	text := fmt.Sprintf("It happened once, at %s.", w.time(f.Worst.Start))
	if facts.Count > 1 {
		text = fmt.Sprintf("It happened %s. The longest took %s, at %s.", words.Count(facts.Count, "time"), w.time(f.Worst.Length()), w.time(f.Worst.Start))
	}
	if facts.Followed >= w.Threshold {
		text += fmt.Sprintf(" Another %s of waiting followed from it.", w.time(facts.Followed))
	}
	return text
}

// programAdvices hold what to change for each cause: with any MPI, and then by family.
var programAdvices = map[finding.Cause]map[string]string{
	finding.LateSender:     {anyMPI: "Post that send earlier, or move work from the sender to the ranks that wait"},
	finding.LateReceiver:   {anyMPI: "Even out the work before that receive, or post it earlier"},
	finding.LateCollective: {anyMPI: "Even out the work before that call, or overlap the wait with a non-blocking collective"},
	finding.NoProgress: {
		anyMPI:          "Call MPI_Test now and then while computing",
		traffic.OpenMPI: ". Or raise the btl eager limit. On one host, btl_vader_single_copy_mechanism=cma lets the receiver fetch the message",
		traffic.MPICH:   ", or set MPIR_CVAR_ASYNC_PROGRESS=1 (I_MPI_ASYNC_PROGRESS=1 in Intel MPI) and leave a core free for it",
	},
	finding.SlowCall: {anyMPI: "Look for a tool in LD_PRELOAD. Then record the run on another transport or MPI, and compare the two"},
	finding.SlowCollective: {
		anyMPI:          "Time that collective alone with 'mpistalls bench'",
		traffic.OpenMPI: ", and try another algorithm (coll_tuned_use_dynamic_rules=1 and coll_tuned_*_algorithm)",
		traffic.MPICH:   ", and try another algorithm (MPIR_CVAR_*_INTRA_ALGORITHM)",
	},
	finding.Starved:     replayAdvice[finding.Starved],
	finding.PollDelay:   {anyMPI: "Sleep less between tests, or use MPI_Wait"},
	finding.Backlog:     {anyMPI: "Measure the path with 'mpistalls bench', and check that MPI uses the fast network. If it does, send less"},
	finding.Unexplained: {anyMPI: "One-sided and file calls are only timed. Look at the target rank or the file system"},
}

var rendezvousAdvice = map[string]string{
	anyMPI:          "Post that receive earlier, or even out the work",
	traffic.OpenMPI: ". Or let 'mpistalls sweep' look for a transport or eager limit that buffers it",
	traffic.MPICH:   ". Or raise the eager limit above that size (UCX_RNDV_THRESH)",
}

func (w writer) programAdvice(f *finding.Finding) string {
	advice := programAdvices[f.Cause]
	if f.Facts.(*finding.Recorded).Rendezvous {
		advice = rendezvousAdvice
	} else if excess := w.excessWork(f); excess > 0 {
		return fmt.Sprintf("Rank %d computed for %s longer than the average rank. Move work from it to the ranks that wait.", f.Rank, w.time(excess))
	}
	if f.Cause == finding.Unexplained {
		if function, _ := traffic.Lookup(f.Facts.(*finding.Recorded).Function); function.Class() != traffic.Timed && function.Class() != traffic.Joint {
			return "Look at that moment in 'mpistalls report', and record again to see whether it recurs."
		}
	}
	if f.Cause == finding.Starved && w.step.Program.Ranks[f.Rank].Threads > 1 {
		return "Give each of the rank's threads a core (mpirun binds a rank to one by default), and keep other processes off them."
	}
	return advice[anyMPI] + advice[w.step.Program.Setup.MPI.Family] + "."
}

// excessWork returns 0 unless a rank is late because it has more work in all. Posting earlier cannot cure that.
func (w writer) excessWork(f *finding.Finding) traffic.Time {
	// Where that is the only reason, the excess is half of the waiting on two ranks, and nearly all of it on many.
	const least = 3 // a part in this many
	if w.Recording == nil || !f.Cause.Late() || !f.StandsOut {
		return 0
	}
	for _, r := range w.Recording.Ranks {
		if excess := r.Compute - w.Budget.Compute; r.Rank == f.Rank && excess >= f.Time/least {
			return excess
		}
	}
	return 0
}
