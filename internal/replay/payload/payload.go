// Package payload gives each message its own content, and checks it.
package payload

import (
	"encoding/binary"
	"math/bits"
)

// A Seed stands for the content of one message.
type Seed uint64

// odd steps the content from word to word, so that shifted data is wrong too.
const odd = 0x9e3779b97f4a7c15

// Mix returns a seed that depends on every value.
func Mix(values ...int64) Seed {
	h := uint64(odd)
	for _, v := range values {
		high, low := bits.Mul64(h^uint64(v), 0xbf58476d1ce4e5b9)
		h = (high ^ low) + odd
	}
	return Seed(h)
}

// Fill writes the message's content.
func (s Seed) Fill(buffer []byte) { s.write(buffer, 0) }

// Poison makes every byte differ from the message's, so that one which is
// never delivered cannot pass for right.
func (s Seed) Poison(buffer []byte) { s.write(buffer, ^uint64(0)) }

func (s Seed) write(buffer []byte, flip uint64) {
	word := uint64(s)
	for ; len(buffer) >= 8; buffer, word = buffer[8:], word+odd {
		binary.LittleEndian.PutUint64(buffer, word^flip)
	}
	for i := range buffer {
		buffer[i] = byte((word ^ flip) >> (8 * i))
	}
}

// Check returns the offset of the first wrong byte, or -1.
func (s Seed) Check(buffer []byte) int64 {
	word, rest := uint64(s), buffer
	for len(rest) >= 8 && binary.LittleEndian.Uint64(rest) == word {
		rest, word = rest[8:], word+odd
	}
	for i, b := range rest[:min(8, len(rest))] {
		if b != byte(word>>(8*i)) {
			return int64(len(buffer) - len(rest) + i)
		}
	}
	return -1
}
