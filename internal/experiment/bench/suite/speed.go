//go:build linux && cgo

package suite

import (
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/inorder"
)

// on writes this process's part in whichever of the pairs it is in.
func (p *process) on(f func(peer int, leads bool), pairs ...pair) steps {
	for _, pr := range pairs {
		if peer, leads := pr.role(p.world.Rank); peer >= 0 {
			return p.write(func() { f(peer, leads) })
		}
	}
	return nil
}

func (p *process) pingPongs(size int64, pr pair) trial {
	return trial{row: bench.Row{Size: size}, per: 2, once: p.on(func(peer int, leads bool) { p.pingPong(peer, leads, size) }, pr)}
}

func (p *process) streams(size int64, n int, pairs ...pair) trial {
	return trial{row: bench.Row{Size: size}, per: int64(n), once: p.on(func(peer int, leads bool) { p.stream(peer, leads, size, n) }, pairs...)}
}

func (p *process) latency(pr pair) bench.Test {
	var trials []trial
	for _, size := range p.sizes(1, largestMessage, 2) {
		trials = append(trials, p.pingPongs(size, pr))
	}
	t := p.measure(trials, pooled)
	t.Ranks = pr[:]
	return t
}

func (p *process) bandwidth(pr pair) bench.Test {
	t := p.throughput(p.sizes(1, largestMessage, 2), pr)
	t.Ranks = pr[:]
	return t
}

// messageRate streams between all ranks of the pair's two hosts at once, or between the two halves of one.
func (p *process) messageRate(pr pair) bench.Test {
	var sides [2][]int
	for rank, name := range p.hosts {
		if side := slices.IndexFunc(pr[:], func(end int) bool { return p.hosts[end] == name }); side >= 0 {
			sides[side] = append(sides[side], rank)
		}
	}
	pairs := across(sides[0], sides[1])
	if pairs == nil {
		pairs = halves(sides[0])
	}
	t := p.throughput(p.sizes(bench.SmallSize, largestRated, 8), pairs...)
	t.Pairs = len(pairs)
	return t
}

func across(a, b []int) (pairs []pair) {
	for i := range min(len(a), len(b)) {
		pairs = append(pairs, pair{a[i], b[i]})
	}
	return pairs
}

func halves(ranks []int) []pair { return across(ranks[:len(ranks)/2], ranks[len(ranks)/2:]) }

func (p *process) throughput(sizes []int64, pairs ...pair) bench.Test {
	var trials []trial
	for _, size := range sizes {
		t := p.streams(size, window, pairs...)
		if len(pairs) > 1 { // A pair that ran ahead would have the path to itself.
			t.before, t.once = p.write(p.barrier), append(t.once, p.write(p.barrier)...)
		}
		trials = append(trials, t)
	}
	combine := pooled
	if len(pairs) > 1 {
		combine = lastToFinish
	}
	t := p.measure(trials, combine)
	for i := range t.Rows {
		setRates(&t.Rows[i], len(pairs))
	}
	return t
}

func setRates(row *bench.Row, pairs int) {
	rate := 1e9 * float64(pairs) / float64(max(1, row.P50))
	row.MessagesPerSecond, row.BytesPerSecond = int64(rate), int64(rate*float64(row.Size))
}

func (c *caller) barrier() { c.add(inorder.Make, mpi.Call{Function: mpi.Function("Barrier")}) }

// collective times each call from the end of a barrier, so that one does not overlap the next.
func (p *process) collective(name string) bench.Test {
	function := mpi.Function(strings.ToUpper(name[:1]) + name[1:])
	sizes, blocks := p.sizes(bench.SmallSize, largestCollective, 2), int64(1)
	switch name {
	case "barrier":
		sizes = []int64{0}
	case "allgather", "alltoall":
		blocks = int64(p.world.Size)
	}
	var trials []trial
	for _, size := range sizes {
		if size*blocks <= p.in {
			trials = append(trials, trial{row: bench.Row{Size: size}, per: 1, once: p.write(func() {
				p.barrier()
				p.stamp()
				p.add(inorder.Make, mpi.Call{Function: function, Size: size, Room: size, In: p.in})
				p.stamp()
			})})
		}
	}
	t := p.measure(trials, lastToFinish)
	t.Cut = t.Cut || len(trials) < len(sizes)
	return t
}

// deepest is the longest queue that is tried. Every library's tags reach that far.
const deepest = 4096

// queue times a ping-pong behind receives that are posted at both ends, or behind messages that wait there unexpected.
func (p *process) queue(pr pair, unexpected bool) bench.Test {
	var trials []trial
	for _, depth := range []int{0, 16, 256, deepest} {
		each := func(f func(i int)) {
			for i := range depth {
				f(i)
			}
		}
		early, late := irecv, send
		if unexpected {
			early, late = isend, recv
		}
		t := p.pingPongs(bench.SmallSize, pr)
		t.row.Depth = depth
		t.before = p.on(func(peer int, leads bool) {
			each(func(i int) { p.message(early, peer, tagQueued+i, 0, slotQueued+i) })
			p.meet(peer, leads)
		}, pr)
		t.after = p.on(func(peer int, leads bool) {
			p.meet(peer, leads)
			each(func(i int) { p.block(late, peer, tagQueued+i, 0) })
			each(func(i int) { p.wait(slotQueued + i) })
		}, pr)
		trials = append(trials, t)
	}
	t := p.measure(trials, pooled)
	t.Ranks = pr[:]
	return t
}
