// Package reduce shrinks a log to the least traffic that still stalls, and leaves
// a folder that is ready to attach to a bug report.
package reduce

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/render/csource"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// Options say what to keep, how to replay, and for how long to search.
type Options struct {
	// Dir gets the files for the report. The journal and the trials, which are
	// not for others' eyes, go in a folder beside it whose name ends in ".work".
	Dir   string
	While *gate.Expr
	// Cause must explain the stall. If it is empty, runs of the full log say
	// which. AnyCause lets it change.
	Cause      finding.Cause
	Threshold  time.Duration
	TickRate   float64         // Hz, or 0 if unknown
	ReplayArgs []string        // for every trial
	C          csource.Options // the same settings, for the C program
	Budget     time.Duration
	Runs       int // fresh ones, for the final rate

	KeepNames bool     // leave host names and paths in the report
	Hosts     []string // of the logged run, which are otherwise left out too

	// Progress is called before each replay, and for each new best log.
	Progress func(Progress)
}

// AnyCause accepts every run in which the expression holds.
const AnyCause finding.Cause = "any"

// Size describes a log.
type Size struct {
	Messages, Ranks int
	Bytes           int64
}

func (s Size) String() string {
	return words.Count(s.Messages, "message") + " on " + words.Count(s.Ranks, "rank")
}

func sizeOf(t candidate) Size {
	s := Size{Messages: len(t), Ranks: len(t.ranks())}
	for _, m := range t {
		s.Bytes += m.size
	}
	return s
}

// Progress says how far a search has come.
type Progress struct {
	Trials int
	Best   Size
	Cause  finding.Cause // that is being kept, once that is settled
	News   string        // what has just changed, if anything
}

// A Result says what a reduction came to.
type Result struct {
	Full, Small         Size
	FullRate, SmallRate Tally // the second is from runs that chose nothing
	Cause               finding.Cause
	Trials, Resumed     int // of the search; Resumed of them were in the journal
	// Stopped says why the search ended early, if it did. It can be resumed.
	Stopped error
}

// ErrBudget is a reason to stop.
var ErrBudget = errors.New("the time budget ran out")

type reduction struct {
	Options
	Result
	full     *mpiuse.Step
	work     string
	replayer replayer
	search   search
	journal  *journal

	deadline time.Time
	lastTook time.Duration
	news     string // about a best log that is not yet on disk
	evidence evidence
}

// Run reduces the given messages of a step. It fails if they do not stall.
func Run(ctx context.Context, s *mpiuse.Step, pairs []mpiuse.Pair, o Options) (*Result, error) {
	return run(ctx, s, pairs, o, o.launchReplay)
}

func run(ctx context.Context, s *mpiuse.Step, pairs []mpiuse.Pair, o Options, replay replayer) (*Result, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	r := &reduction{Options: o, full: s, work: dir + ".work", replayer: replay, deadline: time.Now().Add(o.Budget)}
	full := newTraffic(s, pairs)
	job := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %v %v %q %q",
		full.digest(), o.While, o.Cause, o.Threshold, o.TickRate, launch.Shareable(o.ReplayArgs), launch.Settings(os.Environ())))
	if r.journal, err = openJournal(o.Dir, r.work, fmt.Sprintf("%x", job[:12])); err != nil {
		return nil, err
	}
	defer func() { _ = r.journal.file.Close() }()

	ctx, cancel := context.WithDeadlineCause(ctx, r.deadline, ErrBudget)
	defer cancel()
	if err := r.shrink(ctx, full); err != nil {
		// With no log to show and nothing to resume, leave nothing behind. Remove spares what is not empty.
		if !errors.Is(err, ErrBudget) && ctx.Err() == nil && os.Remove(o.Dir) == nil {
			_ = errors.Join(os.Remove(r.journal.file.Name()), os.Remove(r.work))
		}
		return nil, err
	}
	return &r.Result, r.finish(ctx)
}

// shrink runs the search. Being stopped is no error once the stall has shown.
func (r *reduction) shrink(ctx context.Context, full candidate) error {
	s := &r.search
	s.microsecond = mpiuse.Ticks(max(1, cmp.Or(r.TickRate, csource.AssumedTickRate)/1e6))
	s.replay = func(t candidate) (outcome, error) { return r.recallOrReplay(ctx, t) }
	s.changed = func(why string) { r.news = why }
	if s.settled = r.Options.Cause != ""; r.Options.Cause != AnyCause {
		s.target.cause = r.Options.Cause
	}
	err := s.run(full)
	r.Full, r.Result.Cause = sizeOf(full), s.target.cause
	s.target.floor = 0
	r.FullRate = s.target.tally(s.baseline)
	switch stopped := errors.Is(err, ErrBudget) || err != nil && ctx.Err() != nil; {
	case stopped && r.FullRate.Hits == 0:
		return fmt.Errorf("%w before the stall had shown, in %s of the full log; run the same command to go on, perhaps with a longer --budget", err, words.Count(r.FullRate.Runs, "run"))
	case stopped:
		r.Stopped = err
	case errors.Is(err, errRare) && r.FullRate.Hits == 0:
		return fmt.Errorf("the stall never reproduced: %s held in none of %d runs of the full log; "+
			"see what 'mpistalls replay' finds, then loosen --while or raise --repeat", r.condition(), r.FullRate.Runs)
	case errors.Is(err, errRare):
		return fmt.Errorf("%w: %s held in only 1 of %d runs of the full log; raise --repeat to give each run more chances",
			err, r.condition(), r.FullRate.Runs)
	case err != nil:
		return err
	}
	if r.Small == (Size{}) {
		r.news = cmp.Or(r.news, "full log")
	}
	return r.saveBest()
}

// recallOrReplay stops early enough to leave time for the final runs.
func (r *reduction) recallOrReplay(ctx context.Context, t candidate) (outcome, error) {
	digest := t.digest()
	if o, ok := r.journal.recall(digest); ok {
		r.Trials++
		r.Resumed++
		return o, nil
	}
	if err := r.saveBest(); err != nil {
		return outcome{}, err
	}
	if time.Until(r.deadline) < min(time.Duration(r.Runs+2)*r.lastTook*5/4, r.Budget/3) {
		return outcome{}, ErrBudget
	}
	r.tell("")
	began := time.Now()
	o, err := r.trial(ctx, t, r.noteSetup)
	if err != nil && ctx.Err() == nil && r.Trials > r.Resumed { // One failed launch must not end a long search.
		o, err = r.trial(ctx, t, r.noteSetup)
	}
	if err != nil {
		return o, err
	}
	r.Trials++
	o.Took = time.Since(began)
	r.lastTook = o.Took
	return o, r.journal.add(entry{Candidate: digest, Outcome: o})
}

func (r *reduction) tell(news string) {
	p := Progress{Trials: r.Trials, Best: sizeOf(r.search.best()), News: news}
	if r.search.settled {
		p.Cause = r.search.target.cause
	}
	if r.Progress != nil {
		r.Progress(p)
	}
}

// condition is the stall in the user's terms.
func (r *reduction) condition() string {
	if cause := r.search.target.cause; cause != "" && !slices.Contains(r.While.Causes(), cause) {
		return fmt.Sprintf("'%s' with the cause %s", r.While, cause)
	}
	return fmt.Sprintf("'%s'", r.While)
}
