package prose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
)

// verdict says what was measured, whether that is MPI, which rank, and what to do.
// It clears MPI of nothing that the input could not have shown.
func (w writer) verdict() []string {
	switch {
	case w.Failed():
		return w.failureVerdict()
	case w.Evidence.Program:
		return w.programVerdict()
	case w.Schedule:
		return []string{"This log is a schedule: it has posts and no completions. So it shows no waits.",
			"Run 'mpistalls replay' on it to see how MPI copes with this traffic."}
	case w.Messages == 0:
		return []string{"No send in this step has a matching receive, so there is nothing to measure.", giveEveryRank}
	case w.Evidence.Scheduled:
		return append([]string{w.prediction()}, w.replayVerdict()...)
	}
	return append(w.logVerdict("this step"), w.logAdvice())
}

func join(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// first returns the first finding that is wanted, or nil.
func (w writer) first(wanted func(finding.Finding) bool) *finding.Finding {
	if i := slices.IndexFunc(w.Findings, wanted); i >= 0 {
		return &w.Findings[i]
	}
	return nil
}

func isLate(f finding.Finding) bool    { return f.Cause.Late() }
func isFailure(f finding.Finding) bool { return f.Cause.Failure() }
func isStall(f finding.Finding) bool   { return f.Cause.Stall() }

// happenings take the ranks as %s.
var happenings = map[finding.Cause]string{
	finding.LateSender:   "%s posted sends late",
	finding.LateReceiver: "%s posted receives late",
	finding.SlowCall:     "calls on %s ran long",
	finding.Starved:      "threads of %s were kept off the CPU",
	finding.PollDelay:    "nobody on %s was polling",
	finding.MatchQueue:   "MPI searched long match queues on %s",
	finding.Backlog:      "messages queued behind others on %s",
	finding.FirstUse:     "the first messages from %s to each peer were slow",
	finding.Unexplained:  "messages to %s were slow after both ends were posted",
}

// happened writes "rank 1 posted sends late. That caused 50 ms of waiting.", with during after
// the time. It names only ranks that stand out.
func (w writer) happened(f *finding.Finding, during string) string {
	var ranks []int
	for _, other := range w.Findings {
		if other.Cause == f.Cause && other.StandsOut {
			ranks = append(ranks, other.Rank)
		}
	}
	who, length := words.Numbered("rank", ranks), w.time(f.Time)+during
	switch {
	case len(ranks) == 0 && w.Ranks == 2:
		who = "both ranks"
	case len(ranks) == 0:
		who = "many ranks"
	}
	cost := "That took %s."
	switch several := len(ranks) != 1; {
	case f.Cause.Late() && several:
		cost = "Each caused up to %s of waiting."
	case f.Cause.Late():
		cost = "That caused %s of waiting."
	case several:
		cost = "On each rank, that took up to %s."
	}
	return fmt.Sprintf(happenings[f.Cause]+". "+cost, who, length)
}

func (w writer) failureVerdict() []string {
	f, subject := w.Findings[0], fmt.Sprintf("Step %d", w.Step)
	switch {
	case w.Evidence.Scheduled:
		subject = "The replay"
	case w.Evidence.Program:
		subject = "The run"
	}
	lead := fmt.Sprintf("%s hung, and rank %d is the one to look at.", subject, f.Rank)
	switch f.Cause {
	case finding.Corrupt:
		lead = fmt.Sprintf("%s delivered wrong data, and rank %d is the one to look at.", subject, f.Rank)
	case finding.Incomplete: // A missing log or a Ctrl-C is no fault of its rank.
		lead = subject + " is incomplete."
		if merelyCut(&f) {
			return append([]string{f.Evidence, f.Advice}, w.programVerdict()...)
		}
	}
	return []string{lead, f.Evidence, f.Advice}
}

// leadShare is the share of the wall time outside the log from which a verdict leads
// with it. Starting and ending an ordinary step of SWIFT takes less.
const leadShare = 0.1

// outside returns "" unless much of the wall time lies outside the log.
func (w writer) outside(subject string) string {
	if w.Outside <= w.Threshold {
		return ""
	}
	wall := w.Timestep.WallClock.Time()
	share := float64(w.Outside) / float64(wall)
	if share < leadShare {
		return ""
	}
	return fmt.Sprintf("%d%% of the wall time of %s lies outside the log (%s of %s). It goes to %s.",
		int(100*share), subject, w.time(w.Outside), w.time(wall), outsideTheLog)
}

// logVerdict is for an input with neither the length of a call nor failed tests. A
// slow send call looks like a late sender in it, so it can never clear MPI.
func (w writer) logVerdict(subject string) []string {
	said := []string{w.outside(subject), w.outlier()}
	if len(w.Findings) == 0 {
		return append(said, fmt.Sprintf("In %s, no rank waited over %s for a logged message.", subject, w.time(w.Threshold)),
			"The log holds no collectives, so it says nothing of those.")
	}
	loss := "That is an upper bound on the time lost, because ranks may have computed meanwhile."
	if w.Lost < w.Waited {
		loss = fmt.Sprintf("The threads' dead time shows that at most %s was lost.", w.time(w.Lost))
	}
	said = append(said, fmt.Sprintf("Requests waited for %s of the %s span.", w.time(w.Waited), w.time(w.Span)), loss)
	said = append(said, "The main finding is that "+w.happened(&w.Findings[0], ""))
	return append(said, w.sendGap(), "A log cannot show how much of this is due to MPI.")
}

// sendGap returns "" unless a real program's late sends look like slow calls.
func (w writer) sendGap() string {
	g := w.SendGap
	if g == nil || !w.fromSWIFT() {
		return ""
	}
	return fmt.Sprintf("Rank %d left at least %s between any two of %s. Slow send calls would look like that.",
		g.Rank, w.time(g.Least), words.Count(g.Sends, "send"))
}

const recordIt = "Use 'mpistalls record' to measure every call of the real run."

func (w writer) logAdvice() string {
	if len(w.Findings) > 0 && isStall(w.Findings[0]) || len(w.Outliers) > 0 {
		return "Use 'mpistalls replay' to see whether MPI keeps up when polled. " + recordIt
	}
	return recordIt
}

// outlier returns "" if no rank, host or link is slow.
func (w writer) outlier() string {
	if len(w.Outliers) == 0 {
		return ""
	}
	o := w.Outliers[0]
	return fmt.Sprintf("%s is slow: even its quickest messages take %s, against %s elsewhere.", capital(o.Name), w.time(o.Floor), w.time(o.Typical))
}

func outlierName(o analysis.Outlier) string {
	name := words.Numbered("rank", o.Ranks)
	switch {
	case o.ByHost && len(o.Hosts) == 1:
		name = fmt.Sprintf("host %s (%s)", o.Hosts[0], name)
	case o.ByHost:
		name = fmt.Sprintf("hosts %s and %s (%s)", o.Hosts[0], o.Hosts[1], name)
	}
	if o.Kind == "link" {
		return "the link between " + name
	}
	return name
}
