package mpiuse

import "github.com/mpistalls/mpistalls/internal/source/envelope"

// A table maps keys to positive numbers. Every row of a log passes through one,
// and it lets a look-up and a removal share one probe.
type table struct {
	slots []entry // a power of two of them, at most half in use
	used  int
}

type entry struct {
	key   uint64
	value int32 // 0 in a free slot
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (t *table) home(key uint64) int { return int(envelope.Mix(key, 0)) & (len(t.slots) - 1) }

// find returns the slot that holds key, or the free one where it belongs.
func (t *table) find(key uint64) int {
	i := t.home(key)
	for t.slots[i].value != 0 && t.slots[i].key != key {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

// add stores a value unless the key has one.
func (t *table) add(key uint64, value int32) {
	if 2*t.used >= len(t.slots) {
		old := t.slots
		t.slots = make([]entry, max(1024, 2*len(old)))
		for _, e := range old {
			if e.value != 0 {
				t.slots[t.find(e.key)] = e
			}
		}
	}
	if e := &t.slots[t.find(key)]; e.value == 0 {
		*e = entry{key, value}
		t.used++
	}
}

// remove frees slot i, and moves up the entries that had to pass it.
func (t *table) remove(i int) {
	mask := len(t.slots) - 1
	for j := (i + 1) & mask; t.slots[j].value != 0; j = (j + 1) & mask {
		if (j-t.home(t.slots[j].key))&mask >= (j-i)&mask {
			t.slots[i], i = t.slots[j], j
		}
	}
	t.slots[i] = entry{}
	t.used--
}
