package waits

import (
	"cmp"
	"math"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A sample is one call that was slow after all ends were posted.
type sample struct {
	length, slow, end traffic.Time // slow is the part of length that nothing explains
	bytes, behind     int64        // its own, and all that were under way for its rank
	spin              bool
	alone             bool // no other rank's call could have sped it up
}

// samples describe any number of calls.
type samples struct {
	spread   []sample // evenly over the run
	smallest []sample // by bytes
	shortest []sample
	worst    sample
	slow     traffic.Time // of all
	thinning
}

// A thinning keeps an even sample of any number of values.
type thinning struct {
	sampled int
	every   int // less 1
}

// thin adds a value to a sample that stays under a size.
func thin[T any](t *thinning, sample []T, value T, size int) []T {
	if t.sampled++; t.sampled&t.every != 0 {
		return sample
	}
	if sample = append(sample, value); len(sample) < size {
		return sample
	}
	for i := range len(sample) / 2 {
		sample[i] = sample[2*i+1]
	}
	t.every = 2*t.every + 1
	return sample[:len(sample)/2]
}

const (
	samplesKept = 512
	// leastSamples is the fewest calls whose lengths say anything.
	leastSamples = 5
	// One rank's calls are shorter than another's if by this much, by a part in
	// floorShare, and by more than the other's own calls vary.
	floorMargin, floorShare = 5 * microsecond, 500
)

func byBytes(x, y sample) int  { return cmp.Compare(x.bytes, y.bytes) }
func byLength(x, y sample) int { return cmp.Compare(x.length, y.length) }

// keepLeast keeps the least few, in order.
func keepLeast(list []sample, s sample, order func(x, y sample) int) []sample {
	i, _ := slices.BinarySearchFunc(list, s, order)
	if i == leastSamples {
		return list
	}
	list = slices.Insert(list, i, s)
	return list[:min(len(list), leastSamples)]
}

func (c *samples) add(s sample) {
	if c.slow += s.slow; s.slow > c.worst.slow {
		c.worst = s
	}
	c.smallest, c.shortest = keepLeast(c.smallest, s, byBytes), keepLeast(c.shortest, s, byLength)
	c.spread = thin(&c.thinning, c.spread, s, samplesKept)
}

// pool joins the samples of accounts, thinned to one density.
func pool(accounts []*account) (all samples) {
	for _, c := range accounts {
		all.every = max(all.every, c.every)
	}
	for _, c := range accounts {
		for i := 0; i < len(c.spread); i += (all.every + 1) / (c.every + 1) {
			all.spread = append(all.spread, c.spread[i])
		}
		all.smallest, all.shortest = append(all.smallest, c.smallest...), append(all.shortest, c.shortest...)
		all.sampled += c.sampled
	}
	slices.SortStableFunc(all.smallest, byBytes)
	slices.SortStableFunc(all.shortest, byLength)
	return all
}

// mostly reports whether the calls that pass a test hold most of the time.
func mostly(accounts []*account, test func(sample) bool) bool {
	var balance traffic.Time
	for _, s := range pool(accounts).spread {
		if test(s) {
			balance += s.slow
		} else {
			balance -= s.slow
		}
	}
	return balance > 0
}

func spins(accounts []*account) bool { return mostly(accounts, func(s sample) bool { return s.spin }) }
func alone(accounts []*account) bool { return mostly(accounts, func(s sample) bool { return s.alone }) }

func median(list []sample, order func(x, y sample) int) sample {
	return slices.SortedFunc(slices.Values(list), order)[len(list)/2]
}

// ignoresSize reports whether the calls took too long for their bytes, or else took a
// steady time that was the same for far fewer or far more bytes than usual.
func ignoresSize(accounts []*account) bool {
	const (
		otherSize = 1.8 // times the usual
		sameTime  = 8   // to a part in this many
		leastOdd  = 3   // calls of another size
	)
	if len(accounts) == 0 {
		return false
	}
	if mostly(accounts, func(s sample) bool { return !s.bulk() }) {
		return true
	}
	all := pool(byFunction(accounts)[0])
	bytes, length := median(all.spread, byBytes).bytes, median(all.spread, byLength).length
	odd, same := map[traffic.Time]bool{}, 0 // by their ends, since both lists may have one
	for _, s := range slices.Concat(all.smallest, all.spread) {
		if float64(max(s.bytes, bytes)) > otherSize*float64(min(s.bytes, bytes)) && !odd[s.end] {
			if odd[s.end] = true; sameTime*max(s.length-length, length-s.length) <= length {
				same++
			}
		}
	}
	return same >= leastOdd && 2*same > len(odd) && all.scatter() < math.Log(float64(length)/sameTime)
}

// bulk reports whether a slow path could account for the call.
func (s sample) bulk() bool { return float64(max(s.bytes, s.behind)) >= slowestPath*float64(s.slow) }

// scatter is the mean logarithm of the lengths' distances from their median, which a few long calls cannot sway.
func (c *samples) scatter() (mean float64) {
	usual := median(c.spread, byLength).length
	for _, s := range c.spread {
		mean += math.Log(float64(microsecond+max(s.length-usual, usual-s.length))) / float64(len(c.spread))
	}
	return mean
}

// floor is the mean length of the shortest calls.
func (c *samples) floor() (mean traffic.Time) {
	for _, s := range c.shortest[:leastSamples] {
		mean += s.length / leastSamples
	}
	return mean
}

// holder returns the one rank that held the others: its calls vary least, and theirs
// are at times shorter than any of its own. If all were equally slow, the last to
// come would vary least too, but no call would be shorter than its calls.
func holder(accounts []*account) (rank int32, found bool) {
	byRank := map[int32][]*account{}
	var most traffic.Time
	for _, c := range accounts {
		byRank[c.rank] = append(byRank[c.rank], c)
		time, _ := total(byRank[c.rank])
		most = max(most, time)
	}
	type candidate struct {
		rank         int32
		scatter      float64
		floor, usual traffic.Time
	}
	var held []candidate
	for rank, own := range byRank {
		if time, _ := total(own); standsOut*time < most {
			continue
		}
		all := pool(byFunction(own)[0])
		if all.sampled < leastSamples {
			return traffic.None, false
		}
		held = append(held, candidate{rank, all.scatter(), all.floor(), median(all.spread, byLength).length})
	}
	if len(held) == 0 {
		return traffic.None, false
	}
	slices.SortFunc(held, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(x.scatter, y.scatter), cmp.Compare(x.rank, y.rank))
	})
	first, undercut := held[0], 0
	for _, other := range held[1:] {
		if other.floor < first.floor-max(floorMargin, first.floor/floorShare, first.usual-first.floor) {
			undercut++
		}
	}
	return first.rank, 2*undercut >= len(held)-1
}
