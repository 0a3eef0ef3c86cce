package analysis

import (
	"fmt"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
)

// happened completes "... because", with the rank as %d.
var happened = map[finding.Cause]string{
	finding.LateSender:   "rank %d posted its sends late",
	finding.LateReceiver: "rank %d posted its receives late",
	finding.SlowCall:     "single calls on rank %d ran long",
	finding.Starved:      "rank %d was kept off the CPU",
	finding.PollDelay:    "nobody on rank %d was polling",
	finding.MatchQueue:   "long match queues had to be searched on rank %d",
	finding.Backlog:      "messages queued behind others on rank %d",
	finding.FirstUse:     "rank %d's first messages to its peers were slow",
	finding.Unexplained:  "messages of rank %d were slow after both ends were posted",
}

// verdict says whether it is MPI at all, which rank, and what to do.
func verdict(r *Report) string {
	var sentences []string
	switch {
	case r.Failed():
		sentences = failureVerdict(r)
	case r.Schedule:
		sentences = []string{"This log is a schedule: it has posts and no completions, so it shows no waits.",
			"Run 'mpistalls replay' on it to see how MPI copes with this traffic."}
	case r.Messages == 0:
		sentences = []string{"No send in this step has a matching receive, so there is nothing to measure.", giveEveryRank}
	case len(r.Outliers) > 0:
		sentences = outlierVerdict(r)
	case len(r.Findings) == 0:
		sentences = quietVerdict(r)
	case r.Replay == nil:
		sentences = logVerdict(r)
	default:
		sentences = replayVerdict(r)
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

// cost writes "rank 1 posted its sends late, which cost 50 ms of the 62 ms span".
func cost(r *Report, f *finding.Finding) string {
	text := fmt.Sprintf(happened[f.Cause]+", which cost %s", f.Rank, r.Unit.Format(f.Time))
	if span := r.Passes[f.Pass].Span; f.Time <= span {
		text += fmt.Sprintf(" of the %s span", r.Unit.Format(span))
		if len(r.Passes) > 1 { // The summary's span is their median.
			text += fmt.Sprintf(" of pass %d", f.Pass+1)
		}
	}
	return text
}

func failureVerdict(r *Report) []string {
	f, subject, what := r.Findings[0], fmt.Sprintf("Step %d", r.Step), "hung"
	if r.Replay != nil {
		subject = "The replay"
	}
	switch f.Cause {
	case finding.Corrupt:
		what = "delivered wrong data"
	case finding.Incomplete:
		// A missing log or a Ctrl-C is no fault of its rank, so evidence that names the rank speaks alone.
		named := strings.Contains(strings.ToLower(f.Evidence), fmt.Sprintf("rank %d ", f.Rank))
		if what = "is incomplete"; r.Replay == nil || named {
			return []string{subject + " " + what + ".", f.Evidence, f.Advice}
		}
	}
	return []string{fmt.Sprintf("%s %s, and rank %d is the one to look at.", subject, what, f.Rank), f.Evidence, f.Advice}
}

func outlierVerdict(r *Report) []string {
	o := r.Outliers[0]
	sentences := []string{fmt.Sprintf("%s is slow: even its quickest messages take %s, against %s elsewhere.",
		strings.ToUpper(o.Name[:1])+o.Name[1:], r.Unit.Format(o.Floor), r.Unit.Format(o.Typical))}
	if r.Replay == nil && len(r.Findings) > 0 && IsLate(r.Findings[0].Cause) {
		sentences = append(sentences, "The largest loss is not MPI's, though: "+cost(r, &r.Findings[0])+".")
	}
	if r.Replay == nil {
		return append(sentences, "A log cannot tell slow transport from nobody polling, so replay this step on the same hosts.")
	}
	return append(sentences, "Check the network and the load there, or replay on other hosts to see whether it goes away.")
}

func quietVerdict(r *Report) []string {
	if r.Stalls.Count > 0 {
		return []string{fmt.Sprintf("Little was lost: %s stalled, the worst for %s, and no cause on any rank stands out.",
			words.Count(r.Stalls.Count, "message"), r.Unit.Format(r.Stalls.Max)), "Lower --threshold to look closer."}
	}
	text := fmt.Sprintf("The slowest message took %s once both ends were posted", r.Unit.Format(r.Transit.Max))
	if r.Replay == nil || r.Replay.Pace != asap { // which looks for no late ranks
		text += ", and no rank held another up by over " + r.Unit.Format(r.Threshold)
	}
	return []string{"Nothing stalled, so MPI is not the problem here.", text + "."}
}

func logVerdict(r *Report) []string {
	late, open := first(r.Findings, IsLate), first(r.Findings, isStall)
	switch {
	case open == nil:
		return []string{"This is not MPI: " + cost(r, late) + ".", late.Advice}
	case late != nil && late.Time >= open.Time:
		return []string{"The largest loss is not MPI's: " + cost(r, late) + ".", late.Advice,
			fmt.Sprintf("Messages to rank %d also lost %s once posted; only a replay can tell whether that is MPI.",
				open.Rank, r.Unit.Format(open.Time))}
	}
	sentences := []string{"The log cannot say whether this is MPI: " +
		fmt.Sprintf("for %s of the %s span, messages to rank %d were posted at both ends but not yet received.",
			r.Unit.Format(open.Time), r.Unit.Format(r.Span), open.Rank)}
	if late != nil {
		sentences = append(sentences, fmt.Sprintf("Besides that, "+happened[late.Cause]+", which cost %s and is not MPI's doing.",
			late.Rank, r.Unit.Format(late.Time)))
	}
	return append(sentences, open.Advice)
}

// replayVerdict leads with the stalls even if late posts cost more: those came
// with the log, and the stalls are what the replay was run to find.
func replayVerdict(r *Report) []string {
	late, f := first(r.Findings, IsLate), first(r.Findings, isStall)
	// A few lost time slices are the noise of any machine, and no headline.
	noise := f != nil && late != nil && 50*f.Time < r.Span &&
		first(r.Findings, func(c finding.Cause) bool { return isStall(c) && c != finding.Starved }) == nil
	if f == nil || noise {
		lead := "This is not MPI, which kept up with the traffic."
		if r.Stalls.Count > 0 {
			lead = fmt.Sprintf("This is not MPI, although %s stalled briefly.", words.Count(r.Stalls.Count, "message"))
		}
		if retimed := r.Replay.Retimed; retimed != "" {
			lead = strings.Replace(lead, "This", "At "+retimed+" this", 1)
		} else if goneAway(r) {
			lead = "This is not MPI here: the log's stalls did not come back."
		}
		return []string{lead, "The waiting is in the log's own schedule: " + cost(r, late) + ".", late.Advice}
	}
	mpi := first(r.Findings, finding.Cause.BlamesMPI)
	var lead string
	switch {
	case f == mpi:
		lead = "MPI stalled: "
	case f.Cause == finding.Unexplained:
		lead = "Messages stalled, and the evidence does not say whether MPI is why: "
	case mpi != nil || first(r.Findings, func(c finding.Cause) bool { return c == finding.Unexplained }) != nil:
		lead = "The worst stalls are not MPI's: "
	default:
		lead = "Messages stalled, but not because of MPI: "
	}
	sentences := []string{lead + cost(r, f) + "."}
	switch {
	case late != nil && late.Time > f.Time:
		more := "More was lost in the log's own schedule"
		if goneAway(r) {
			more = "The log's own stalls did not come back, and more was lost in its schedule"
		}
		sentences = append(sentences, fmt.Sprintf("%s, where "+happened[late.Cause]+" (%s).", more, late.Rank, r.Unit.Format(late.Time)))
	case mpi != nil && mpi != f:
		sentences = append(sentences, fmt.Sprintf("MPI's part is smaller: "+happened[mpi.Cause]+" (%s).", mpi.Rank, r.Unit.Format(mpi.Time)))
	}
	return append(sentences, f.Advice)
}

// goneAway reports whether the log had stalls that a replay of the same load did not reproduce.
func goneAway(r *Report) bool {
	o := r.Replay.Original
	return o != nil && o.Stalls.Count > 0 && !o.Reproduced && r.Replay.Retimed == ""
}
