package reduce

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/mpistalls/mpistalls/mpiuse"
)

const (
	timeSlices = 8
	smallSize  = 8 // bytes
	maxRounds  = 4
)

// A search is delta debugging over ever finer parts of a log.
type search struct {
	judge
	microsecond mpiuse.Ticks
	baseline    []outcome      // of the full log
	haste       []mpiuse.Ticks // gap limits, in µs, that hasten has yet to see refused
}

// run first keeps the stall large, so that it takes away what is unrelated
// while that is easy to tell. Then it keeps only what the user asked for.
func (s *search) run(full candidate) error {
	s.accepted, s.standard, s.haste = []candidate{full}, rough, []mpiuse.Ticks{50, 1000}
	if err := s.begin(); err != nil {
		return err
	}
	err := s.round()
	for n := 1; n < maxRounds && errors.Is(err, errRolledBack); n++ {
		s.standard.accept++
		err = s.round()
	}
	s.target.floor, s.standard = 0, fine
	for again := err == nil || errors.Is(err, errRolledBack); again; {
		before := len(s.best())
		err = s.round()
		again = err == nil && 4*len(s.best()) <= 3*before
	}
	if errors.Is(err, errRolledBack) {
		return nil
	}
	return err
}

// begin measures the full log, and measures again if a faster one stalls too.
func (s *search) begin() (err error) {
	if s.baseline, err = s.measure(); err != nil {
		return err
	}
	s.refused = map[string]bool{}
	s.changed("full log")
	if err := s.hasten(); err != nil || len(s.accepted) == 1 {
		return err
	}
	slow := s.target
	if _, err = s.measure(); errors.Is(err, errRare) {
		s.accepted, s.target, s.haste, err = s.accepted[:1], slow, nil, nil
		s.changed("stepped back")
	}
	return err
}

func (s *search) round() error {
	clear(s.refused)
	for _, stage := range []func() error{
		s.cutTime, s.hasten, s.cutSubtypes, s.cutRanks, s.hasten, s.cutMessages, s.shrinkSizes, s.shortenGaps, s.recheck,
	} {
		if err := stage(); err != nil {
			return err
		}
	}
	return nil
}

// minimise drops as many of the parts as it can, in chunks of halving length,
// starting with chunk. build makes the candidate that has only the given parts.
func minimise[P comparable](s *search, why string, parts []P, chunk int, build func(has map[P]bool) candidate) error {
	for ; chunk > 0 && len(parts) > 0; chunk = min(chunk/2+chunk%2, (len(parts)+1)/2) {
		before := len(parts)
		// From the end, because what follows a stall cannot have caused it.
		for to := len(parts); to > 0; to -= chunk {
			rest := slices.Concat(parts[:max(0, to-chunk)], parts[to:])
			has := make(map[P]bool, len(rest))
			for _, p := range rest {
				has[p] = true
			}
			candidate := build(has)
			ok, err := slices.Equal(candidate, s.best()), error(nil)
			if !ok {
				ok, err = s.try(candidate, why)
			}
			if err != nil {
				return err
			}
			if ok {
				parts = rest
			}
		}
		// When hardly any of many chunks can go, the stall needs bulk, and finer
		// cuts would only wear it down to the limit.
		bulk := before >= 15*chunk && 5*len(parts) > 4*before && len(parts) > 64
		if chunk == 1 || bulk {
			break
		}
	}
	return nil
}

// cut is minimise for the parts that key sorts the messages into.
func cut[P cmp.Ordered](s *search, why string, key func(i int, m *message) P) error {
	t := s.best()
	parts := distinct(t, key)
	return minimise(s, why, parts, (len(parts)+1)/2, func(has map[P]bool) candidate {
		return t.where(func(i int, m *message) bool { return has[key(i, m)] })
	})
}

func distinct[P cmp.Ordered](t candidate, key func(i int, m *message) P) []P {
	keys := make([]P, len(t))
	for i := range t {
		keys[i] = key(i, &t[i])
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s *search) cutTime() error {
	n := len(s.best())
	return cut(s, "cut a time window", func(i int, _ *message) int { return i * timeSlices / n })
}

func (s *search) cutSubtypes() error {
	return cut(s, "cut subtypes", func(_ int, m *message) uint16 { return m.subtype })
}

func (s *search) cutRanks() error {
	t := s.best()
	ranks := t.ranks()
	return minimise(s, "cut ranks", ranks, len(ranks)/2, func(has map[int32]bool) candidate {
		return t.where(func(_ int, m *message) bool { return has[m.send.rank] && has[m.recv.rank] })
	})
}

// cutMessages goes by direction and by size first, which parts a pattern from
// the traffic around it where chunks of time would cut into both.
func (s *search) cutMessages() error {
	for _, key := range []func(int, *message) int64{
		func(_ int, m *message) int64 { return int64(m.send.rank)<<32 | int64(m.recv.rank) },
		func(_ int, m *message) int64 { return m.size },
		func(i int, _ *message) int64 { return int64(i) },
	} {
		if err := cut(s, "cut messages", key); err != nil {
			return err
		}
	}
	return nil
}

// shrinkSizes makes tiny each size that does not matter, then halves the largest.
func (s *search) shrinkSizes() error {
	const why = "shrank sizes"
	t := s.best()
	size := func(_ int, m *message) int64 { return m.size }
	sizes := slices.DeleteFunc(distinct(t, size), func(n int64) bool { return n <= smallSize })
	err := minimise(s, why, sizes, len(sizes), func(has map[int64]bool) candidate {
		return t.resized(func(n int64) int64 {
			if has[n] {
				return n
			}
			return min(n, smallSize)
		})
	})
	for ok := true; ok && err == nil; {
		largest := slices.Max(distinct(s.best(), size))
		if largest <= 2*smallSize {
			break
		}
		limit := int64(1) << (bits.Len64(uint64(largest-1)) - 1)
		ok, err = s.try(s.best().resized(func(n int64) int64 { return min(n, limit) }), why)
	}
	return err
}

// shortenGaps takes the tightest schedule that still stalls.
func (s *search) shortenGaps() error {
	for _, limit := range []mpiuse.Ticks{10, 300, 10_000} {
		candidate := s.best().tightened(limit * s.microsecond)
		if candidate.digest() == s.best().digest() {
			break
		}
		if ok, err := s.try(candidate, "shortened gaps"); ok || err != nil {
			return err
		}
	}
	return nil
}

// hasten shortens gaps early where that makes every later trial much quicker.
// A real step is mostly computing, which a replay only waits out.
func (s *search) hasten() error {
	for ; len(s.haste) > 0; s.haste = s.haste[1:] {
		candidate, span := s.best().tightened(s.haste[0]*s.microsecond), s.best().span()
		if saved := span - candidate.span(); 2*saved < span || saved < 100_000*s.microsecond {
			break
		}
		if ok, err := s.try(candidate, "shortened gaps"); ok || err != nil {
			return err
		}
	}
	return nil
}
