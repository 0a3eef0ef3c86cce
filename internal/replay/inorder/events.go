package inorder

import (
	"cmp"
	"iter"

	"github.com/mpistalls/mpistalls/traffic"
)

type event struct {
	thread  int
	call    *traffic.Call
	returns bool
}

// events gives the entries and returns of the rank's calls, in the order of time.
func (c *compiler) events() iter.Seq[event] {
	type thread struct {
		next   func() (*traffic.Call, error, bool)
		call   *traffic.Call
		at     traffic.Time
		inside bool
	}
	advance := func(t *thread) {
		call, err, more := t.next()
		if t.call, t.at, t.inside, c.err = call, traffic.Never, false, cmp.Or(c.err, err); more && err == nil {
			t.at = call.Enter
		}
	}
	return func(yield func(event) bool) {
		threads := make([]thread, c.program.Ranks[c.rank].Threads)
		for i := range threads {
			next, stop := iter.Pull2(c.program.Calls(int(c.rank), i))
			defer stop()
			threads[i].next = next
			advance(&threads[i])
		}
		for c.err == nil && len(threads) > 0 {
			i := 0
			for j := range threads {
				if threads[j].at < threads[i].at {
					i = j
				}
			}
			switch t := &threads[i]; {
			case t.at == traffic.Never, !yield(event{i, t.call, t.inside}):
				return
			case t.inside:
				advance(t)
			default:
				t.inside, t.at = true, t.call.Exit
			}
		}
	}
}

// overlap is how long more than some number of the rank's threads were inside MPI at once.
func (c *compiler) overlap(threads int) (time traffic.Time) {
	inside, last := 0, traffic.Time(0)
	for e := range c.events() {
		at, entered := e.call.Enter, 1
		if e.returns {
			at, entered = e.call.Exit, -1
		}
		if inside > threads {
			time += max(1, at-last) // Even an instant shows that they may be.
		}
		inside, last = inside+entered, at
	}
	if inside > threads { // The records end in those calls.
		time += max(1, c.program.Ranks[c.rank].End-last)
	}
	return time
}
