//go:build linux && cgo

package control

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/traffic"
)

// MaxCalibrated is the largest size that is measured. It outgrows the caches, so
// larger messages follow its bandwidth.
const MaxCalibrated = 64 << 20

// A ping shorter than any measured size is an order, told by its length.
const (
	orderStop = iota
	orderFillQueue
	orderDrainQueue
	smallest = 8
)

// queueDepth is the depth at which the cost of searching the match queue is measured.
const queueDepth = 2048

// Calibrate measures the idle path, up to the largest size, between one pair of
// processes at a time: within a host, and from process 0 to two other hosts.
// The quicker of those two counts, so that one bad link does not pass for normal.
func (n *Net) Calibrate(hosts []string, largest int64) (traffic.Idle, traffic.Wire) {
	var sizes []int64
	for size := int64(smallest); len(sizes) == 0 || sizes[len(sizes)-1] < min(largest, MaxCalibrated); size *= 4 {
		sizes = append(sizes, min(size, max(largest, smallest), MaxCalibrated))
	}
	var idle traffic.Idle
	var quickest traffic.Time
	var wires traffic.Wire
	defer n.in.release()
	defer n.out.release()
	for _, pair := range calibrationPairs(hosts) {
		var own path
		local := hosts[pair[0]] == hosts[pair[1]]
		if slices.Contains(pair[:], n.Rank) {
			clear(n.sized(&n.in, int(sizes[len(sizes)-1]))) // No page is touched for the first time while timing.
			clear(n.sized(&n.out, int(sizes[len(sizes)-1])))
		}
		switch n.Rank {
		case pair[0]:
			own = n.measurePath(pair[1], sizes)
		case pair[1]:
			own.Wire = watchWire(local, func() { n.echo(pair[0]) })
		}
		all := Gather(n, own)
		if n.Barrier(); n.Rank != 0 {
			continue
		}
		got, curve, wire := all[pair[0]], &idle.Remote, &wires.Remote
		if local {
			curve, wire = &idle.Local, &wires.Local
		}
		if *curve == nil || got.Curve[0].Time < (*curve)[0].Time {
			*curve, *wire = got.Curve, all[pair[1]].Wire
		}
		if quickest == 0 || got.Curve[0].Time < quickest {
			quickest, idle.Search = got.Curve[0].Time, got.Search
		}
	}
	return Broadcast(n, idle), Broadcast(n, wires)
}

// A path is what the two ends of one pair found.
type path struct {
	Curve  traffic.Curve
	Search float64
	Wire   string
}

// watchWire says what carried the pings that echo took, by the kernel's counts: a
// library falls back from what its settings ask for without a word.
func watchWire(local bool, echo func()) string {
	before, _ := host.Network()
	echo()
	switch after, fabric := host.Network(); {
	case after >= before+smallest*queueDepth: // Even an empty message has a header that long.
		return "TCP"
	case local && fabric == "":
		return "shared memory"
	case local:
		return "shared memory or " + fabric
	default:
		return fabric
	}
}

func calibrationPairs(hosts []string) (pairs [][2]int) {
	const mostHosts = 3 // process 0's and two others
	first, local := map[string]int{}, false
	for process, name := range hosts {
		if leader, seen := first[name]; !seen {
			if first[name] = process; process > 0 && len(first) <= mostHosts {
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

// measurePath returns the one-way times to a peer. As in a pass, nothing is sent
// from a buffer that was just received into.
func (n *Net) measurePath(peer int, sizes []int64) (p path) {
	if peer == n.Rank {
		return path{Curve: curve(sizes, func(size int64) traffic.Time {
			return typical(func() { n.must(n.comm.Sendrecv(n.out[:size], n.in[:size], peer, tagPing)) })
		})}
	}
	oneWay := func(size int64) traffic.Time {
		return typical(func() {
			n.sendOut(peer, tagPing, int(size))
			n.recv(peer, tagPing)
		}) / 2
	}
	p.Curve = curve(sizes, oneWay)
	// Each ping now has to pass the queued receives before it is found unexpected.
	n.sendOut(peer, tagPing, orderFillQueue)
	behind := curve(sizes[:1], oneWay)
	p.Search = max(0, float64(2*(behind[0].Time-p.Curve[0].Time))/queueDepth)
	n.sendOut(peer, tagPing, orderDrainQueue)
	for range queueDepth {
		n.send(peer, tagQueued, nil)
	}
	n.sendOut(peer, tagPing, orderStop)
	return p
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

func (n *Net) echo(peer int) {
	queued := make([]mpi.Unseen, queueDepth)
	for {
		switch _, ping := n.recv(peer, tagPing); len(ping) {
		case orderStop:
			return
		case orderFillQueue:
			for i := range queued {
				var err error
				queued[i], err = n.comm.Irecv(peer, tagQueued)
				n.must(err)
			}
		case orderDrainQueue:
			for _, h := range queued {
				n.must(h.Wait())
			}
		default:
			n.sendOut(peer, tagPing, len(ping))
		}
	}
}
