package compare

import (
	"errors"
	"fmt"
	"slices"
)

// A Flaw is why two sides cannot show a regression. The names are part of the user interface.
type Flaw string

// The flaws.
const (
	OtherTraffic  Flaw = "other-traffic"
	SameLaunch    Flaw = "same-launch"
	ScheduledSpan Flaw = "scheduled-span" // the span is tested, and is the log's whatever MPI does
	UnequalPasses Flaw = "unequal-passes" // a worst pass is tested, and one side had more chances
	OnlyBounds    Flaw = "only-bounds"    // a part of the span is tested, which a log cannot measure
)

// workTolerance is how far two real runs' traffic may differ. Timing moves the work of a
// program that balances its load, and with it a few of its messages.
const workTolerance = 0.1

func otherWork(a, b Launch) bool {
	differ := func(x, y int64) bool { return float64(max(x, y)) > (1+workTolerance)*float64(min(x, y)) }
	return differ(a.Setup.Messages, b.Setup.Messages) || differ(a.Setup.Bytes, b.Setup.Bytes) || differ(a.Collectives, b.Collectives)
}

func flaws(base, next Side, tested []Metric) []Flaw {
	all, finished := slices.Concat(base.Launches, next.Launches), slices.Concat(base.Finished(), next.Finished())
	found := []Flaw{}
	if all[0].Real { // One that failed has only a part of its traffic.
		all = finished
	}
	if slices.ContainsFunc(all, func(l Launch) bool { return l.Setup.Traffic != all[0].Setup.Traffic }) ||
		slices.ContainsFunc(finished, func(l Launch) bool { return otherWork(l, finished[0]) }) {
		found = append(found, OtherTraffic)
	}
	if slices.ContainsFunc(next.Launches, base.holds) {
		found = append(found, SameLaunch)
	}
	if slices.ContainsFunc(tested, Metric.isSpan) && slices.ContainsFunc(finished, func(l Launch) bool { return l.Scheduled }) {
		found = append(found, ScheduledSpan)
	}
	if slices.ContainsFunc(tested, func(m Metric) bool { return m.worst }) &&
		slices.ContainsFunc(finished, func(l Launch) bool { return len(l.Passes) != len(finished[0].Passes) }) {
		found = append(found, UnequalPasses)
	}
	if slices.ContainsFunc(tested, func(m Metric) bool { return m.part }) && base.Launches[0].Logged {
		found = append(found, OnlyBounds)
	}
	return found
}

// ErrRegression is wrapped by the error of a Gate that found one.
var ErrRegression = errors.New("a regression")

// Gate returns nil only on evidence that no new side is worse.
func (r *Report) Gate() (undecided error) {
	for _, c := range r.Comparisons {
		likeForLike := !slices.Contains(c.Flaws, OtherTraffic) && !slices.Contains(c.Flaws, SameLaunch)
		switch {
		case c.Regression && likeForLike:
			return fmt.Errorf("%s is %w from %s", c.New.Name, ErrRegression, c.Base.Name)
		case len(c.Flaws) > 0:
			undecided = fmt.Errorf("cannot rule out a regression in %s (%s); see the report's first warning", c.New.Name, c.Flaws[0])
		case c.Outcome == TooFew:
			undecided = fmt.Errorf("too few passes to rule out a regression in %s; make each side a folder of several launches, taken in turn", c.New.Name)
		}
	}
	return undecided
}
