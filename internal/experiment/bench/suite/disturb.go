//go:build linux && cgo

package suite

import (
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/traffic"
)

// noise has every rank spin through short quanta at once, and measures by how much each overruns.
// A host's row is that of its worst rank.
func (p *process) noise() (t bench.Test) {
	// Noise is rare, so it gets the time of many rows. An overrun under least is the reading of the clock.
	const quantum, least, rows = 10 * time.Microsecond, 1000, 10
	defer p.yield(p.yield(false))
	spin := trial{per: 1, once: p.write(func() {
		p.stamp()
		p.away(quantum)
		p.stamp()
	})}
	p.dog.expect(rows * p.Time * time.Duration(1+1/max(0.01, p.result.Setup.Processes[p.net.Rank].Cores)))
	p.net.Barrier()
	overruns := spin.samples(p.repeat(&spin, 1, max(1, int(rows*p.Time/quantum))))
	var lost traffic.Time
	for i := range overruns {
		if overruns[i] -= traffic.Time(quantum); overruns[i] >= least {
			lost += overruns[i]
		}
	}
	row := bench.Row{Hosts: []string{p.hosts[p.net.Rank]}, Share: float64(lost) / (float64(lost) + float64(len(overruns))*float64(quantum))}
	row.SetTimes(overruns)
	place := map[string]int{}
	for _, row := range control.Gather(p.net, row) {
		if i, met := place[row.Hosts[0]]; !met {
			place[row.Hosts[0]], t.Rows = len(t.Rows), append(t.Rows, row)
		} else if row.Share > t.Rows[i].Share {
			t.Rows[i] = row
		}
	}
	return t
}

// Bulk traffic is this many messages of this size at a time.
const bulkMessages, bulkSize = 8, 128 << 10

// postBulk starts such messages both ways. They arrive beside the buffer of the timed ones.
func (c *caller) postBulk(peer int) {
	c.in += bulkSize
	for i := range bulkMessages {
		c.message(irecv, peer, tagBulk, bulkSize, i)
		c.message(isend, peer, tagBulk, bulkSize, bulkMessages+i)
	}
	c.in -= bulkSize
}

// congestion times one pair's ping-pong alone, behind its own bulk traffic, and beside that of all other ranks.
func (p *process) congestion(pr pair) bench.Test {
	idle, own := p.pingPongs(bench.SmallSize, pr), p.pingPongs(bench.SmallSize, pr)
	idle.row.Case, own.row.Case = bench.Idle, bench.Own
	own.once = p.on(func(peer int, leads bool) {
		p.meet(peer, leads)
		p.postBulk(peer)
		p.pingPong(peer, leads, bench.SmallSize)
		p.waitFirst(2 * bulkMessages)
	}, pr)
	t := p.measure([]trial{idle, own}, pooled)
	t.Ranks = pr[:]
	var rest []int
	for rank := range p.net.Size {
		if !slices.Contains(pr[:], rank) {
			rest = append(rest, rank)
		}
	}
	// In order of host, the two halves are on different hosts wherever they can be.
	slices.SortStableFunc(rest, func(a, b int) int { return p.leaderOf[p.hosts[a]] - p.leaderOf[p.hosts[b]] })
	if len(rest) > 1 {
		if row := p.beside(idle, halves(rest)); row.Samples > 0 {
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}

// beside runs a trial while other pairs exchange bulk traffic. It keeps the samples from before the first of them was done.
func (p *process) beside(canary trial, others []pair) bench.Row {
	const rows = 4 // of time
	bulk := trial{per: 1, once: p.on(func(peer int, _ bool) {
		p.stamp()
		p.postBulk(peer)
		p.waitFirst(2 * bulkMessages)
		p.stamp()
	}, others...)}
	load, probe := p.tempo(&bulk, rows*p.Time, p.slowest), p.tempo(&canary, rows*p.Time, p.slowest)
	p.dog.expect(2 * (time.Duration(load.Count)*load.Each + rows*p.Time))
	start := p.run(p.write(func() { p.barrier(); p.stamp() }), nil)[0]
	loaded, stamps := p.repeat(&bulk, 0, load.Count), p.repeat(&canary, probe.Warm, probe.Count)
	lasted := traffic.Never
	if loaded != nil {
		lasted = traffic.Time(loaded[len(loaded)-1] - start)
	}
	lasted = control.Broadcast(p.net, slices.Min(append(control.Gather(p.net, lasted), traffic.Never)))
	within, _ := slices.BinarySearch(stamps, start+int64(lasted))
	row := bench.Row{Size: canary.row.Size, Case: bench.Others}
	row.SetTimes(pooled(control.Gather(p.net, canary.samples(stamps[:within]))))
	return row
}
