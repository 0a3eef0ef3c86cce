package mpiuse

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// The fast path reads a line only if it is exactly as SWIFT writes it and within
// all limits. It never reports an error: any other line is left to the lexer.

const ones = 0x0101010101010101

func word(text []byte, i int) uint64 { return binary.LittleEndian.Uint64(text[i : i+8]) }

// digitsIn counts the digits that w starts with.
func digitsIn(w uint64) int {
	w ^= '0' * ones
	return bits.TrailingZeros64((w|(w+0x76*ones))&(0x80*ones)) >> 3
}

// value converts the first n digits of w.
func value(w uint64, n int) int64 {
	w = w << uint(64-8*n) & (0x0f * ones)
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32)
}

var powers = [9]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// number reads up to 16 digits at i. It returns where they end, which is i if
// there are none.
func number(text []byte, i int) (int64, int) {
	w := word(text, i)
	n := digitsIn(w)
	if n < 8 {
		return value(w, n), i + n
	}
	rest := word(text, i+8)
	n = digitsIn(rest)
	return value(w, 8)*powers[n] + value(rest, n), i + 8 + n
}

// A cursor walks over the fields of a line. After a failure it stays within the
// padding, so that ok needs only one check.
type cursor struct {
	text []byte
	at   int
	ok   bool
}

// number reads a field of digits, and the space after it.
func (c *cursor) number() int64 {
	v, end := number(c.text, c.at)
	if end == c.at || c.text[end] != ' ' {
		c.ok = false
		return 0
	}
	c.at = end + 1
	return v
}

// A kind is the part of a row from type to activation, which few rows differ in.
type kind struct {
	text, mask [4]uint64
	length     int
	subtype    uint16
	itype      int16
	send, post bool
}

// kinds remembers the kinds of a block by a hash of their first 15 bytes.
type kinds [256][2]kind

func (k *kind) at(text []byte, i int) bool {
	t := text[i : i+32]
	return k.length > 0 && (word(t, 0)^k.text[0])&k.mask[0]|(word(t, 8)^k.text[1])&k.mask[1]|
		(word(t, 16)^k.text[2])&k.mask[2]|(word(t, 24)^k.text[3])&k.mask[3] == 0
}

// find returns the kind at text[i:], or nil.
func (ks *kinds) find(b *block, text []byte, i int) *kind {
	// The shortest kind of SWIFT's, "send 23 xv 9 1 ", has 15 bytes.
	set := &ks[(word(text, i)+word(text, i+7)*0x9e3779b97f4a7c15)*0xff51afd7ed558ccd>>56]
	switch {
	case set[0].at(text, i):
		return &set[0]
	case set[1].at(text, i):
		return &set[1]
	}
	set[1] = set[0]
	if set[0] = b.learn(text, i); set[0].length == 0 {
		return nil
	}
	return &set[0]
}

// learn reads the kind at text[i:]. Its length is 0 if there is none.
func (b *block) learn(text []byte, i int) kind {
	k := kind{send: string(text[i:i+5]) == "send "}
	c := cursor{text, i + 5, k.send || string(text[i:i+5]) == "recv "}
	if !c.ok {
		return kind{}
	}
	itype := c.number()
	start := c.at
	for ch := text[c.at]; ch == '_' || 'a' <= ch && ch <= 'z' || '0' <= ch && ch <= '9'; ch = text[c.at] {
		c.at++
	}
	name := text[start:c.at]
	if len(name) == 0 || text[c.at] != ' ' {
		return kind{}
	}
	c.at++
	isubtype, activation := c.number(), c.number()
	if !c.ok || itype > math.MaxInt16 || isubtype > math.MaxInt16 || activation > 1 || c.at-i > 8*len(k.text) {
		return kind{}
	}
	k.length, k.itype, k.post = c.at-i, int16(itype), activation == 1
	subtype := slices.IndexFunc(b.names, func(t Subtype) bool { return t.Name == string(name) })
	if subtype < 0 {
		subtype = len(b.names)
		b.names = append(b.names, Subtype{string(name), int(isubtype)})
	}
	k.subtype = uint16(subtype)
	for w := range k.text {
		k.text[w] = word(text, i+8*w)
		k.mask[w] = 1<<uint(8*min(8, max(0, k.length-8*w))) - 1
	}
	return k
}

// parse fills b.rows.
func (b *block) parse() {
	var known kinds
	text := b.text[:len(b.text)+padding-1]
	for i := 0; i < len(b.text); b.lines++ {
		n := len(b.rows)
		b.rows = append(b.rows, Row{})
		if next := b.parseRow(text, i, &known, &b.rows[n]); next > 0 {
			i = next
			b.taken++
		} else {
			b.rows = b.rows[:n]
			i = b.leave(i)
		}
	}
}

// parseRow reads the line at i into r, and returns the start of the next or 0.
func (b *block) parseRow(text []byte, i int, known *kinds, r *Row) int {
	c := cursor{text, i, true}
	r.Stic, r.Etic, r.Dtic = Ticks(c.number()), Ticks(c.number()), Ticks(c.number())
	step, rank, peer := c.number(), c.number(), c.number()
	if !c.ok || step > math.MaxInt32 || rank|peer >= MaxRanks {
		return 0
	}
	k := known.find(b, text, c.at)
	if k == nil {
		return 0
	}
	c.at += k.length
	tag := c.number()
	if !k.post && text[c.at] == '-' {
		c.at++
	}
	r.Size = c.number()
	sum, end := number(text, c.at)
	c.ok = c.ok && end > c.at
	if text[end] == '\r' {
		end++
	}
	if !c.ok || tag > math.MaxInt32 || r.Size > MaxSize || text[end] != '\n' {
		return 0
	}
	r.Step, r.Rank, r.Peer, r.Tag, r.Sum = int32(step), int32(rank), int32(peer), int32(tag), sum
	r.Line, r.Subtype, r.IType, r.Send, r.Post = int32(b.lines), k.subtype, k.itype, k.send, k.post
	return end + 1
}

// skim passes over each line that starts with three numbers and then has the
// same step as the line before. It is several times as fast as parse.
func (b *block) skim() {
	text := b.text[:len(b.text)+padding-1]
	var last uint64
	for i := 0; i < len(b.text); b.lines++ {
		step, at := stepOf(text, i)
		if step != 0 && step == last {
			i = at + bytes.IndexByte(b.text[at:], '\n') + 1
			b.taken++
		} else {
			i = b.leave(i)
		}
		last = step
	}
}

// stepOf returns the digits of the fourth field and where they are, or 0.
func stepOf(text []byte, i int) (uint64, int) {
	for range 3 {
		n := digitsIn(word(text, i))
		if n == 8 {
			n += digitsIn(word(text, i+8))
		}
		if i += n + 1; n == 0 || text[i-1] != ' ' {
			return 0, 0
		}
	}
	w := word(text, i)
	n := digitsIn(w)
	if text[i+n] != ' ' {
		return 0, 0
	}
	return w << uint(64-8*n), i
}
