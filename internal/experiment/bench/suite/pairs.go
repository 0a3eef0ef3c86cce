//go:build linux && cgo

package suite

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/traffic"
)

// allPairs measures each pair of hosts, in rounds in which no host has two partners. A pair that
// stands out is measured again while all others rest, and keeps its best figures: a fault stays.
func (p *process) allPairs(name string, leaders []int) bench.Test {
	const retries = 3
	var own []bench.Row
	for i, round := slices.Index(leaders, p.net.Rank), 0; i >= 0 && round < len(leaders); round++ {
		if peer := leaders[control.Partner(i, round, len(leaders))]; peer != p.net.Rank {
			own = append(own, p.link(name, pair{min(peer, p.net.Rank), max(peer, p.net.Rank)})...)
		}
	}
	t := bench.Test{Name: name, Rows: slices.Concat(control.Gather(p.net, own)...)}
	slices.SortStableFunc(t.Rows, func(a, b bench.Row) int { return p.pairOf(a).compare(p.pairOf(b)) })
	tried := map[pair]int{}
	for {
		var slow []bench.Finding
		var again []pair
		if p.net.Rank == 0 {
			slow = p.result.Outliers(&t)
		}
		for _, row := range t.Rows {
			if pr := p.pairOf(row); tried[pr] < retries && !slices.Contains(again, pr) &&
				slices.ContainsFunc(slow, func(f bench.Finding) bool { return f.Covers(row.Hosts[0], row.Hosts[1]) }) {
				again = append(again, pr)
			}
		}
		if again = control.Broadcast(p.net, again); len(again) == 0 {
			p.slow = append(p.slow, control.Broadcast(p.net, slow)...)
			return t
		}
		for _, pr := range again {
			tried[pr]++
			for _, row := range slices.Concat(control.Gather(p.net, p.link(name, pr))...) {
				old := &t.Rows[slices.IndexFunc(t.Rows, func(r bench.Row) bool { return slices.Equal(r.Hosts, row.Hosts) })]
				if row.P50 < old.P50 {
					*old = row
				}
			}
			p.net.Barrier()
		}
	}
}

func (pr pair) compare(other pair) int { return slices.Compare(pr[:], other[:]) }

func (p *process) pairOf(row bench.Row) pair {
	a, b := p.leaderOf[row.Hosts[0]], p.leaderOf[row.Hosts[1]]
	return pair{min(a, b), max(a, b)}
}

// link returns the rows that this process timed: a pair's latency, or its bandwidth each way.
func (p *process) link(name string, pr pair) (rows []bench.Row) {
	// Enough to fill a fast link, and little enough to cross a broken one.
	const size, messages, fewest = 256 << 10, 8, 3
	peer, _ := pr.role(p.net.Rank)
	if p.dog.expect(p.Time); peer < 0 {
		return nil
	}
	slowest := func(own traffic.Time) traffic.Time {
		p.net.Send(peer, binary.AppendVarint(nil, int64(own)))
		other, _ := binary.Varint(p.net.Recv(peer))
		p.dog.expect(p.Time + time.Duration(2*fewest*max(own, traffic.Time(other))))
		return max(own, traffic.Time(other))
	}
	trials := []trial{p.pingPongs(bench.SmallSize, pr)}
	if name == bench.PairBandwidth {
		trials = []trial{p.streams(size, messages, pr), p.streams(size, messages, pair{pr[1], pr[0]})}
	}
	for _, t := range trials {
		tempo := p.tempo(&t, p.Time/2, slowest)
		if t.row.SetTimes(t.samples(p.repeat(&t, tempo.Warm, max(fewest, tempo.Count)))); t.row.Samples > 0 {
			if t.row.Hosts = []string{p.hosts[p.net.Rank], p.hosts[peer]}; name == bench.PairBandwidth {
				setRates(&t.row, 1)
			}
			rows = append(rows, t.row)
		}
	}
	return rows
}

// firstPeers is how many peers each rank meets for the first time.
const firstPeers = 8

// firstPeer spreads them over the job. It is the rank itself in a round that it sits out.
func firstPeer(rank, round, size int) int {
	return control.Partner(rank, (1+round*size/min(size, firstPeers))%size, size)
}

// firstMessages times a handshake with some peers, and then once more. Nothing can bring the two
// ends together before their first message, so the time of the one that came later must count.
func (p *process) firstMessages() (times [][2]traffic.Time) {
	const warm = 3
	if !p.chosen(bench.FirstMessage) {
		return nil
	}
	p.dog.enter(bench.FirstMessage)
	defer p.yield(p.yield(true)) // Whether ranks share cores is not known yet.
	handshake := func(peer int) traffic.Time {
		return p.do(func() {
			p.stamp()
			for range 2 { // The second answer shows that the first message has arrived.
				p.message(irecv, peer, tagData, bench.SmallSize, 0)
				p.message(isend, peer, tagData, bench.SmallSize, 1)
				p.waitFirst(2)
			}
			p.stamp()
		})
	}
	handshake(p.world.Rank) // What any first call costs has nothing to do with a peer.
	for round := range min(p.world.Size, firstPeers) {
		peer := firstPeer(p.world.Rank, round, p.world.Size)
		first := handshake(peer)
		for range warm {
			handshake(peer)
		}
		times = append(times, [2]traffic.Time{first, handshake(peer)})
	}
	return times
}

func (p *process) gatherFirstMessages(own [][2]traffic.Time) (t bench.Test) {
	all := control.Gather(p.net, own)
	for i, name := range []string{bench.First, bench.Later} {
		var samples []traffic.Time
		for rank, rounds := range all {
			for round, times := range rounds {
				if peer := firstPeer(rank, round, len(all)); peer > rank {
					samples = append(samples, min(times[i], all[peer][round][i]))
				}
			}
		}
		row := bench.Row{Size: bench.SmallSize, Case: name}
		row.SetTimes(samples)
		t.Rows = append(t.Rows, row)
	}
	return t
}
