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

// share notes what a step does with communicators.
func (c *compiler) share(a *Action, at place) {
	if len(c.lanes) == 1 {
		return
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
