package prose

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// All advice that is particular to SWIFT is in this file.

// fromSWIFT reports whether the traffic is SWIFT's. A recording is any program's,
// and made-up traffic has no completions for a replay to be compared with.
func (w writer) fromSWIFT() bool {
	return !w.Evidence.Program && !w.step.Synthetic && (w.Replay == nil || w.Replay.Original != nil)
}

func (w writer) lateAdvice(f *finding.Finding) string {
	if g := w.SendGap; !w.fromSWIFT() || g != nil && g.Rank == f.Rank && f.Cause == finding.LateSender {
		return "" // With a gap between all sends, the time may be MPI's, and in no task.
	}
	who := "the ranks"
	if f.StandsOut {
		who = fmt.Sprintf("rank %d", f.Rank)
	}
	return fmt.Sprintf("Look in SWIFT's task plots at what %s ran before posting, and at the load balance.", who)
}

// What a log of SWIFT's lacks, and what to do.
const (
	outsideTheLog = "collectives, tree building and output"
	messageLimit  = "In SWIFT, --sync-limit is mpi_message_limit."
	giveEveryRank = "Give the files of every rank for this step, or their folder."
	keepTheLogs   = "A restart overwrote those records. Pick another --step, and move the logs aside before the next restart."
	readTaskDump  = "Look at rank %d's stack and task dump for what keeps it from posting."
	readTaskDumps = "This looks like a deadlock in the task graph. Compare rank %d's open requests with its peers' task dumps."
)

const fewerCells = "SWIFT sends fewer with a lower Scheduler:max_top_level_cells."

// recordedSWIFT knows SWIFT by the name of the file that made the calls, since the command may be a script.
func (w writer) recordedSWIFT() bool {
	return slices.ContainsFunc(w.step.Program.Sites, func(s traffic.Site) bool { return strings.HasPrefix(filepath.Base(s.Object), "swift") })
}
