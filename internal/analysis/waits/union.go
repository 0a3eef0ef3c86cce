package waits

import (
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A union measures stretches that arrive roughly in the order of their ends. It
// blurs the older ones, so that its memory grows only with the logarithm of the run's length.
type union struct {
	total   traffic.Time
	blocks  []block // in order, not overlapping
	blurred int     // their number after the last blurring
}

// A block is a stretch of which some time is covered.
type block struct{ from, to, covered traffic.Time }

const (
	// blocksAdded is how many blocks come between two blurrings.
	blocksAdded = 128
	// A blurred block is at most a part in this many of its age, which bounds the error of a long stretch that ends in it.
	sharpness = 8
)

func (u *union) blur() {
	now, kept := u.blocks[len(u.blocks)-1].to, u.blocks[:1]
	for _, b := range u.blocks[1:] {
		if last := &kept[len(kept)-1]; sharpness*(b.to-last.from) <= now-b.to {
			last.to, last.covered = b.to, last.covered+b.covered
		} else {
			kept = append(kept, b)
		}
	}
	u.blocks, u.blurred = kept, len(kept)
}

// add returns how much the union grew.
func (u *union) add(from, to traffic.Time) traffic.Time {
	if len(u.blocks) >= u.blurred+blocksAdded {
		u.blur()
	}
	n := len(u.blocks)
	if n == 0 || u.blocks[n-1].to <= from {
		u.blocks = append(u.blocks, block{from, to, to - from})
		u.total += to - from
		return to - from
	}
	end := n
	for end > 0 && u.blocks[end-1].from >= to {
		end--
	}
	start, merged, added := end, block{from, to, 0}, to-from
	for ; start > 0 && u.blocks[start-1].to > from; start-- {
		b := u.blocks[start-1]
		overlap := min(b.to, to) - max(b.from, from)
		if b.covered < b.to-b.from {
			overlap = scale(overlap, float64(b.covered)/float64(b.to-b.from))
		}
		added -= overlap
		merged = block{min(merged.from, b.from), max(merged.to, b.to), merged.covered + b.covered}
	}
	merged.covered += added
	u.blocks = slices.Replace(u.blocks, start, end, merged)
	u.total += added
	return added
}
