// Package reduce shrinks a log or a recording to the least traffic that still
// stalls, and leaves a folder that is ready to attach to a bug report.
package reduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// The files of the folder.
const (
	LogFile     = "small.dat"
	ProgramFile = "stall.c"
	PlotFile    = "timeline.png"
	SummaryFile = "README.md"
)

// A Writer gives traffic and results their form.
type Writer interface {
	Log(w io.Writer, small *traffic.Step) error
	// Program writes the C program that checks for the stall, and Trial the same without the check.
	Program(w io.Writer, small *traffic.Step, cause finding.Cause) error
	Trial(w io.Writer, small *traffic.Step) error
	Plot(path string, measured *traffic.Step) error
	Summary(w io.Writer, r *Result) error
}

// Options say what to keep, how to run it, and for how long to search.
type Options struct {
	// Dir gets the files for the report. The history and the trials, which are
	// not for others' eyes, go in a folder beside it whose name ends in ".work".
	Dir   string
	While *gate.Expr
	// Cause must explain the stall. If it is empty, runs of the full traffic say
	// which. AnyCause lets it change.
	Cause     finding.Cause
	Threshold time.Duration
	// Args go to every trial. Patient follows them in the fresh runs, until one has
	// the stall: a longer timeout there tells a hang from a pause.
	Args, Patient []string
	// For a recording: the mpicc that goes with the launcher, and the part to start from.
	Compiler string
	From, To traffic.Time

	Budget   time.Duration
	Runs     int // fresh ones, for the final rate
	Writer   Writer
	Progress func(Progress) // is called before each trial, and for each change
}

// AnyCause accepts every run in which the expression holds.
const AnyCause finding.Cause = "any"

// Hang reports whether the trials are meant to hang.
func (o *Options) Hang() bool {
	return o.Cause == finding.Hang || slices.Contains(o.While.Causes(), finding.Hang)
}

// Size describes traffic.
type Size struct {
	Messages, Collectives, Ranks int
	Bytes                        int64
}

func sizeOf(c candidate) Size {
	s := Size{Ranks: len(c.ranks())}
	for i, m := range c {
		if s.Bytes += m.Size; m.Tag != traffic.None {
			s.Messages++
		} else if i == 0 || m.group != c[i-1].group {
			s.Collectives++
		}
	}
	return s
}

// Progress says how far a search has come.
type Progress struct {
	Trials int
	Best   Size
	Cause  finding.Cause // that is being kept, once that is settled
	Change Change        // that has just been made, if any
}

// A Result says what a reduction came to.
type Result struct {
	Step                *traffic.Step // the small traffic
	Full, Small         Size
	FullRate, SmallRate Tally // the second is from the Fresh runs, which chose nothing
	Fresh               []*analysis.Report
	Cause               finding.Cause
	Trials, Resumed     int // of the search; Resumed of them were in the history
	// Stopped says why the search ended early, if it did. It can be resumed.
	Stopped error
	Setup   *traffic.Setup // of the last trial, or nil if all were resumed
	Hosts   []string       // of the original run and of every trial
}

// ErrBudget is a reason to stop.
var ErrBudget = errors.New("the time budget ran out")

type reduction struct {
	Options
	Result
	step     func(candidate) *traffic.Step
	launcher launcher
	analyze  func(*traffic.Step, analysis.Options) (*analysis.Report, error)
	work     string
	search   search
	history  *history

	deadline time.Time
	lastTook time.Duration
	change   Change // that is not yet on disk
}

// Run reduces a step. It fails if that does not stall.
func Run(ctx context.Context, s *traffic.Step, o Options) (*Result, error) {
	return (&reduction{Options: o, launcher: (&realMPI{Options: &o}).launch, analyze: analysis.Analyze}).run(ctx, s)
}

// read returns all of the step's traffic, and sets how a part of it becomes a step.
func (r *reduction) read(s *traffic.Step) (candidate, error) {
	if s.Program != nil {
		recording, err := readRecording(s, r.From, cmp.Or(r.To, traffic.Never), r.Hang())
		if err != nil {
			return nil, err
		}
		r.step = recording.step
		return recording.operations, nil
	}
	pass, err := s.Pass(0)
	if err != nil {
		return nil, err
	}
	r.step = func(c candidate) *traffic.Step { return c.step(s) }
	return newCandidate(pass.Messages), nil
}

