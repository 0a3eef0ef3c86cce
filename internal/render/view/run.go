package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Run is all that a page or a set of plots shows: one step, many logged steps, or a recording.
type Run struct {
	Report *analysis.Report // of all of it
	// Steps are its parts, the worst first. It has none or several.
	Steps []*analysis.Report
	// Step is the input. It is nil for many logged steps, which Open loads one at a time.
	Step *traffic.Step
	Open func(step int) (*traffic.Step, *analysis.Report, error)
}

// RunOf returns the run that one report covers.
func RunOf(s *traffic.Step, r *analysis.Report) *Run {
	run := &Run{Report: r, Step: s}
	if len(r.Steps) > 1 {
		run.Steps = analysis.RunOf(r, nil).Steps
	}
	if run.Steps != nil && r.Failed() && r.Findings[0].Cause == finding.Hang { // That is a finding of the whole run, which it ends.
		i := slices.Index(run.Steps, r.Steps[len(r.Steps)-1])
		last := *run.Steps[i]
		last.Findings = slices.Concat(r.Findings[:1], last.Findings)
		run.Steps = slices.Insert(slices.Delete(run.Steps, i, i+1), 0, &last)
	}
	return run
}

// RunOfSteps analyses several logged steps. One that cannot be read becomes a note.
func RunOfSteps(steps []int, notes []string, open func(step int) (*traffic.Step, *analysis.Report, error), advance func()) (*Run, error) {
	all := analysis.NewRun(notes)
	for _, step := range steps {
		if _, r, err := open(step); err != nil {
			all.Unreadable = append(all.Unreadable, analysis.Unreadable{Step: step, Error: err.Error()})
			notes = append(notes, fmt.Sprintf("Step %d was left out: %v", step, err))
		} else {
			all.Add(r)
		}
		advance()
	}
	if len(all.Steps) == 0 {
		return nil, errors.New(all.Unreadable[0].Error)
	}
	prose.Finish(all)
	if all.Total.Notes = notes; all.Total.Schedule {
		return nil, errSchedule
	}
	return &Run{Report: all.Total, Steps: all.Steps, Open: open}, nil
}

// HasCalls reports whether every MPI call was recorded.
func (r *Run) HasCalls() bool { return r.Step != nil && r.Step.Program != nil }

// Views loads the run's one step, or else each logged step with times in it, the worst first.
func (r *Run) Views(yield func(*View, error) bool) {
	if r.Step != nil {
		yield(Load(r.Step, r.Report))
		return
	}
	for _, brief := range r.Steps {
		if brief.Schedule {
			continue
		}
		s, report, err := r.Open(brief.Step)
		if err != nil {
			yield(nil, err)
			return
		}
		if report.Verdict = brief.Verdict; !yield(Load(s, report)) { // only the run knows a slow step
			return
		}
	}
}

// Caption says in one line what is being shown.
func (r *Run) Caption() string {
	parts := []string{"SWIFT logs"}
	if r.HasCalls() {
		parts[0] = "Recording"
		if setup := r.Step.Program.Setup; setup.MPI.Version != "" {
			parts[0] += " on " + setup.MPI.Version
		}
	}
	if r.Report.Step != analysis.AllSteps {
		parts = slices.Insert(parts, 0, fmt.Sprintf("Step %d", r.Report.Step))
	}
	parts = append(parts, words.Count(r.Report.Ranks, "rank"))
	if len(r.Steps) > 0 {
		parts = append(parts, words.Count(len(r.Steps), "step"))
	}
	if parts = append(parts, words.Count(r.Report.Messages, "message")); r.HasCalls() {
		parts = append(parts, words.Count(r.Report.Collectives, "collective"))
	}
	if parts = append(parts, r.Report.Unit.Format(r.Report.Span)); r.HasCalls() && r.Report.Failed() {
		parts = append(parts, string(r.Report.Findings[0].Cause))
	}
	return strings.Join(parts, " · ")
}

// Range returns the stretch of a recording that a report covers.
func Range(r *analysis.Report) (from, to traffic.Time) {
	if r.Step == analysis.AllSteps {
		return 0, traffic.Never
	}
	return r.From, r.From + r.Span
}

// callsIn is the number of calls in a stretch of a recording, if they came evenly.
func callsIn(p *traffic.Program, span traffic.Time) int64 {
	calls, end := int64(0), traffic.Time(1)
	for _, rank := range p.Ranks {
		calls, end = calls+rank.Calls, max(end, rank.End)
	}
	return int64(float64(calls) * float64(min(span, end)) / float64(end))
}

// mostSingle is the number of calls whose messages fit in about a gigabyte. Their trace takes several.
const mostSingle = 20_000_000

// Fits refuses a stretch of a recording that is too long to hold message by message. Never is all of it.
func Fits(s *traffic.Step, span traffic.Time) error {
	if s.Program == nil || callsIn(s.Program, span) <= mostSingle {
		return nil
	}
	return fmt.Errorf("that is about %s, and this output holds at most %s; pick a shorter step with --step, or use 'mpistalls report', or 'mpistalls export' with --format csv or calls",
		words.Count(callsIn(s.Program, span), "call"), words.Count(mostSingle, "call"))
}

// StepAt returns the step of a recording that holds a time in the report's range.
func StepAt(r *analysis.Report, t traffic.Time) int {
	if r.Step != analysis.AllSteps {
		return r.Step
	}
	return max(0, sort.Search(len(r.Steps), func(i int) bool { return r.Steps[i].From > t })-1)
}

// A Share is one part of a budget.
type Share struct {
	Name, State string // State names its colour
	Time        traffic.Time
}

// Budget divides a report's time. Without calls, only a bound on the waiting is known.
func Budget(r *analysis.Report) []Share {
	b := r.Budget
	if r.Evidence.Program {
		return []Share{{"computing", "computing", b.Compute}, {"waiting for another rank", "waiting", b.Waiting}, {"MPI's own time", "mpi", b.MPI}}
	}
	return []Share{{"the rest of the span", "computing", b.Compute}, {"waiting, at most", "waiting", b.Waiting},
		{"inside long MPI calls", "mpi", b.MPI}, {"outside the log", "outside", r.Outside}}
}

// Extremes returns the budget of each rank or, of more than so many, of those that compute most and least.
func Extremes(r *analysis.Report, most int) []waits.RankBudget {
	if r.Recording == nil {
		return nil
	}
	ranks := slices.Clone(r.Recording.Ranks)
	if len(ranks) <= most {
		return ranks
	}
	slices.SortStableFunc(ranks, func(a, b waits.RankBudget) int { return cmp.Compare(b.Compute, a.Compute) })
	return slices.Delete(ranks, most/2, len(ranks)-most/2)
}

// A Bar stands for the steps from First to Last, and shows the longest of them.
type Bar struct {
	First, Last int
	*analysis.Report
}

// Bars returns the steps in order, in at most so many bars.
func (r *Run) Bars(most int) (bars []Bar) {
	ordered := slices.SortedFunc(slices.Values(r.Steps), func(a, b *analysis.Report) int { return a.Step - b.Step })
	for group := range slices.Chunk(ordered, max(1, (len(ordered)+most-1)/most)) {
		longest := slices.MaxFunc(group, func(a, b *analysis.Report) int { return cmp.Compare(a.Span+a.Outside, b.Span+b.Outside) })
		bars = append(bars, Bar{group[0].Step, group[len(group)-1].Step, longest})
	}
	return bars
}
