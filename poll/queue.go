package poll

import (
	"sync"
	"sync/atomic"

	"github.com/mpistalls/mpistalls/transport"
)

// A Queue holds posted requests until they complete. Any number of injectors
// and pollers may share it. A poller takes requests out while it tests them, so
// each has one owner at a time.
type Queue struct {
	mu   sync.Mutex
	ring []transport.ID
	head int
	peak int
	size atomic.Int64 // written under mu; read without it
}

// NewQueue returns a queue with a fixed capacity. That must cover every request
// that can be pending at once: an injector that waited for room could hold back
// the very receive that a peer needs.
func NewQueue(capacity int) *Queue {
	q := &Queue{ring: make([]transport.ID, max(1, capacity))}
	clear(q.ring) // Touch the pages now, not while timing.
	return q
}

// Len is the number of requests waiting for a poller.
func (q *Queue) Len() int { return int(q.size.Load()) }

// Peak is the greatest length that the queue has had.
func (q *Queue) Peak() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.peak
}

// Put adds newly posted requests at the back.
func (q *Queue) Put(ids ...transport.ID) { q.restore(nil, ids) }

// take moves requests from the front into ids, and returns how many.
func (q *Queue) take(ids []transport.ID) int {
	q.mu.Lock()
	size := q.Len()
	ids = ids[:min(len(ids), size)]
	copy(ids[copy(ids, q.ring[q.head:]):], q.ring)
	q.head = q.wrap(q.head + len(ids))
	q.size.Store(int64(size - len(ids)))
	q.mu.Unlock()
	return len(ids)
}

// restore adds requests at both ends.
func (q *Queue) restore(front, back []transport.ID) {
	if len(front)+len(back) == 0 {
		return
	}
	q.mu.Lock()
	size := q.Len() + len(front) + len(back)
	if size > len(q.ring) {
		panic("poll: more requests are pending than the queue was made for")
	}
	q.head = q.wrap(q.head + len(q.ring) - len(front))
	q.write(q.head, front)
	q.write(q.wrap(q.head+size-len(back)), back)
	q.peak = max(q.peak, size)
	q.size.Store(int64(size))
	q.mu.Unlock()
}

func (q *Queue) write(at int, ids []transport.ID) { copy(q.ring, ids[copy(q.ring[at:], ids):]) }

func (q *Queue) wrap(i int) int {
	if i >= len(q.ring) {
		return i - len(q.ring)
	}
	return i
}
