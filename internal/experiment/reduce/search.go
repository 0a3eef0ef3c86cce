package reduce

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

const (
	timeSlices = 8
	smallSize  = 8 // bytes
	maxRounds  = 4
	// A stall needs bulk if most of many chunks must stay. Finer cuts would only wear it down to the limit.
	manyChunks, manyParts, most = 15, 64, 0.8
	// A round that leaves less than this share is worth another.
	worthRepeating = 0.75
	// Gaps are shortened early only if that halves a trial and saves this much.
	worthHastening = 100 * millisecond
	// That gets these further tries. No later cut makes up for its loss, and slow runs leave the rate a guess.
	hasteTries = 4

	microsecond traffic.Time = 1000
	millisecond              = 1000 * microsecond
)

// A Change is how the best traffic came about.
type Change string

// The changes.
const (
	Full          Change = "full traffic"
	CutTime       Change = "cut a time window"
	CutKinds      Change = "cut kinds"
	CutRanks      Change = "cut ranks"
	CutMessages   Change = "cut messages"
	ShrankSizes   Change = "shrank sizes"
	ShortenedGaps Change = "shortened gaps"
	Retagged      Change = "renumbered tags"
	SteppedBack   Change = "stepped back"
)

// A search is delta debugging over ever finer parts of the traffic.
type search struct {
	judge
	limit    traffic.Time   // the user's
	baseline []outcome      // of the full traffic
	haste    []traffic.Time // gap limits that hasten has yet to see refused
}

// run first keeps the stall large, so that it takes away what is unrelated
// while that is easy to tell. Then it keeps only what the user asked for.
func (s *search) run(full candidate) error {
	s.accepted, s.standard, s.haste = []candidate{full}, rough, []traffic.Time{50 * microsecond, millisecond}
	if err := s.begin(); err != nil || len(s.best().pinned()) == len(s.best()) {
		return err
	}
	margin := s.margin()
	s.target.floor = max(s.target.floor, margin)
	err := s.round()
	for n := 1; n < maxRounds && errors.Is(err, errRolledBack); n++ {
		s.standard.accept++
		err = s.round()
	}
	if s.target.floor = margin; s.standard != certain {
		s.standard = fine
	}
	for again := err == nil || errors.Is(err, errRolledBack); again; {
		before := len(s.best())
		err = s.round()
		again = err == nil && float64(len(s.best())) <= worthRepeating*float64(before)
	}
	if retagged := s.best().retagged(); (err == nil || errors.Is(err, errRolledBack)) && len(retagged) > manyParts && !slices.Equal(retagged, s.best()) {
		_, err = s.try(retagged, Retagged)
	}
	if errors.Is(err, errRolledBack) {
		return nil
	}
	return err
}

// margin is the least loss that a cut must keep. Traffic that is cut right down to the limit
// would cross it only half the time, and less often in the C program, whose measure is simpler.
func (s *search) margin() traffic.Time {
	const overLimit, underFull = 1.5, 0.9
	if s.target.cause.Failure() {
		return 0
	}
	margin := overLimit * float64(s.limit)
	for _, o := range s.baseline {
		if s.target.hit(o) {
			margin = min(margin, underFull*float64(o.Lost[s.target.cause]))
		}
	}
	return traffic.Time(margin)
}

