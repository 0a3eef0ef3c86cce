package inorder

import "github.com/mpistalls/mpistalls/traffic"

// A need is an order between threads that no program can do without: a request is posted before it
// is completed, and a communicator is made, used and then freed. It holds when the rest is given up.
type need struct {
	step  int
	after place
}

// follow makes the current call need a step.
func (c *compiler) follow(earlier place) {
	if earlier.thread != c.index {
		c.needs[c.index] = append(c.needs[c.index], need{c.first, earlier})
	}
}

// A matching is what MPI pairs in the order of the calls: the collectives of a communicator, or the sends or receives of an envelope.
type matching struct {
	traffic.RequestKind
	comm, peer, tag int32
}

// keepMatches makes the current call follow those of other threads whose partners it could otherwise take.
func (c *compiler) keepMatches(at place) {
	after := func(m matching) {
		if earlier, known := c.latest[m]; known {
			c.follow(earlier)
		}
		c.latest[m] = at
	}
	if class := c.call.Function.Class(); class.Collective() || class == traffic.Managing {
		after(matching{RequestKind: traffic.Collective, comm: c.call.Comm})
		return
	}
	for _, r := range c.call.Posted {
		switch {
		case r.Sends():
			after(matching{traffic.StandardSend, r.Comm, r.Peer, r.Tag})
		case r.Kind == traffic.Collective:
			after(matching{RequestKind: traffic.Collective, comm: r.Comm})
		case r.Peer == traffic.AnySource || r.Tag == traffic.AnyTag: // Its match may not be known yet.
			after(matching{traffic.Receive, r.Comm, traffic.AnySource, r.Tag})
		default:
			after(matching{traffic.Receive, r.Comm, r.Peer, r.Tag})
		}
	}
}

// share notes what a step does with communicators.
func (c *compiler) share(a *Action, at place) {
	if len(c.lanes) == 1 {
		return
	}
	if c.unordered {
		c.keepMatches(at)
	}
	if a.Comm != traffic.World {
		comm := c.comms[a.Comm]
		if _, known := comm.used[at.thread]; !known && comm.made != nil {
			c.follow(*comm.made)
		}
		if comm.used == nil {
			comm.used = map[int]int{}
		}
		comm.used[at.thread] = at.step
		for thread := 0; a.Function == commFree && thread < len(c.lanes); thread++ {
			if step, known := comm.used[thread]; known {
				c.follow(place{thread, step})
			}
		}
	}
	if a.Function.Class() == traffic.Managing && a.Made > traffic.World && c.comms[a.Made] != nil {
		c.comms[a.Made].made = new(at)
	}
}
