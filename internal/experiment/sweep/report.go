package sweep

import (
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Report is the outcome of a sweep. Its JSON form is part of the user
// interface. Times are in nanoseconds. Its sentences and lines are left to render.
type Report struct {
	Format int          `json:"format"`
	Metric string       `json:"metric"`
	Pace   traffic.Pace `json:"pace"`
	Dir    string       `json:"dir"`
	// Reused counts the runs that an earlier start of this sweep had made.
	Reused int `json:"reused"`
	// Ranking holds every set-up as it screened: the best first, failures last.
	Ranking []Row `json:"ranking"`
	// Confirmation holds the fresh runs of the baseline and the leader, if one led.
	Confirmation []Row  `json:"confirmation"`
	Winner       *Row   `json:"winner"`
	Gain         *Gain  `json:"gain"` // of the winner, if the baseline finished too
	AllFailed    bool   `json:"all_failed"`
	Verdict      string `json:"verdict"`
	// JobScript and Parameters are the lines that give SWIFT the winner's set-up.
	JobScript    []string `json:"job_script"`
	Parameters   []string `json:"swift_parameters"`
	Warnings     []string `json:"warnings"`
	OtherTraffic bool     `json:"other_traffic"` // some set-ups replayed other messages
	// Futile says that nothing was tried, since not even a perfect MPI would gain enough.
	Futile bool `json:"futile"`
	// OnProgram says that the fresh launches were of the real program.
	OnProgram bool `json:"confirmed_on_program"`
	Input     `json:"-"`
}

// Baseline returns the baseline as it screened.
func (r *Report) Baseline() Row {
	if i := slices.IndexFunc(r.Ranking, func(row Row) bool { return row.Baseline }); i >= 0 {
		return r.Ranking[i]
	}
	return Row{}
}

// A Gain is what a set-up takes off the span.
type Gain struct {
	Time traffic.Time `json:"time"`
	// Whole is the real step's or run's time, or the baseline's span if that is longer. Share is
	// Time over Whole. Both are 0 if the step's time is unknown.
	Whole traffic.Time `json:"whole"`
	Share float64      `json:"share"`
}

// A Row is one set-up's figures.
type Row struct {
	Name     string   `json:"name"`
	Settings Settings `json:"settings"`
	Baseline bool     `json:"baseline"`
	MPI      string   `json:"mpi"`
	// Dir is a folder of its results, which compare takes as a side.
	Dir      string            `json:"dir"`
	Launches int               `json:"launches"`
	Failure  string            `json:"failure,omitempty"`
	Estimate *compare.Estimate `json:"estimate,omitempty"`
	Change   *compare.Change   `json:"change,omitempty"` // from the baseline
	Gain     *Gain             `json:"gain,omitempty"`
	Setup    traffic.Setup     `json:"-"` // of its first launch
}

func (s *sweeper) rank(trials []*trial) *Report {
	baseline := trials[0]
	r := &Report{Format: 1, Metric: s.metric.Name, Dir: s.store.dir, Input: s.Input}
	failed := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.Failure() == "" })
	order := s.ordered(trials)
	for _, t := range slices.Concat(order, failed) {
		r.Ranking = append(r.Ranking, s.row(runsDir, t, baseline, 1/float64(len(trials)-1)))
	}
	if len(order) > 0 {
		first := order[0].Launches[0].Setup
		r.Pace = first.Settings().Pace
		r.OtherTraffic = slices.ContainsFunc(order, func(t *trial) bool { return t.Launches[0].Setup.Traffic != first.Traffic })
	}
	return r
}

func (s *sweeper) row(part string, t, baseline *trial, share float64) Row {
	row := Row{Name: t.Name, Settings: append(Settings{}, t.settings...), Baseline: t == baseline, Failure: t.Failure(),
		Setup: t.Launches[0].Setup, MPI: t.Launches[0].Setup.MPI.Version, Dir: filepath.Join(s.store.dir, part, t.settings.folder()), Launches: len(t.Launches)}
	if row.Failure != "" {
		return row
	}
	e, _ := s.metric.Estimate(t.Side)
	row.Estimate = &e
	if t != baseline && baseline.Failure() == "" {
		c := s.metric.Change(baseline.Side, t.Side, share, compare.DefaultTolerance)
		row.Change, row.Gain = &c, s.gain(baseline, t)
	}
	return row
}
