// Package envelope matches one rank's sends with their receives as MPI does:
// among those with the same envelope, in posting order.
package envelope

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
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

// Fill replaces the receives with n others, given in posting order.
func (q *Queues) Fill(n int, key func(i int) uint64) {
	q.heads = append(q.heads[:0], make([]int32, 2<<bits.Len(uint(n)))...)
	q.next = append(q.next[:0], make([]int32, n+1)...)
	q.keys = append(q.keys[:0], make([]uint64, n+1)...)
	for i := range n {
		q.keys[i+1] = key(i)
	}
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
