//go:build linux && cgo

package replay

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/result/journal"
	"github.com/mpistalls/mpistalls/transport"
)

// Two libraries break far above SWIFT's scale. A replay stays within their
// limits, and says so if it reached one.
const (
	// MPICH up to 4.2 aborts at 262,144 requests, its own included (pmodels/mpich 6389).
	mpichPending = 240_000
	// Open MPI 4.1.4 numbers a peer's messages in 16 bits, and lost some of
	// 300,000 that were queued at once. It comes through a flood of 70,000.
	openMPIFlood, openMPIWindow = 100_000, 16_384
)

var oldMPICH = regexp.MustCompile(`^MPICH (3\.|4\.[0-2])`)

// respectLimits adjusts the engine, and returns what to say if that holds a post back.
func (p *process) respectLimits() (note string) {
	if oldMPICH.MatchString(p.world.Version) {
		p.Engine.MaxPending = mpichPending
		return "This MPICH aborts at 262,144 requests, so posts waited while " + humanize.Comma(mpichPending) + " were pending."
	}
	// A window would change what causal pace predicts even if it never filled.
	if p.world.Family != mpi.OpenMPI || p.WindowGiven || p.Pace == inject.Causal {
		return ""
	}
	floods := control.Gather(p.net, longestChannel(p.plan.Requests) > openMPIFlood)
	if !control.Broadcast(p.net, slices.Contains(floods, true)) {
		return ""
	}
	p.Engine.Window, p.manifest.Setup.Flags["window"] = openMPIWindow, strconv.Itoa(openMPIWindow)
	return "Open MPI can lose messages in a flood this long, so sends waited while " + humanize.Comma(openMPIWindow) +
		" were in flight; --window 0 lifts that."
}

// longestChannel is the most sends to one peer on one communicator.
func longestChannel(requests []transport.Request) (most int) {
	counts := map[[2]int32]int{}
	for _, r := range requests {
		if key := [2]int32{r.Peer, int32(r.Comm)}; r.Op != transport.Irecv {
			counts[key]++
			most = max(most, counts[key])
		}
	}
	return most
}

// reachedLimit reports whether a pass filled what respectLimits allowed.
func (p *process) reachedLimit(pass *journal.Pass) bool {
	sends, recvs := int(pass.Counters[journal.PeakSendQueue]), int(pass.Counters[journal.PeakRecvQueue])
	if p.Engine.MaxPending > 0 {
		return sends+recvs >= p.Engine.MaxPending
	}
	return p.Engine.Window > 0 && sends >= p.Engine.Window-transport.MaxBatch*p.Engine.Threads() // less those being tested
}
