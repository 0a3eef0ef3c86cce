package reduce

import (
	"errors"
	"math"
	"time"
)

// These were tuned on simulated faults; see TestFlakyFaults.
const (
	patience = 8 // refused cuts in a row bring a recheck
	// A rate is measured in mostRuns, or in fewRuns with manyHits, or in leastHits if the runs are slow or all fail.
	mostRuns, fewRuns, manyHits, leastHits = 20, 8, 5, 2
	slowRuns                               = 20 * time.Second
	recurring                              = 0.25 // the share of the hits that a cause or a size must show in
	// lostCuts is the share of good cuts that may be refused: a later and smaller cut makes up for one cheaply.
	lostCuts = 0.21
)

// A standard is the evidence that a log needs.
type standard struct {
	accept int // hits that accept a cut
	// A recheck needs this many hits, at this share of the measured rate.
	recheck int
	share   float64
}

var (
	// While the stall is kept large, a fluke is rare and easy to see.
	rough = standard{accept: 2, recheck: 3, share: 0.5}
	// Near the user's limit, each cut makes the stall a little less likely.
	fine = standard{accept: 4, recheck: 8, share: 0.8}
	// A failure that came in every run is no matter of noise, and each of its runs waits out a timeout.
	certain = standard{accept: 1, recheck: 1, share: 0.5}
)

var (
	errRare       = errors.New("the stall is too rare to reduce")
	errRolledBack = errors.New("the best log was a fluke")
)

// A judge decides from flaky replays whether a cut keeps the stall. Its
// decisions depend on the outcomes alone, which is what lets a search resume.
type judge struct {
	replay func(candidate) (outcome, error)
	// changed is told of each new best log, and why.
	changed func(why Change)

	target   target
	settled  bool    // the target's cause is fixed
	rate     float64 // at which the measured log hits the target
	observed Tally   // the rechecks that passed
	standard standard

	accepted []candidate // from the full log to the best
	trusted  int         // how many of those are beyond doubt
	refused  map[string]bool
	streak   int // of refusals
}

func (j *judge) best() candidate { return j.accepted[len(j.accepted)-1] }

// measure finds how often the best log shows the stall, and sets the target.
// It takes the cause from the runs too, unless that is settled. It never lowers
// the floor, lest a few runs without the stall put noise in its place.
func (j *judge) measure() (runs []outcome, err error) {
	least := j.target.floor
	choose := func(share float64) Tally {
		cause := j.target.cause
		if !j.settled {
			cause = mainCause(runs, share)
		}
		j.target = newTarget(cause, runs, share)
		j.target.floor = max(j.target.floor, least)
		return j.target.tally(runs)
	}
	for !j.enough(choose(0), runs) {
		o, err := j.replay(j.best())
		if err != nil {
			return runs, err
		}
		runs = append(runs, o)
	}
	tally := choose(recurring)
	if tally.Hits < leastHits {
		j.target.floor = least
		tally = j.target.tally(runs)
	}
	if tally.Hits < leastHits {
		return runs, errRare
	}
	j.rate, j.settled, j.trusted = tally.rate(), true, len(j.accepted)
	return runs, nil
}

// enough says whether runs give a rate to work with. Slow runs are spared.
func (j *judge) enough(t Tally, runs []outcome) bool {
	var took time.Duration
	for _, o := range runs {
		took += o.Took
	}
	return t.Runs >= mostRuns || t.Runs >= fewRuns && t.Hits >= manyHits ||
		t.Hits >= leastHits && (took > slowRuns || t.Hits == t.Runs && j.target.cause.Failure())
}

// tries is how many misses in a row refuse a cut.
func (j *judge) tries() int {
	rate := j.rate
	if j.observed.Runs > 0 {
		rate = min(rate, j.observed.rate())
	}
	return max(1, int(math.Ceil(math.Log(lostCuts)/math.Log(1-min(rate, 0.99)))))
}

// try makes the candidate the best log if it shows the stall repeatedly.
func (j *judge) try(c candidate, why Change) (bool, error) { return j.tryUntil(j.tries(), c, why) }

// tryUntil refuses the candidate after that many misses in a row.
func (j *judge) tryUntil(tries int, c candidate, why Change) (bool, error) {
	digest := c.digest()
	if len(c) == 0 || j.refused[digest] || len(c.pinned()) < len(j.best().pinned()) {
		return false, nil
	}
	for hits, misses := 0, 0; hits < j.standard.accept; {
		o, err := j.replay(c)
		switch {
		case err != nil:
			return false, err
		case j.target.hit(o):
			hits, misses = hits+1, 0
		case misses+1 < tries:
			misses++
		default:
			j.refused[digest] = true
			if j.streak++; j.streak >= patience {
				return false, j.recheck()
			}
			return false, nil
		}
	}
	j.accepted, j.streak = append(j.accepted, c), 0
	j.changed(why)
	return true, nil
}

// recheck replays the best log afresh. Of many cuts some pass by luck, and from
// those it steps back, with errRolledBack.
func (j *judge) recheck() error {
	var result error
	for j.streak = 0; len(j.accepted) > j.trusted; result = errRolledBack {
		ok, err := j.holdsUp(j.best())
		if err != nil {
			return err
		}
		if ok {
			j.trusted = len(j.accepted)
			break
		}
		j.accepted = j.accepted[:len(j.accepted)-1]
		j.changed(SteppedBack)
	}
	return result
}

func (j *judge) holdsUp(t candidate) (bool, error) {
	need := j.standard.recheck
	allowed := int(math.Round(float64(need)/(j.standard.share*j.rate))) - need
	hits, misses := 0, 0
	for hits < need {
		o, err := j.replay(t)
		switch {
		case err != nil:
			return false, err
		case j.target.hit(o):
			hits++
		case misses == allowed:
			return false, nil
		default:
			misses++
		}
	}
	j.observed = Tally{j.observed.Hits + hits, j.observed.Runs + hits + misses}
	return true, nil
}
