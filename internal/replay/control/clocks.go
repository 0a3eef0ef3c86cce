//go:build linux && cgo

package control

import (
	"encoding/binary"

	"github.com/mpistalls/mpistalls/internal/clock"
	"github.com/mpistalls/mpistalls/internal/mpi"
)

// SyncClocks measures every process's clock against process 0's and against its
// predecessor's, one pair at a time. clocks names the clock of each process.
// It also returns the longest of the best round trips from process 0.
func (n *Net) SyncClocks(clocks []string) (sync clock.Sync, trip int64) {
	direct := make([]clock.Offset, n.Size)
	var next clock.Offset
	at := mpi.Now()
	if n.Rank == 0 {
		for peer := 1; peer < n.Size; peer++ {
			direct[peer] = n.probeClock(peer, clocks[0] == clocks[peer])
			trip = max(trip, 2*direct[peer].Error)
		}
		at += (mpi.Now() - at) / 2
		if n.Size > 2 {
			n.Send(1, nil)
		}
	} else {
		n.answerClock(0)
		if n.Rank > 1 {
			n.answerClock(n.Rank - 1)
		} else if n.Size > 2 {
			n.Recv(0)
		}
		if n.Rank+1 < n.Size {
			next = n.probeClock(n.Rank+1, clocks[n.Rank] == clocks[n.Rank+1])
		}
	}
	if nexts := Gather(n, next); n.Rank == 0 {
		sync = clock.Sync{At: at, Offsets: clock.Solve(direct, append([]clock.Offset{{}}, nexts...))}
	}
	return Broadcast(n, sync), trip
}

func (n *Net) probeClock(peer int, sameClock bool) clock.Offset {
	// The quickest trip counts. A few find it on a quiet path, and the budget bounds a slow one.
	const fewest, most, budget = 8, 200, 5_000_000
	var probe clock.Probe
	var stamp [8]byte
	for trips, began := 1, mpi.Now(); ; trips++ {
		before := mpi.Now()
		n.send(peer, tagPing, stamp[:])
		_, answer := n.recv(peer, tagPing)
		after := mpi.Now()
		probe.Add(before, int64(binary.LittleEndian.Uint64(answer)), after)
		offset := probe.Offset(sameClock)
		if trips >= fewest && (offset.Error == 0 || trips == most || after-began > budget) {
			n.send(peer, tagPing, nil)
			return offset
		}
	}
}

func (n *Net) answerClock(peer int) {
	var stamp [8]byte
	for {
		if _, ping := n.recv(peer, tagPing); len(ping) == 0 {
			return
		}
		binary.LittleEndian.PutUint64(stamp[:], uint64(mpi.Now()))
		n.send(peer, tagPing, stamp[:])
	}
}
