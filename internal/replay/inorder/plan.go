package inorder

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/analysis/predict"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/traffic"
)

// Options are the same on every process.
type Options struct {
	Recording []string // its folders, which every process reads
	Dir       string   // of the result
	Selection
	Speed     float64
	Without   []finding.Cause
	Unordered bool
	Threshold time.Duration // of the findings that Without names
	Warmup    int
	Timeout   time.Duration
	Libraries []string // the places to look for MPI, in order
}

// A Selection is a part of a recording. The zero value is all of it.
type Selection struct {
	Step     *int
	From, To time.Duration // since the start of the step or run; a To of 0 is no bound
}

// Removable lists the causes that a replay can leave out. The others lie in MPI or the machine, so a replay has only its own.
var Removable = []finding.Cause{finding.LateSender, finding.LateReceiver, finding.LateCollective, finding.NoProgress, finding.Starved}

// A Plan is what every rank's script is compiled from, besides the calls.
type Plan struct {
	Window
	Changes
}

// NewPlan finds the part of a run that o selects, and the time that its causes stand for.
func NewPlan(s *traffic.Step, o Options) (p Plan, err error) {
	p.Speed, p.Unordered, p.Removed = o.Speed, o.Unordered, map[int32]interval.Set{}
	if p.Window, err = Whole(s.Program); err != nil {
		return p, err
	}
	analysed := &waits.Result{}
	if o.Step != nil || slices.ContainsFunc(o.Without, finding.Cause.Late) {
		options := waits.Options{Threshold: traffic.Time(o.Threshold), Detail: o.Without != nil}
		if s.ClockError != traffic.Never {
			options.ClockError = s.ClockError
		}
		if analysed, err = waits.Analyze(s.Program, options); err != nil {
			return p, err
		}
	}
	if err := p.choose(o.Selection, analysed.Steps, s.Program); err != nil {
		return p, err
	}
	for _, cause := range o.Without {
		p.Polled, p.Unstarved = p.Polled || cause == finding.NoProgress, p.Unstarved || cause == finding.Starved
		if cause.Late() && !p.remove(cause, analysed.Run.Findings) {
			return p, fmt.Errorf("the recording has no %s finding; 'mpistalls analyze' lists its causes", cause)
		}
	}
	return p, nil
}

func (p *Plan) choose(s Selection, steps []waits.Step, program *traffic.Program) error {
	var start traffic.Time
	if s.Step != nil {
		n := *s.Step
		if n < 0 || n >= len(steps) {
			return fmt.Errorf("there is no step %d; give --step from 0 to %d", n, len(steps)-1)
		}
		end := traffic.Never
		if start = steps[n].From; n < len(steps)-1 {
			end = steps[n].To
		}
		p.Window = p.Narrow(start, end)
	}
	if p.Window = p.Narrow(start+traffic.Time(s.From), traffic.Never); s.To > 0 {
		p.Window = p.Narrow(0, start+traffic.Time(s.To))
	}
	if p.From >= min(p.To, predict.Span(program)) {
		return errors.New("the recording holds nothing of that time; check --step, --from and --to")
	}
	return nil
}

// remove leaves out the computing by which ranks were late.
func (p *Plan) remove(cause finding.Cause, findings []finding.Finding) (found bool) {
	for _, f := range findings {
		if f.Cause == cause {
			var both interval.Builder
			both.AddSet(p.Removed[int32(f.Rank)])
			both.AddSet(f.When)
			p.Removed[int32(f.Rank)], found = both.Set(), true
		}
	}
	return found
}

// origin describes the plan for the result, with the facts of each rank.
func (p *Plan) origin(s *traffic.Step, o Options, ranks []Facts) predict.Origin {
	end := min(p.To, predict.Span(s.Program))
	origin := predict.Origin{Launch: s.Program.Setup.Launch, MPI: s.Program.Setup.MPI.Version, Step: o.Step, From: p.From, Span: end - p.From,
		Speed: o.Speed, Without: o.Without, Hung: p.Hung, Cut: p.To != traffic.Never && o.Step == nil && o.To == 0, Skipped: map[string]predict.Skipped{}}
	for rank, f := range ranks {
		origin.Completions, origin.Chosen = origin.Completions+f.Completions, origin.Chosen+f.Chosen
		origin.Concurrent, origin.Computing = origin.Concurrent || f.Concurrent, max(origin.Computing, f.Computing)
		origin.Noting, origin.Contended = max(origin.Noting, f.Noting), max(origin.Contended, f.Contended)
		origin.Moved = max(origin.Moved, f.Moved)
		origin.Removed += p.Removed[int32(rank)].Overlap(p.From, end) / traffic.Time(len(ranks))
		for name, skipped := range f.Skipped {
			sum := origin.Skipped[name]
			origin.Skipped[name] = predict.Skipped{Calls: sum.Calls + skipped.Calls, Time: max(sum.Time, skipped.Time)}
		}
	}
	origin.Unordered = o.Unordered && origin.Concurrent
	return origin
}

// CheckSize refuses a job that does not have the recording's ranks.
func CheckSize(ranks, processes int) error {
	if ranks != processes {
		return fmt.Errorf("the recording has %d ranks, but the job has %d; start it with -np %[1]d, or add --fold to replay only its messages", ranks, processes)
	}
	return nil
}
