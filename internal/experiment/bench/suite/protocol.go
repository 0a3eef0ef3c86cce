//go:build linux && cgo

package suite

import (
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/inorder"
	"github.com/mpistalls/mpistalls/traffic"
)

// survey asks a question of rising sizes, and finds to the byte where the first no begins.
// ask must give every process the same answer.
func survey(sizes []int64, ask func(size int64) (yes bool)) (asked []int64, answers map[int64]*bool) {
	answers = map[int64]*bool{}
	try := func(size int64) bool {
		answers[size] = new(ask(size))
		return *answers[size]
	}
	for _, size := range sizes {
		try(size)
	}
	asked = slices.Clone(sizes)
	if no := slices.IndexFunc(sizes, func(size int64) bool { return !*answers[size] }); no > 0 {
		low, high := sizes[no-1], sizes[no]
		for high-low > 1 {
			if middle := (low + high) / 2; try(middle) {
				low = middle
			} else {
				high = middle
			}
		}
		asked = append(asked, low, high)
	}
	slices.Sort(asked)
	return slices.Compact(asked), answers
}

// anyone gives every process whether one of them says yes.
func (p *process) anyone(yes bool) bool { return p.slowest(map[bool]traffic.Time{true: 1}[yes]) > 0 }

// transfer is the time of a round trip with a size, which also opens whatever that size needs.
func (p *process) transfer(pr pair, size int64) time.Duration {
	t := p.pingPongs(size, pr)
	var oneWay traffic.Time
	if samples := t.samples(p.repeat(&t, 0, 2)); len(samples) > 0 {
		oneWay = slices.Min(samples)
	}
	return 2 * time.Duration(p.slowest(oneWay))
}

// probedSizes ends early on a path so slow that a size takes longer than a user would wait.
func (p *process) probedSizes(pr pair) (sizes []int64, cut bool) {
	const slow = 50 * time.Millisecond
	all := append(series(bench.SmallSize, largestMessage/4, 8), largestMessage)
	for i, size := range all {
		if p.transfer(pr, size) > slow && i+1 < len(all) {
			return all[:i+1], true
		}
	}
	return all, false
}

// eagerLimit asks whether a send ends while no receive is posted for it. Both ends keep
// calling MPI meanwhile, so that only the protocol can hold it up. No clock decides.
func (p *process) eagerLimit(pr pair) bench.Test {
	// Each meeting lets one more fragment or acknowledgement through.
	const meetings, tries, fragment = 8, 2, 4 << 10
	peer, leads := pr.role(p.world.Rank)
	sizes, cut := p.probedSizes(pr)
	sizes, eager := survey(sizes, func(size int64) (ended bool) {
		for try := 0; try < tries && peer >= 0; try++ {
			p.do(func() {
				if leads {
					p.message(isend, peer, tagData, size, slotMessage)
				}
				for range meetings + size/fragment/meetings {
					p.meet(peer, leads)
					p.add(inorder.Sweep, mpi.Call{Give: p.script.List(slotMessage)})
				}
			})
			ended = ended || leads && !p.executor.Caller().Open(slotMessage)
			p.do(func() {
				if p.meet(peer, leads); leads {
					p.wait(slotMessage)
				} else {
					p.block(recv, peer, tagData, size)
				}
			})
		}
		return p.anyone(ended)
	})
	t := bench.Test{Ranks: pr[:], Cut: cut}
	for _, size := range sizes {
		t.Rows = append(t.Rows, bench.Row{Size: size, Eager: eager[size]})
	}
	return t
}

// progress asks whether one end of a message finishes while the other is away from MPI. That
// one sleeps, and the first gives way as it tests, so that a progress thread finds a core.
func (p *process) progress(pr pair) bench.Test {
	defer p.yield(p.yield(true))
	probed, cut := p.probedSizes(pr)
	t := bench.Test{Ranks: pr[:], Cut: cut}
	for _, absent := range []string{bench.Sender, bench.Receiver} {
		sizes, moves := survey(probed, func(size int64) bool { return p.moves(pr, size, absent) })
		for _, size := range sizes {
			t.Rows = append(t.Rows, bench.Row{Size: size, Case: absent, Moves: moves[size]})
		}
	}
	return t
}

// moves needs two yeses, since a rank that loses its core inside its last call may still be in
// MPI when the message comes. A busy machine can only turn a yes into a no, so the absence grows.
func (p *process) moves(pr pair, size int64, absent string) bool {
	// A message that can move has had time for it after a few round trips.
	const roundTrips, shortest, longest = 2, 2 * time.Millisecond, 24 * time.Millisecond
	base, yeses := max(shortest, roundTrips*p.transfer(pr, size)), 0
	for try, least := range []time.Duration{shortest, 2 * shortest, longest, longest, longest} {
		if p.anyone(p.finishesAlone(pr, size, absent, max(base, least))) {
			yeses++
		}
		if yeses == 2 || yeses == 0 && try == 2 {
			break
		}
	}
	return yeses == 2
}

// finishesAlone starts its clock before the other end is told to leave. If it needs that end,
// it therefore cannot finish in less than the absence, however the two are scheduled.
func (p *process) finishesAlone(pr pair, size int64, absent string, absence time.Duration) bool {
	const leaving = 200 * time.Microsecond // for the receiver to get out of its last call
	peer, sends := pr.role(p.world.Rank)
	if peer < 0 {
		return false
	}
	stays := sends == (absent == bench.Receiver)
	took := p.do(func() {
		if !sends {
			p.message(irecv, peer, tagData, size, slotMessage)
		}
		p.meet(peer, sends)
		switch {
		case stays && sends:
			p.stamp()
			p.meet(peer, true)
			p.away(leaving)
			p.message(isend, peer, tagData, size, slotMessage)
		case stays:
			p.stamp()
			p.signal(peer)
		case sends:
			p.awaitSignal(peer)
			p.message(isend, peer, tagData, size, slotMessage)
			p.away(absence)
		default:
			p.meet(peer, false)
			p.away(absence)
		}
		p.wait(slotMessage)
		p.stamp()
	})
	return stays && took < traffic.Time(absence)
}