func (r *reduction) run(ctx context.Context, s *traffic.Step) (*Result, error) {
	full, err := r.read(s)
	dir, absErr := filepath.Abs(r.Dir)
	if err = cmp.Or(err, absErr); err != nil {
		return nil, err
	}
	r.work, r.deadline, r.Hosts = dir+".work", time.Now().Add(r.Budget), slices.Clone(s.Hosts)
	job := digestOf(fmt.Appendf(nil, "%s %q %q %v %q %q",
		full.digest(), r.While, r.Options.Cause, r.Threshold, launch.Shareable(r.Args), launch.Settings(os.Environ())))
	if r.history, err = openHistory(r.Dir, r.work, job); err != nil {
		return nil, err
	}
	defer func() { _ = r.history.file.Close() }()

	ctx, cancel := context.WithDeadlineCause(ctx, r.deadline, ErrBudget)
	defer cancel()
	if err := r.shrink(ctx, full); err != nil {
		// With nothing to show or to resume, leave nothing behind. Remove spares what is not empty.
		if !errors.Is(err, ErrBudget) && ctx.Err() == nil && os.Remove(r.Dir) == nil {
			_ = errors.Join(os.Remove(r.history.file.Name()), os.Remove(r.work))
		}
		return nil, err
	}
	return &r.Result, r.finish(ctx)
}

// shrink runs the search. Being stopped is no error once the stall has shown.
func (r *reduction) shrink(ctx context.Context, full candidate) error {
	s := &r.search
	limit, _ := r.While.LeastTime()
	s.limit = traffic.Time(cmp.Or(limit, r.Threshold))
	s.replay = func(t candidate) (outcome, error) { return r.recallOrReplay(ctx, t) }
	s.changed = func(why Change) { r.change = why }
	if r.Options.Cause == "" && len(r.While.Causes()) == 0 && r.While.Limits(string(ownTime)) {
		r.Options.Cause = ownTime
	}
	if s.settled = r.Options.Cause != ""; r.Options.Cause != AnyCause {
		s.target.cause = r.Options.Cause
	}
	err := s.run(full)
	r.Full, r.Result.Cause = sizeOf(full), s.target.cause
	s.target.floor = 0
	r.FullRate = s.target.tally(s.baseline)
	switch stopped := errors.Is(err, ErrBudget) || err != nil && ctx.Err() != nil; {
	case stopped && r.FullRate.Hits == 0:
		return fmt.Errorf("%w before the stall had shown, in %s of the full traffic; run the same command to go on, perhaps with a longer --budget", err, words.Count(r.FullRate.Runs, "run"))
	case stopped:
		r.Stopped = err
	case errors.Is(err, errRare) && r.FullRate.Hits == 0:
		return fmt.Errorf("the stall never reproduced: %s held in none of %d runs of the full traffic; "+
			"see what 'mpistalls analyze' finds in a replay or a recording, then loosen --while", r.condition(), r.FullRate.Runs)
	case errors.Is(err, errRare):
		return fmt.Errorf("%w: %s held in only 1 of %d runs of the full traffic; raise --repeat to give each run more chances",
			err, r.condition(), r.FullRate.Runs)
	case err != nil:
		return err
	}
	if r.Small == (Size{}) {
		r.change = cmp.Or(r.change, Full)
	}
	return r.saveBest()
}

// recallOrReplay stops early enough to leave time for the final runs.
func (r *reduction) recallOrReplay(ctx context.Context, t candidate) (outcome, error) {
	digest := t.digest()
	if o, ok := r.history.recall(digest); ok {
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
	o, err := r.trial(ctx, t, r.Args, nil)
	if err != nil && ctx.Err() == nil && r.Trials > r.Resumed { // One failed launch must not end a long search.
		o, err = r.trial(ctx, t, r.Args, nil)
	}
	if err != nil {
		return o, err
	}
	r.Trials++
	o.Took = time.Since(began)
	r.lastTook = o.Took
	return o, r.history.add(entry{Candidate: digest, Outcome: o})
}

func (r *reduction) tell(change Change) {
	p := Progress{Trials: r.Trials, Best: sizeOf(r.search.best()), Change: change}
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
