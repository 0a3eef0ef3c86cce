package prose

import (
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
)

// All advice that is particular to SWIFT is in this file.

// fromSWIFT reports whether the traffic is SWIFT's. A recording is any program's,
// and made-up traffic has no completions for a replay to be compared with.
func (w writer) fromSWIFT() bool {
	return !w.Evidence.Program && !w.step.Synthetic && (w.Replay == nil || w.Replay.Original != nil)
}

// forSWIFT returns the first text for SWIFT's traffic, and the second for any other.
func (w writer) forSWIFT(swift, other string) string {
	if w.fromSWIFT() {
		return swift
	}
	return other
}

func (w writer) lateAdvice(f *finding.Finding) string {
	if g := w.SendGap; g != nil && g.Rank == f.Rank && f.Cause == finding.LateSender {
		return "" // The time may be MPI's, and in no task.
	}
	who := "the ranks"
	if f.StandsOut {
		who = fmt.Sprintf("rank %d", f.Rank)
	}
	return w.forSWIFT(fmt.Sprintf("Look in SWIFT's task plots at what %s ran before posting, and at the load balance.", who), "")
}

// messageLimitAdvice follows the advice to try another --sync-limit.
func (w writer) messageLimitAdvice() string {
	return w.forSWIFT("In SWIFT, --sync-limit is mpi_message_limit.", "")
}

// What a log of SWIFT's lacks, and what to do about a failure in one.
const (
	outsideTheLog = "collectives, tree building and output"
	giveEveryRank = "Give the files of every rank for this step, or their folder."
	keepTheLogs   = "A restart overwrote those records, so pick another --step, and move the logs aside before the next restart."
	readTaskDump  = "Look at rank %d's stack and task dump for what keeps it from posting."
	readTaskDumps = "Compare rank %d's open requests with its peers' task dumps: this looks like a deadlock in the task graph."
)
