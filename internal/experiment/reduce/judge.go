package reduce

import (
	"errors"
	"math"
	"time"
)

// patience is how many refused cuts in a row bring a recheck. It and the other
// numbers here were tuned on simulated faults; see TestFlakyFaults.
const patience = 8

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
	changed func(why string)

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
		j.target = aim(cause, runs, share)
		j.target.floor = max(j.target.floor, least)
		return j.target.tally(runs)
	}
	for !enough(choose(0), runs) {
		o, err := j.replay(j.best())
		if err != nil {
			return runs, err
		}
		runs = append(runs, o)
	}
	tally := choose(0.25)
	if tally.Hits < 2 {
		j.target.floor = least
		tally = j.target.tally(runs)
	}
	if tally.Hits < 2 {
		return runs, errRare
	}
	j.rate, j.settled, j.trusted = tally.rate(), true, len(j.accepted)
	return runs, nil
}

// enough says whether runs give a rate to work with. Slow runs are spared.
func enough(t Tally, runs []outcome) bool {
	var took time.Duration
	for _, o := range runs {
		took += o.Took
	}
	return t.Runs >= 20 || t.Runs >= 8 && t.Hits >= 5 || took > 20*time.Second && t.Hits >= 2
}

// tries is how many misses in a row refuse a cut. Up to one good cut in five
// may be lost, because a later and smaller cut makes up for it cheaply.
func (j *judge) tries() int {
	rate := j.rate
	if j.observed.Runs > 0 {
		rate = min(rate, j.observed.rate())
	}
	return max(1, int(math.Ceil(math.Log(0.21)/math.Log(1-min(rate, 0.99)))))
}

// try makes the candidate the best log if it shows the stall repeatedly.
func (j *judge) try(c candidate, why string) (bool, error) {
	digest := c.digest()
	if len(c) == 0 || j.refused[digest] {
		return false, nil
	}
	for hits, misses := 0, 0; hits < j.standard.accept; {
		o, err := j.replay(c)
		switch {
		case err != nil:
			return false, err
		case j.target.hit(o):
			hits, misses = hits+1, 0
		case misses+1 < j.tries():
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
		j.changed("stepped back")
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
