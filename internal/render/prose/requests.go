package prose

import (
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
)

// requestFacts words the findings that rest on posts and completions alone.
func (w writer) requestFacts(f *finding.Finding) (evidence, advice string) {
	switch facts := f.Facts.(type) {
	case finding.LatePosts:
		return w.latePosts(f, facts), w.lateAdvice(f)
	case finding.SlowTransits:
		return fmt.Sprintf("%s to rank %d took over %s after both ends were posted. The slowest took %s (%s).",
				words.Count(facts.Count, "message"), f.Rank, w.time(w.Threshold), w.time(facts.Longest), facts.Message),
			"Run 'mpistalls replay' on this step to see whether MPI keeps up when it is polled."
	case finding.OpenRequests:
		return openRequests(f.Rank, facts)
	case finding.MissingRecords:
		if facts.Cut {
			return fmt.Sprintf("The file of rank %d is cut short, so its open requests do not show a hang.", f.Rank),
				"Copy the files again, and check that the disk was not full."
		}
		if advice = giveEveryRank; w.step.Overwritten {
			advice = keepTheLogs
		}
		return fmt.Sprintf("Rank %d left no record, although other ranks exchanged %s with it.", f.Rank, words.Count(facts.Messages, "message")), advice
	case *finding.Summed:
		return fmt.Sprintf("Rank %d had this in %s. Step %d was the worst.", f.Rank, words.Count(facts.Steps, "step"), facts.Step),
			fmt.Sprintf("Add --step %d for that step's diagnosis.", facts.Step)
	}
	return "", ""
}

func (w writer) latePosts(f *finding.Finding, facts finding.LatePosts) string {
	noun := "send"
	if f.Cause == finding.LateReceiver {
		noun = "receive"
	}
	if facts.Count == 1 {
		return fmt.Sprintf("Rank %d posted a %s %s late (%s).", f.Rank, noun, w.time(facts.Longest), facts.Message)
	}
	text := fmt.Sprintf("Rank %d posted %s over %s late. The longest wait for one was %s",
		f.Rank, words.Count(facts.Count, noun), w.time(w.Threshold), w.time(facts.Longest))
	if w.time(facts.Direct) != w.time(facts.Longest) {
		text += fmt.Sprintf(". Without rank %d's own waiting, the longest was %s", f.Rank, w.time(facts.Direct))
	}
	return fmt.Sprintf("%s (%s).", text, facts.Message)
}

func openRequests(rank int, facts finding.OpenRequests) (evidence, advice string) {
	awaited := fmt.Sprintf("%s for it with %s", RanksWait(facts.Waiters), words.Count(facts.Unposted, "request"))
	switch facts.Root {
	case finding.Silent:
		evidence = fmt.Sprintf("Rank %d left no record, and %s.", rank, awaited)
		advice = "Check whether rank %d was stopped, killed or stuck. Look at its node, its output and its stack."
	case finding.NotPosting:
		evidence, advice = fmt.Sprintf("Rank %d is not waiting for any other rank to post. But %s that it never matched.", rank, awaited), readTaskDump
	case finding.Stuck:
		evidence = fmt.Sprintf("Rank %d has %s open although the other end is posted.", rank, words.Count(facts.Stuck, "request"))
		advice = "Either rank %d stopped polling, or MPI stopped making progress. Replay the step to see whether MPI hangs when polled."
	case finding.Cycle:
		evidence = fmt.Sprintf("The ranks wait for each other's posts in a cycle. Rank %d is the most awaited: %s.", rank, awaited)
		advice = readTaskDumps
	}
	return evidence, fmt.Sprintf(advice, rank)
}

// RanksWait writes "rank 1 waits" or "ranks 1 and 2 wait".
func RanksWait(ranks []int) string {
	if len(ranks) == 1 {
		return words.Numbered("rank", ranks) + " waits"
	}
	return words.Numbered("rank", ranks) + " wait"
}
