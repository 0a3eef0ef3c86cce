package payload

import (
	"slices"
	"testing"
)

func TestEveryWrongByteIsFound(t *testing.T) {
	for size := range 42 {
		seed := Mix(0, 1, int64(size))
		right, poison := make([]byte, size), make([]byte, size)
		seed.Fill(right)
		seed.Poison(poison)
		if at := seed.Check(right); at != -1 {
			t.Fatalf("%d right bytes are wrong at %d", size, at)
		}
		for at := range size {
			wrong := [][]byte{slices.Concat(right[:at], poison[at:])} // delivered only in part
			for bit := range 8 {
				wrong = append(wrong, slices.Clone(right))
				wrong[bit+1][at] ^= 1 << bit
			}
			for _, buffer := range wrong {
				if got := seed.Check(buffer); got != int64(at) {
					t.Fatalf("byte %d of %d is wrong, but Check says %d", at, size, got)
				}
			}
		}
		if size > 8 && seed.Check(right[8:]) < 0 {
			t.Fatalf("%d bytes pass when shifted by a word", size)
		}
	}
}

func TestMessagesDiffer(t *testing.T) {
	seen := map[Seed]bool{}
	for i := range int64(1 << 16) {
		seen[Mix(i&15, i>>4&15, i>>8)] = true
	}
	if len(seen) != 1<<16 {
		t.Errorf("65,536 messages have %d seeds", len(seen))
	}
}
