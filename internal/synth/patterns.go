package synth

// A round is the traffic that a pattern repeats until every sender has sent its
// messages. Times within it count gaps.
type round struct {
	lanes int // messages that a sender sends
	peak  int // requests of the busiest rank
	slots int // gaps from its first post to its last
	// edges returns the messages that a rank sends or receives.
	edges func(rank int) []edge
	// replies says that some edges are replies.
	replies bool
}

// An edge is one message of a round.
type edge struct {
	src, dst, lane int
	sendAt, recvAt int
	reply          bool // it also waits for the round's other messages to arrive
}

// A Pattern is a kind of traffic.
type Pattern struct {
	Name, Summary string

	round func(ranks, messages int) round
	sizes Sizes
	// straddles says that the sizes are limits, to be tried from both sides.
	straddles bool
}

// Patterns lists what New can make.
var Patterns = []Pattern{
	{Name: "ping-pong", Summary: "pairs of ranks answer each other, one message at a time", round: pingPong, sizes: Fixed(8)},
	{Name: "halo", Summary: "rounds with up to 26 neighbours on a periodic 3D grid", round: halo, sizes: Fixed(6000)},
	{Name: "all-to-all", Summary: "rounds in which every rank sends to every other", round: allToAll, sizes: Fixed(6000)},
	{Name: "incast", Summary: "rounds in which all other ranks send to rank 0 at once", round: incast, sizes: Fixed(6000)},
	{Name: "flood", Summary: "every send is posted before any receive", round: flood, sizes: Fixed(256)},
	{Name: "in-order", Summary: "all receives are posted, then the sends come in the same order", round: inOrder, sizes: Fixed(256)},
	{Name: "reverse-order", Summary: "all receives are posted, then the sends come in the opposite order", round: reverseOrder, sizes: Fixed(256)},
	{
		Name: "eager-limit", Summary: "sizes around the usual eager limits, each sent before its receive", round: lateReceiver,
		sizes: Fixed(256, 4<<10, 8<<10, 16<<10, 64<<10), straddles: true,
	},
}

// inPairs gives each even rank and the one above it the same edges, which are
// written for ranks 0 and 1. A last, odd rank out is idle.
func inPairs(ranks, count int, nth func(i int) edge) func(int) []edge {
	return func(rank int) (edges []edge) {
		for i := 0; i < count && rank|1 < ranks; i++ {
			e := nth(i)
			e.src, e.dst = e.src+rank&^1, e.dst+rank&^1
			edges = append(edges, e)
		}
		return edges
	}
}

func pingPong(ranks, _ int) round {
	return round{lanes: 1, peak: 2, slots: 1, replies: true, edges: inPairs(ranks, 2, func(i int) edge {
		return edge{src: i, dst: 1 - i, sendAt: i, reply: i == 1}
	})}
}

func flood(ranks, n int) round {
	return round{lanes: n, peak: n, slots: 2*n - 1, edges: inPairs(ranks, n, func(i int) edge {
		return edge{dst: 1, lane: i, sendAt: i, recvAt: n + i}
	})}
}

func inOrder(ranks, n int) round {
	return round{lanes: n, peak: n, slots: 2*n - 1, edges: inPairs(ranks, n, func(i int) edge {
		return edge{dst: 1, lane: i, sendAt: n + i, recvAt: i}
	})}
}

func reverseOrder(ranks, n int) round {
	return round{lanes: n, peak: n, slots: 2*n - 1, edges: inPairs(ranks, n, func(i int) edge {
		return edge{dst: 1, lane: i, sendAt: n + i, recvAt: n - 1 - i}
	})}
}

func lateReceiver(ranks, _ int) round {
	return round{lanes: 1, peak: 1, slots: 1, edges: inPairs(ranks, 1, func(int) edge { return edge{dst: 1, recvAt: 1} })}
}

func incast(ranks, _ int) round {
	from := func(src int) edge { return edge{src: src, sendAt: ranks - 1, recvAt: src - 1} }
	return round{lanes: 1, peak: ranks - 1, slots: ranks - 1, edges: func(rank int) (edges []edge) {
		if rank > 0 {
			return []edge{from(rank)}
		}
		for src := 1; src < ranks; src++ {
			edges = append(edges, from(src))
		}
		return edges
	}}
}

// exchange has each rank post its receives and then its sends. shift gives the
// peer that a lane leads to, or with a direction of -1 comes from.
func exchange(lanes int, shift func(rank, lane, direction int) int) round {
	return round{lanes: lanes, peak: 2 * lanes, slots: 2*lanes - 1, edges: func(rank int) (edges []edge) {
		for lane := range lanes {
			out := edge{src: rank, dst: shift(rank, lane, 1), lane: lane, sendAt: lanes + lane, recvAt: lane}
			in := out
			in.src, in.dst = shift(rank, lane, -1), rank
			edges = append(edges, out, in)
		}
		return edges
	}}
}

func allToAll(ranks, _ int) round {
	return exchange(ranks-1, func(rank, lane, direction int) int { return (rank + ranks + direction*(lane+1)) % ranks })
}

func halo(ranks, _ int) round {
	sides := grid(ranks)
	// A side of 1 or 2 has fewer than 3 distinct places to go.
	lanes := min(sides[0], 3)*min(sides[1], 3)*min(sides[2], 3) - 1
	return exchange(lanes, func(rank, lane, direction int) (peer int) {
		digits, stride := lane+1, 1
		for _, side := range sides {
			offset := [3]int{0, 1, -1}[digits%min(side, 3)]
			peer += (rank/stride + side + direction*offset) % side * stride
			digits, stride = digits/min(side, 3), stride*side
		}
		return peer
	})
}

// grid returns the sides of the box of n places that is nearest a cube.
func grid(n int) [3]int {
	best := [3]int{1, 1, n}
	for x := 1; x*x*x <= n; x++ {
		for y := x; x*y*y <= n; y++ {
			if z := n / (x * y); x*y*z == n && x+y+z < best[0]+best[1]+best[2] {
				best = [3]int{x, y, z}
			}
		}
	}
	return best
}
