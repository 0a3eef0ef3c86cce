package inject

import (
	"sync/atomic"

	"github.com/mpistalls/mpistalls/transport"
)

// Burst is the most posts that one call of Post makes.
const Burst = 64

// A Window caps the sends that the injectors of a process have in flight.
type Window struct{ room atomic.Int64 }

// NewWindow returns a window of n sends.
func NewWindow(n int) *Window {
	w := &Window{}
	w.Release(n)
	return w
}

// Release makes room after n sends have completed. A nil window ignores it.
func (w *Window) Release(n int) {
	if w != nil {
		w.room.Add(int64(n))
	}
}

func (w *Window) acquire() bool {
	room := w.room.Load()
	return room > 0 && w.room.CompareAndSwap(room, room-1)
}

// An Injector posts its share of a plan. It belongs to one goroutine.
type Injector struct {
	lanes  []*lane
	active []*lane // those with posts left
	window *Window

	port    transport.Port
	records []transport.Record
	posted  [Burst]transport.ID
}

// Injectors shares the plan among n injectors. An envelope stays with one of
// them, because MPI keeps messages in order only within a thread.
//
// With a window, receives never queue behind a send or wait for another receive.
// So each send in flight finds its partner, and the window cannot deadlock.
func (p *Plan) Injectors(n int, window *Window) []*Injector {
	type key struct {
		injector, rank int32
		windowed       bool
	}
	injectors := make([]*Injector, n)
	for i := range injectors {
		injectors[i] = &Injector{window: window}
	}
	lanes := map[key]*lane{}
	for id, r := range p.Requests {
		k := key{injector: spread(r, n), windowed: window != nil && r.Op != transport.Irecv}
		if p.Pace == Causal { // One folded rank must not hold up another.
			k.rank = p.Posts[id].Ref.Rank
		}
		l := lanes[k]
		if l == nil {
			l = &lane{pace: p.Pace, windowed: k.windowed}
			if p.Pace == Causal && window != nil && !k.windowed {
				l.pace = ASAP
			}
			lanes[k] = l
			injectors[k.injector].lanes = append(injectors[k.injector].lanes, l)
		}
		e := entry{id: transport.ID(id)}
		if l.pace != ASAP {
			e.gap = p.Posts[id].At
		}
		l.entries = append(l.entries, e)
	}
	for k, l := range lanes {
		if l.pace == Causal {
			l.chain(p, k.rank)
		}
	}
	return injectors
}

// spread hashes an envelope to one of n injectors. The tag goes in the low
// bits, where the golden ratio spreads neighbouring values evenly.
func spread(r transport.Request, n int) int32 {
	h := (uint64(r.Tag) + 1009*uint64(r.Peer) + 7919*uint64(r.Comm)) * 0x9e3779b97f4a7c15
	return int32((h >> 32) * uint64(n) >> 32)
}

// Prepare readies the injector for a pass, whose records must be zero.
func (in *Injector) Prepare(port transport.Port, records []transport.Record) {
	in.port, in.records = port, records
	in.active = append(in.active[:0], in.lanes...)
}

// Start sets the time that the schedule counts from. From here to the end of
// the pass, nothing allocates.
func (in *Injector) Start(start int64) {
	for _, l := range in.lanes {
		l.next, l.passed, l.base = 0, 0, start
	}
}

// Finished reports whether everything has been posted.
func (in *Injector) Finished() bool { return len(in.active) == 0 }

// Due returns when the next post is due. It is Never while every post that is
// left waits for a completion.
func (in *Injector) Due() int64 {
	_, due := in.earliest()
	return due
}

func (in *Injector) earliest() (index int, due int64) {
	due = transport.Never
	var first transport.ID
	for i, l := range in.active {
		if l.windowed && in.window.room.Load() <= 0 {
			continue
		}
		// Posts that are due together keep the order of the log.
		if d := l.due(in.records); d < due || d == due && d != transport.Never && l.entries[l.next].id < first {
			index, due, first = i, d, l.entries[l.next].id
		}
	}
	return index, due
}

// Post makes up to limit of the posts that are due, and at most Burst. It
// returns their IDs, which the caller hands to a poller before its next call.
func (in *Injector) Post(now int64, limit int) ([]transport.ID, error) {
	posted := in.posted[:0]
	for len(posted) < min(limit, Burst) {
		i, due := in.earliest()
		if due > now {
			break
		}
		l := in.active[i]
		if l.windowed && !in.window.acquire() {
			break
		}
		id := l.entries[l.next].id
		r := &in.records[id]
		r.Due = due
		call, err := in.port.Post(id)
		if err != nil {
			return posted, err
		}
		r.Enter, r.Posted, now = call.Enter, call.Return, call.Return
		posted = append(posted, id)
		if l.advance(due, now); l.next == len(l.entries) {
			in.active = append(in.active[:i], in.active[i+1:]...)
		}
	}
	return posted, nil
}
