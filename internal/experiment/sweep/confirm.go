package sweep

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/traffic"
)

// closeEnough is how much worse than the best a set-up may screen and still lead,
// if it makes only some of the best one's changes. The rest were likely just luck.
const closeEnough = 1.10

// leader returns the set-up that is worth confirming, or nil if none beat the baseline.
func (s *sweeper) leader(trials []*trial) *trial {
	baseline := trials[0]
	order := slices.DeleteFunc(s.ordered(trials), func(t *trial) bool {
		return baseline.Failure() == "" && s.value(t)*(1+compare.DefaultTolerance) >= s.value(baseline)
	})
	if len(order) == 0 {
		return nil
	}
	best, leader := order[0], order[0]
	for _, t := range order {
		if s.value(t) <= closeEnough*s.value(best) && t.settings.within(best.settings) && len(t.settings) < len(leader.settings) {
			leader = t
		}
	}
	return leader
}

// confirm sets the leader against the baseline in fresh runs, and gives the verdict.
func (s *sweeper) confirm(ctx context.Context, r *Report, trials []*trial) error {
	screened := s.leader(trials)
	switch {
	case len(s.ordered(trials)) == 0:
		r.AllFailed = true
		r.Verdict = "Every set-up failed. Run 'mpistalls analyze' on one of the results to see why."
		return nil
	case screened == nil:
		r.Verdict = "Nothing beat the baseline. Keep your set-up as it is."
		if slices.ContainsFunc(r.Ranking, func(row Row) bool { return row.Change != nil && row.Change.Outcome == compare.TooFew }) {
			r.Verdict = "Nothing beat the baseline, but some set-ups had too few passes to tell. Sweep with more --rounds, or on a quieter machine."
		}
		return nil
	}
	baseline, leader := newTrial(trials[0].settings), newTrial(screened.settings)
	total := s.done + 2*s.Confirm
	for pair, round := []*trial{baseline, leader}, 0; round < s.Confirm && !leader.dropped; round++ {
		for _, t := range pair {
			if t.dropped {
				continue
			}
			if err := s.launch(ctx, confirmDir, t, total); err != nil {
				return err
			}
		}
		slices.Reverse(pair)
	}
	r.Confirmation = []Row{s.row(confirmDir, baseline, baseline, 1), s.row(confirmDir, leader, baseline, 1)}
	var won bool
	if won, r.Verdict = s.judge(baseline, leader, r.Confirmation[1].Change); won {
		r.Winner = &r.Confirmation[1]
		if baseline.Failure() == "" {
			r.Gain = s.gain(baseline, leader)
			r.Verdict += " " + r.Gain.String()
		}
		r.JobScript, r.Parameters = paste(leader.settings, leader.Launches[0].Setup, trials[0].settings)
	} else if failure := trials[0].Failure(); failure != "" {
		r.Verdict += fmt.Sprintf(" But the baseline failed once while screening: %s. Sweep with more --rounds to learn how often.", failure)
	}
	return nil
}

func (s *sweeper) judge(baseline, leader *trial, c *compare.Change) (won bool, verdict string) {
	switch {
	case leader.Failure() != "":
		return false, fmt.Sprintf("There is no winner: %s led, but failed in a fresh run: %s.", leader.Name, leader.Failure())
	case baseline.Failure() != "":
		return true, fmt.Sprintf("Winner: %s. It finished all %d fresh runs, and the baseline failed: %s.",
			leader.Name, len(leader.Launches), baseline.Failure())
	case c.Outcome == compare.Better:
		return true, fmt.Sprintf("Winner: %s. In fresh runs its %s was %s against the baseline's %s.",
			leader.Name, s.metric.Name, s.metric.Format(c.New.Value), s.metric.Format(c.Base.Value))
	case c.Outcome == compare.TooFew:
		return false, fmt.Sprintf("Too few passes to confirm %s. Sweep with a higher --confirm or --repeat.", leader.Name)
	}
	return false, fmt.Sprintf("Nothing beat the baseline: %s led, but fresh runs did not confirm it. A higher --confirm finds smaller gains.", leader.Name)
}

func (s *sweeper) gain(baseline, winner *trial) *Gain {
	c := compare.Metrics[0].Change(baseline.Side, winner.Side, 1, 0)
	g := &Gain{Time: traffic.Time(c.Base.Value - c.New.Value)}
	if s.Whole > 0 {
		g.Whole = max(s.Whole, traffic.Time(c.Base.Value))
		g.Share = float64(g.Time) / float64(g.Whole)
	}
	return g
}

func (g *Gain) String() string {
	format := traffic.Nanoseconds.Format
	switch {
	case g.Time <= 0:
		return "The span is no shorter."
	case g.Whole == 0:
		return fmt.Sprintf("That saves %s. The log does not say how long a real step takes.", format(g.Time))
	}
	return fmt.Sprintf("That saves %s, which is %s%% of the step's %s.", format(g.Time), humanize.FtoaWithDigits(100*g.Share+0.05, 1), format(g.Whole))
}
