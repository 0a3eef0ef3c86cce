package prose

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	gatherAdvice = "If the hosts share no file system, give analyze the result folder of each."
	deathAdvice  = "Look for the out-of-memory killer or a crash in that host's logs."
	reduceAdvice = "'mpistalls reduce --while hang' makes a reproducer, and 'mpistalls sweep' looks for a setting that avoids it."
	windowAdvice = "The program has to limit its requests in flight. Replay with --window 16384 to try that."
)

// replayFailureFacts explains a replay that went wrong.
func (w writer) replayFailureFacts(f *finding.Finding) (evidence, advice string) {
	switch facts := f.Facts.(type) {
	case finding.WrongPayload:
		what := fmt.Sprintf("has a wrong byte at offset %d of %d", facts.Offset, facts.Message.Size)
		if facts.Length != facts.Message.Size {
			what = fmt.Sprintf("arrived with %d bytes, not %d, and is wrong from offset %d", facts.Length, facts.Message.Size, facts.Offset)
		}
		return fmt.Sprintf("The message %s %s.", facts.Message, what),
			"Trust no run on this set-up. Try another transport, check the two hosts, and tell MPI's maintainers."
	case finding.NoRecords:
		if f.Cause == finding.Hang {
			return fmt.Sprintf("The replay hung, and rank %d left no record in this folder.", f.Rank), gatherAdvice
		}
		return words.Count(facts.Processes, "process") + " left no record in this folder.", gatherAdvice
	case finding.CutPass:
		return "The records of the pass are not whole.", "Copy the result again."
	case finding.CallFailed:
		return fmt.Sprintf("In %s, %s.", facts.Phase, facts.Error), "Mend what the error names, and replay again."
	case finding.Death:
		return w.processDeath(f.Rank, facts)
	case finding.StuckInCall:
		return fmt.Sprintf("A thread of rank %d had been inside one MPI call for %s, in %s.", f.Rank, w.time(facts.Stuck), facts.Phase), reduceAdvice
	case finding.NoLife:
		return fmt.Sprintf("Rank %d showed no life while the others waited. It was stopped or killed, or its host froze.", f.Rank),
			"Look at that rank's host and process."
	case finding.StuckMessages:
		return stuckMessages(facts), reduceAdvice
	case finding.LimitReached:
		library, reached := w.step.Replay.Setup.MPI.Version, humanize.Comma(int64(facts.Reached))
		if facts.Requests > 0 {
			return fmt.Sprintf("Rank %d died with %s requests pending. %s has a known limit: it aborts at %s.",
				f.Rank, reached, library, humanize.Comma(int64(facts.Requests))), windowAdvice
		}
		return fmt.Sprintf("Rank %d had up to %s messages on their way to one peer. %s has a known limit: past %s, some may never arrive.",
			f.Rank, reached, library, humanize.Comma(int64(facts.Unreceived))), windowAdvice
	}
	return "", ""
}

func (w writer) processDeath(rank int, e finding.Death) (evidence, advice string) {
	switch {
	case e.Witness != nil:
		return fmt.Sprintf("The records of rank %d stop at %s, so it was most likely killed. After that, in %s, %s.",
			rank, w.time(e.Seen), e.Witness.Phase, e.Witness.Error), deathAdvice
	case e.Seen == traffic.Never:
		return fmt.Sprintf("The whole job was killed at once in %s, or is still running. The records do not say which rank ended first.", e.Phase),
			"Look for a time or memory limit in the batch system's output."
	case e.State == traffic.Interrupted:
		return fmt.Sprintf("The job was ended by %s in %s. Rank %d got it first.", e.Error, e.Phase, rank),
			"Replay again and let it finish. A batch job may need more time."
	}
	return fmt.Sprintf("The records of rank %d stop first, at %s in %s, with no error. It was killed, or is still running.",
		rank, w.time(e.Seen), e.Phase), deathAdvice
}

func stuckMessages(s finding.StuckMessages) string {
	state := "neither end completed"
	switch {
	case s.Count == 0:
		return fmt.Sprintf("No message of the log was under way when the replay hung, in %s.", s.Phase)
	case s.Sent:
		state = "its send completed, but it never arrived"
	case s.Arrived:
		state = "it arrived, but its send never completed"
	}
	return fmt.Sprintf("%s had both ends posted and did not finish. The oldest is %s: %s.", words.Count(s.Count, "message"), s.Oldest, state)
}
