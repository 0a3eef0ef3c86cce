// Package sweep replays a step or a recording under many set-ups and finds the best.
//
// It screens every set-up in interleaved rounds, so that drift in the machine
// falls on all alike. The best of many noisy figures is partly luck, so only
// fresh runs against the baseline can make it the winner.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/traffic"
)

// The parts of a sweep's folder.
const (
	probesDir  = "probes"
	runsDir    = "runs"
	confirmDir = "confirm"
)

// Progress announces a run.
type Progress struct {
	Done, Total int // Total is 0 until it is known, and shrinks as set-ups drop out
	What        string
	Left        time.Duration // an estimate, or 0
}

type sweeper struct {
	Plan
	metric   compare.Metric
	store    *store
	progress func(Progress)

	done, reused int
	spent        time.Duration // on the runs that were not reused
}

// A trial is a set-up and its launches so far.
type trial struct {
	compare.Side
	settings Settings
	dropped  bool
}

func newTrial(s Settings) *trial { return &trial{Side: compare.Side{Name: s.String()}, settings: s} }

// Run carries out the plan in dir, or what is left of it.
func Run(ctx context.Context, p Plan, dir string, replay Replay, progress func(Progress)) (_ *Report, err error) {
	metric, err := p.check()
	if err != nil {
		return nil, err
	}
	store, err := openStore(dir, p.shareable(), replay)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.lock.Close()) }()
	s := &sweeper{Plan: p, metric: metric, store: store, progress: progress}
	trials, err := s.trials(ctx)
	if err != nil {
		return nil, errors.Join(err, store.discard())
	}
	if s.futile() {
		return &Report{Format: 1, Metric: s.Metric, Dir: dir, Ranking: []Row{}, Futile: true, Input: s.Input}, nil
	}
	if err := s.screen(ctx, trials); err != nil {
		return nil, err
	}
	r := s.rank(trials)
	if err := s.confirm(ctx, r, trials); err != nil {
		return nil, err
	}
	r.Reused = s.reused
	return r, nil
}

// trials lists the set-ups, the baseline first.
func (s *sweeper) trials(ctx context.Context) ([]*trial, error) {
	libraries := []Settings{nil}
	for i, name := range s.Libraries {
		libraries = append(libraries[:i], Settings{{Kind: MPI, Value: name}})
	}
	var trials []*trial
	for i, library := range libraries {
		plain, err := s.probe(ctx, library, i == 0)
		if err != nil {
			return nil, err
		}
		setups, err := s.expand(library, plain)
		if err != nil {
			return nil, err
		}
		for _, settings := range setups {
			trials = append(trials, newTrial(settings))
		}
	}
	if len(trials) == 1 && !s.futile() {
		return nil, errors.New("every setting is in effect already, or is for another MPI or transport; give other values, or the MPI with --mpi")
	}
	return trials, nil
}

// probe makes one pass with a library, to learn its version and the settings in
// effect. It runs again on resuming, so old and new runs are of one log and library.
func (s *sweeper) probe(ctx context.Context, library Settings, baseline bool) (traffic.Setup, error) {
	s.progress(Progress{What: library.String()})
	name := filepath.Join(probesDir, library.folder())
	command := s.replay(library)
	if s.Benched == nil {
		command = append(command, "--warmup=0", "--repeat=1")
	}
	l, err := s.store.make(ctx, name, command)
	if err = cmp.Or(err, s.checkBench(l), s.metric.Check(l)); err != nil {
		return traffic.Setup{}, err
	}
	if l.Refusal != nil && baseline {
		return traffic.Setup{}, fmt.Errorf("the baseline cannot be replayed: %w", l.Refusal)
	}
	first, ok := s.store.load(name)
	if !ok || first.Setup.Launch == "" {
		first, err = l, s.store.save(name, l)
	}
	if baseline {
		s.Hints.learn(first)
	}
	if now := l.Setup; now.Launch != "" && (now.Traffic != first.Setup.Traffic || now.MPI != first.Setup.MPI) {
		return now, fmt.Errorf("the log or the MPI library has changed since the sweep in %s began; give a new folder with -o", s.store.dir)
	}
	return first.Setup, err
}

func (s *sweeper) replay(settings Settings) []string {
	command := "replay"
	if s.Benched != nil {
		command = "bench"
	}
	return slices.Concat([]string{command, "--quiet"}, s.Args, settings.args())
}

// screen runs each set-up once a round, in an order that changes every round.
func (s *sweeper) screen(ctx context.Context, trials []*trial) error {
	for round := range s.Rounds {
		live := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.dropped })
		rand.New(rand.NewPCG(uint64(round), 0)).Shuffle(len(live), func(i, j int) { live[i], live[j] = live[j], live[i] })
		total := s.done + len(live)*(s.Rounds-round) + 2*s.Confirm
		for _, t := range live {
			if err := s.launch(ctx, runsDir, t, s.replay(t.settings), total); err != nil {
				return err
			}
		}
		if round > 0 && round+1 < s.Rounds { // Other work can slow every pass of one launch.
			s.dropHopeless(trials)
		}
	}
	return nil
}

// launch adds one launch to a trial. After a failure the trial runs no more.
func (s *sweeper) launch(ctx context.Context, part string, t *trial, command []string, total int) error {
	name := filepath.Join(part, t.settings.folder(), fmt.Sprint(len(t.Launches)+1))
	l, stored := s.store.load(name)
	if stored {
		s.reused++
	} else {
		s.progress(Progress{s.done, total, t.Name, s.spent / time.Duration(max(1, s.done-s.reused)) * time.Duration(total-s.done)})
		start := time.Now()
		var err error
		if l, err = s.store.make(ctx, name, command); err != nil {
			return err
		}
		s.spent += time.Since(start)
		if err := s.metric.Check(l); err != nil {
			l.Failure = err.Error()
		}
		if err := s.store.save(name, l); err != nil {
			return err
		}
	}
	t.Launches = append(t.Launches, l)
	t.dropped = l.Failure != ""
	s.done++
	return nil
}

// hopeless is how many times worse than the leader a set-up must surely be to
// drop out. The slowest set-ups would otherwise take most of the time.
const hopeless = 2

func (s *sweeper) dropHopeless(trials []*trial) {
	order := s.ordered(trials)
	for _, t := range order {
		if t == trials[0] || t.dropped {
			continue
		}
		c := s.metric.Change(order[0].Side, t.Side, 1, compare.DefaultTolerance)
		t.dropped = c.Outcome == compare.Worse && c.Kind == compare.Ratio && c.Interval.Low > hopeless
	}
}

// ordered returns the trials that never failed, the best first.
func (s *sweeper) ordered(trials []*trial) []*trial {
	order := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.Failure() != "" })
	slices.SortStableFunc(order, func(a, b *trial) int { return cmp.Compare(s.value(a), s.value(b)) })
	return order
}

func (s *sweeper) value(t *trial) float64 {
	e, _ := s.metric.Estimate(t.Side)
	return e.Value
}
