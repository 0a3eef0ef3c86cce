//go:build linux && cgo

package control

import (
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// maxLinkedHosts bounds a measurement that grows with the square of the hosts.
const maxLinkedHosts = 64

// MeasureLinks gives every process the idle latency between each two hosts. It opens
// connections that the log may not have, so it belongs after the passes.
func (n *Net) MeasureLinks(hosts []string) []traffic.Link {
	var leaders []int
	for process, name := range hosts {
		if len(leaders) <= maxLinkedHosts && !slices.ContainsFunc(leaders, func(l int) bool { return hosts[l] == name }) {
			leaders = append(leaders, process)
		}
	}
	if len(leaders) < 2 || len(leaders) > maxLinkedHosts {
		return nil
	}
	var own []traffic.Link
	for i, round := slices.Index(leaders, n.Rank), 0; i >= 0 && round < len(leaders); round++ {
		if peer := leaders[Partner(i, round, len(leaders))]; peer > n.Rank {
			own = append(own, traffic.Link{A: hosts[n.Rank], B: hosts[peer], Time: n.latency(peer)})
		} else if peer < n.Rank {
			for range latencyProbes {
				n.answerClock(peer)
			}
		}
	}
	return Broadcast(n, slices.Concat(Gather(n, own)...))
}

// Partner is whom the i-th of n meets in a round. In n rounds each pair meets once, and each sits one out, with itself.
func Partner(i, round, n int) int { return (round - i + n) % n }

// latencyProbes is enough that on a crowded machine one finds both ends running.
const latencyProbes = 4

// latency is the mean of the quickest message each way, which is also the error of a clock's offset.
func (n *Net) latency(peer int) traffic.Time {
	least := traffic.Never
	for range latencyProbes {
		least = min(least, traffic.Time(n.probeClock(peer, false).Error))
	}
	return least
}
