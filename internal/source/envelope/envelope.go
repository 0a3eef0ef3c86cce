// Package envelope matches one rank's sends with their receives as MPI does:
// among those with the same envelope, in posting order.
package envelope

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Key packs what MPI matches by, as seen from one end. The limits in package traffic make it fit.
func Key(peer int32, subtype uint16, tag int32) uint64 {
	return uint64(peer)<<47 | uint64(subtype)<<31 | uint64(tag)
}

// seed keeps any one input from being slow every time.
var seed = rand.Uint64() | 1

// Mix hashes two numbers.
func Mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^seed, b^0x9e3779b97f4a7c15)
	return hi ^ lo
}

// Queues holds a queue of receives for each envelope. It is small, so as to stay
// in the cache, and numbers the receives from 1 inside.
type Queues struct {
	// heads is a hash table of the oldest free receive of each envelope, or of
	// the last if all are taken.
	heads []int32
	keys  []uint64
	next  []int32 // the receive after each, or 0, or taken
}

const taken = -1

func (q *Queues) head(key uint64) *int32 {
	for i := Mix(key, 0); ; i++ {
		if h := &q.heads[i&uint64(len(q.heads)-1)]; *h == 0 || q.keys[*h] == key {
			return h
		}
	}
}

// Keys makes room for n receives in place of the others. The caller gives their keys in posting order, and calls Fill.
func (q *Queues) Keys(n int) []uint64 {
	q.keys = slices.Grow(q.keys[:0], n+1)[:n+1]
	return q.keys[1:]
}

// Fill queues the receives of Keys.
func (q *Queues) Fill() {
	n := len(q.keys) - 1
	q.heads = append(q.heads[:0], make([]int32, 2<<bits.Len(uint(n)))...)
	q.next = append(q.next[:0], make([]int32, n+1)...)
	for r := n; r > 0; r-- {
		h := q.head(q.keys[r])
		q.next[r], *h = *h, int32(r)
	}
}

// Take returns the oldest free receive with a key, or -1.
func (q *Queues) Take(key uint64) int {
	h := q.head(key)
	r := *h
	if r == 0 || q.next[r] == taken {
		return -1
	}
	*h, q.next[r] = cmp.Or(q.next[r], r), taken
	return int(r) - 1
}

// Taken reports whether Take has returned receive i.
func (q *Queues) Taken(i int) bool { return q.next[i+1] == taken }