// begin measures the full log, and measures again if a faster one stalls too.
func (s *search) begin() (err error) {
	if s.baseline, err = s.measure(); err != nil {
		return err
	}
	s.refused = map[string]bool{}
	s.changed(Full)
	if s.target.cause.Failure() && s.rate == 1 {
		s.standard = certain
		if pinned := s.best().pinned(); pinned != nil { // A deadlock needs nothing else.
			_, err = s.try(pinned.tightened(0), CutMessages)
		}
		return err
	}
	if err := s.hasten(); err != nil || len(s.accepted) == 1 {
		return err
	}
	slow := s.target
	if _, err = s.measure(); errors.Is(err, errRare) {
		s.accepted, s.target, s.haste, err = s.accepted[:1], slow, nil, nil
		s.changed(SteppedBack)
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
func minimise[P comparable](s *search, why Change, parts []P, chunk int, build func(has map[P]bool) candidate) error {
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
		bulk := before >= manyChunks*chunk && float64(len(parts)) > most*float64(before) && len(parts) > manyParts
		if chunk == 1 || bulk {
			break
		}
	}
	return nil
}

// cut is minimise for the parts that key sorts the messages into.
func cut[P cmp.Ordered](s *search, why Change, key func(i int, m *operation) P) error {
	t := s.best()
	keys := make([]P, len(t))
	for i := range t {
		if keys[i] = key(i, &t[i]); i > 0 && t[i].group == t[i-1].group {
			keys[i] = keys[i-1]
		}
	}
	parts := distinct(t, func(i int, _ *operation) P { return keys[i] })
	return minimise(s, why, parts, (len(parts)+1)/2, func(has map[P]bool) candidate {
		return t.where(func(i int, m *operation) bool { return has[keys[i]] || m.pinned })
	})
}

func distinct[P cmp.Ordered](t candidate, key func(i int, m *operation) P) []P {
	keys := make([]P, len(t))
	for i := range t {
		keys[i] = key(i, &t[i])
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s *search) cutTime() error {
	n := len(s.best())
	return cut(s, CutTime, func(i int, _ *operation) int { return i * timeSlices / n })
}

func (s *search) cutSubtypes() error {
	return cut(s, CutKinds, func(_ int, m *operation) uint16 { return m.Subtype })
}

func (s *search) cutRanks() error {
	t := s.best()
	ranks := t.ranks()
	return minimise(s, CutRanks, ranks, len(ranks)/2, func(has map[int32]bool) candidate {
		return t.where(func(_ int, m *operation) bool { return has[m.Src] && has[m.Dst] })
	})
}

// cutMessages goes by direction and by size first, which parts a pattern from
// the traffic around it where chunks of time would cut into both.
func (s *search) cutMessages() error {
	for _, key := range []func(int, *operation) int64{
		func(_ int, m *operation) int64 { return int64(m.Src)<<32 | int64(m.Dst) },
		func(_ int, m *operation) int64 { return m.Size },
		func(i int, _ *operation) int64 { return int64(i) },
	} {
		if err := cut(s, CutMessages, key); err != nil {
			return err
		}
	}
	return nil
}

// shrinkSizes makes tiny each size that does not matter, then halves the largest.
func (s *search) shrinkSizes() error {
	const why = ShrankSizes
	t := s.best()
	size := func(_ int, m *operation) int64 { return m.Size }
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
		limit := int64(1) << (bits.Len64(uint64(max(2*smallSize, largest-1))) - 1)
		halved := s.best().resized(func(n int64) int64 { return min(n, limit) })
		if slices.Equal(halved, s.best()) {
			break
		}
		ok, err = s.try(halved, why)
	}
	return err
}

// shortenGaps takes the tightest schedule that still stalls.
func (s *search) shortenGaps() error {
	for _, limit := range []traffic.Time{10 * microsecond, 300 * microsecond, 10 * millisecond} {
		candidate := s.best().tightened(limit)
		if candidate.digest() == s.best().digest() {
			break
		}
		if ok, err := s.try(candidate, ShortenedGaps); ok || err != nil {
			return err
		}
	}
	return nil
}

// hasten shortens gaps early where that makes every later trial much quicker.
// A real step is mostly computing, which a replay only waits out.
func (s *search) hasten() error {
	for ; len(s.haste) > 0; s.haste = s.haste[1:] {
		candidate, span := s.best().tightened(s.haste[0]), s.best().span()
		if saved := span - candidate.span(); 2*saved < span || saved < worthHastening {
			break
		}
		if ok, err := s.tryUntil(s.tries()+hasteTries, candidate, ShortenedGaps); ok || err != nil {
			return err
		}
	}
	return nil
}
