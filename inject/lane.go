package inject

import (
	"sync/atomic"

	"github.com/mpistalls/mpistalls/transport"
)

// OrdinaryCall is how late a causal post may return without putting off the
// next one. The logged gaps already hold the cost of such a call.
const OrdinaryCall = 20_000

// A lane is a sequence of posts that go out in order.
type lane struct {
	entries []entry
	// awaited are the receives that causal posts wait for, in the order of the log.
	awaited  []entry
	pace     Pace
	windowed bool

	next, passed int   // cursors into entries and awaited
	base         int64 // the time that the next gap counts from
}

type entry struct {
	gap   int64 // since the start of the pass; in causal pace, since the post or receive before
	id    transport.ID
	after int32 // how many of the awaited receives come first
}

// due returns when the next post is due, or Never while it waits for a receive.
func (l *lane) due(records []transport.Record) int64 {
	e := &l.entries[l.next]
	for ; l.passed < int(e.after); l.passed++ {
		r := l.awaited[l.passed]
		done := atomic.LoadInt64(&records[r.id].Done)
		if done == 0 {
			return transport.Never
		}
		l.base = max(l.base+r.gap, done)
	}
	return l.base + e.gap
}

// advance moves on after a post. In log pace the due time is a pure function of
// the start, so lateness never builds up.
func (l *lane) advance(due, returned int64) {
	l.next++
	if l.pace == Causal {
		l.base = max(due, returned-OrdinaryCall)
	}
}
