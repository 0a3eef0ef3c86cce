package sweep

import (
	"context"
	"fmt"
	"slices"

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

// confirm sets the leader against the baseline in fresh runs.
func (s *sweeper) confirm(ctx context.Context, r *Report, trials []*trial) error {
	screened := s.leader(trials)
	if r.AllFailed = len(s.ordered(trials)) == 0; screened == nil {
		return nil
	}
	baseline, leader := newTrial(trials[0].settings), newTrial(screened.settings)
	command := s.replay
	// The program cannot take another library, or a flag of replay's.
	if r.OnProgram = s.Program != nil && !slices.ContainsFunc(leader.settings, func(set Setting) bool {
		return set.Kind == Flag || set.Kind == MPI && !slices.Contains(baseline.settings, set)
	}); r.OnProgram {
		command = func(settings Settings) []string {
			dash := slices.Index(s.Program, "--")
			return slices.Concat([]string{"record", "-n", fmt.Sprint(len(s.Recorded.Processes))}, s.Program[:dash], settings.args(), s.Program[dash:])
		}
	}
	total := s.done + 2*s.Confirm
	for pair, round := []*trial{baseline, leader}, 0; round < s.Confirm && !leader.dropped; round++ {
		for _, t := range pair {
			if t.dropped {
				continue
			}
			if err := s.launch(ctx, confirmDir, t, command(t.settings), total); err != nil {
				return err
			}
		}
		slices.Reverse(pair)
	}
	r.Confirmation = []Row{s.row(confirmDir, baseline, baseline, 1), s.row(confirmDir, leader, baseline, 1)}
	switch row := &r.Confirmation[1]; {
	case leader.Failure() != "":
	case baseline.Failure() != "":
		r.Winner = row
	case row.Change.Outcome == compare.Better:
		r.Winner, r.Gain = row, row.Gain
	}
	return nil
}

func (s *sweeper) gain(baseline, winner *trial) *Gain {
	if s.Benched != nil { // It has no span.
		return nil
	}
	c := compare.Span.Change(baseline.Side, winner.Side, 1, 0)
	g := &Gain{Time: traffic.Time(c.Base.Value - c.New.Value)}
	if s.Whole > 0 {
		if g.Whole = max(s.Whole, traffic.Time(c.Base.Value)); s.Recorded != nil { // The baseline is the whole run.
			g.Whole = traffic.Time(c.Base.Value)
		}
		g.Share = float64(g.Time) / float64(g.Whole)
	}
	return g
}
