//go:build linux && cgo

package control

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

// MaxCalibrated is the largest size that is measured. It outgrows the caches, so
// larger messages follow its bandwidth.
const MaxCalibrated = 64 << 20

// A ping shorter than any measured size is an order, told by its length.
const (
	orderStop = iota
	orderHold
	orderRelease
	smallest = 8
)

// heldReceives is the depth at which the cost of searching the match queue is measured.
const heldReceives = 2048

// Calibrate measures the idle path, up to the largest size, between one pair of
// processes at a time: within a host, and from process 0 to two other hosts.
// The quicker of those two counts, so that one bad link does not pass for normal.
func (n *Net) Calibrate(hosts []string, largest int64) traffic.Idle {
	var sizes []int64
	for size := int64(smallest); len(sizes) == 0 || sizes[len(sizes)-1] < min(largest, MaxCalibrated); size *= 4 {
		sizes = append(sizes, min(size, max(largest, smallest), MaxCalibrated))
	}
	var idle traffic.Idle
	var quickest traffic.Time
	for _, pair := range calibrationPairs(hosts) {
		var own traffic.Idle
		switch buffer := func() []byte { return slices.Repeat([]byte{1}, int(sizes[len(sizes)-1])) }; n.Rank {
		case pair[0]:
			own = n.measurePath(pair[1], sizes, buffer())
		case pair[1]:
			n.echo(pair[0], buffer())
		}
		all := Gather(n, own)
		if n.Barrier(); n.Rank != 0 {
			continue
		}
		got, curve := all[pair[0]], &idle.Remote
		if hosts[pair[0]] == hosts[pair[1]] {
			curve = &idle.Local
		}
		if *curve == nil || got.Local[0].Time < (*curve)[0].Time {
			*curve = got.Local
		}
		if quickest == 0 || got.Local[0].Time < quickest {
			quickest, idle.Search = got.Local[0].Time, got.Search
		}
	}
	return Broadcast(n, idle)
}

func calibrationPairs(hosts []string) (pairs [][2]int) {
	first, local := map[string]int{}, false
	for process, name := range hosts {
		if leader, seen := first[name]; !seen {
			if first[name] = process; process > 0 && len(first) <= 3 {
				pairs = append(pairs, [2]int{0, process})
			}
		} else if !local {
			pairs, local = append(pairs, [2]int{leader, process}), true
		}
	}
	if len(hosts) == 1 {
		return [][2]int{{0, 0}}
	}
	return pairs
}

// measurePath returns the one-way times to a peer as the Local curve.
func (n *Net) measurePath(peer int, sizes []int64, buffer []byte) (path traffic.Idle) {
	in := slices.Clone(buffer) // As in a pass, nothing is sent from a buffer that was just received into.
	oneWay := func(size int64) traffic.Time {
		return typical(func() {
			n.send(peer, tagPing, buffer[:size])
			n.recv(peer, tagPing, in)
		}) / 2
	}
	if peer == n.Rank {
		oneWay = func(size int64) traffic.Time {
			return typical(func() { n.must(n.comm.Sendrecv(buffer[:size], in[:size], peer, tagPing)) })
		}
	}
	path.Local = curve(sizes, oneWay)
	if peer == n.Rank {
		return path
	}
	// Each ping now has to pass the held receives before it is found unexpected.
	n.send(peer, tagPing, buffer[:orderHold])
	behind := curve(sizes[:1], oneWay)
	path.Search = max(0, float64(2*(behind[0].Time-path.Local[0].Time))/heldReceives)
	n.send(peer, tagPing, buffer[:orderRelease])
	for range heldReceives {
		n.send(peer, tagHeld, nil)
	}
	n.send(peer, tagPing, buffer[:orderStop])
	return path
}

// curve measures each size in several rounds and keeps the best. An idle time
// that is too high would hide stalls, so no point may exceed that of a larger
// size, or lie further above the last than a change of protocol can take it.
func curve(sizes []int64, oneWay func(size int64) traffic.Time) traffic.Curve {
	const rounds, steepest = 3, 20
	c := make(traffic.Curve, len(sizes))
	for round := range rounds {
		for i, size := range sizes {
			if t := oneWay(size); round == 0 || t < c[i].Time {
				c[i] = traffic.Point{Size: size, Time: t}
			}
		}
	}
	for i := len(c) - 2; i >= 0; i-- {
		c[i].Time = min(c[i].Time, c[i+1].Time)
	}
	for i := 1; i < len(c); i++ {
		c[i].Time = min(c[i].Time, steepest*c[i-1].Time)
	}
	return c
}

// typical is the lower quartile of the times that f takes, which a busy machine barely moves.
func typical(f func()) traffic.Time {
	const fewest, most, budget = 3, 21, 1_000_000
	times := make([]int64, 0, most)
	for began := mpi.Now(); len(times) < fewest || len(times) < most && mpi.Now()-began < budget; {
		before := mpi.Now()
		f()
		times = append(times, mpi.Now()-before)
	}
	slices.Sort(times)
	return traffic.Time(times[len(times)/4])
}

func (n *Net) echo(peer int, buffer []byte) {
	held, in := make([]mpi.Held, heldReceives), slices.Clone(buffer)
	for {
		switch _, ping := n.recv(peer, tagPing, in); len(ping) {
		case orderStop:
			return
		case orderHold:
			for i := range held {
				var err error
				held[i], err = n.comm.Hold(peer, tagHeld)
				n.must(err)
			}
		case orderRelease:
			for _, h := range held {
				n.must(h.Release())
			}
		default:
			n.send(peer, tagPing, buffer[:len(ping)])
		}
	}
}
