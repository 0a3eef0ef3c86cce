//go:build linux && cgo

package replay

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

// progressLine is the watchdog's, so that a line in mid-pass allocates nothing.
var progressLine [160]byte

// showProgress has process 0 write a line for every ten seconds of one phase.
func (d *watchdog) showProgress(tick time.Duration) {
	const every = 10 * time.Second
	if d.place.Rank != 0 || d.Progress == nil || d.phase.age%every >= tick {
		return
	}
	line := append(progressLine[:0], "mpistalls: "...)
	line = strconv.AppendInt(line, int64(d.phase.age/time.Second), 10)
	line = append(line, " s into "...)
	line = append(line, d.header.Phase[:max(0, slices.Index(d.header.Phase[:], 0))]...)
	if total := int64(2 * len(d.entries)); d.pass != nil && total > 0 {
		done := d.phase.progress - d.header.Control.Progress - (d.header.Passes-1)*total
		line = append(strconv.AppendInt(append(line, "; process 0 is "...), min(max(0, 100*done/total), 100), 10), "% through"...)
	}
	_, _ = d.Progress.Write(append(line, '\n'))
}

// listPending answers SIGUSR1.
func (d *watchdog) listPending() {
	const mostPeers = 8
	text := fmt.Sprintf("mpistalls: process %d is in %s", d.place.Rank, tracefile.Text(d.header.Phase[:]))
	if d.pass == nil {
		fmt.Fprintln(d.Pending, text)
		return
	}
	type open struct{ sends, recvs int }
	peers, unposted, pending := map[int32]open{}, 0, 0
	for id, e := range d.entries {
		switch r, o := &d.pass.Records[id], peers[e.Peer]; {
		case atomic.LoadInt64(&r.Posted) == 0:
			unposted++
		case atomic.LoadInt64(&r.Done) != 0:
		case e.Op == transport.Irecv:
			peers[e.Peer], pending = open{o.sends, o.recvs + 1}, pending+1
		default:
			peers[e.Peer], pending = open{o.sends + 1, o.recvs}, pending+1
		}
	}
	lines := []string{fmt.Sprintf("%s, with %d requests pending and %d still to post", text, pending, unposted)}
	for _, peer := range slices.Sorted(maps.Keys(peers))[:min(len(peers), mostPeers)] {
		lines = append(lines, fmt.Sprintf("  rank %d: %d sends to it, %d receives from it", peer, peers[peer].sends, peers[peer].recvs))
	}
	if len(peers) > mostPeers {
		lines = append(lines, fmt.Sprintf("  and %d more ranks", len(peers)-mostPeers))
	}
	fmt.Fprintln(d.Pending, strings.Join(lines, "\n"))
}
