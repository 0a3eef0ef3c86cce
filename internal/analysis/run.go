package analysis

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// Format is the version of the JSON form of a Run.
const Format = 1

// keptOfMany bounds each list of a step that is one of many.
const keptOfMany = 20

// A Run is the analyses of one or more steps.
type Run struct {
	Format int `json:"format"`
	// Steps are in the order that Finish gives them.
	Steps []*Report `json:"steps"`
	// Total is all steps together.
	Total   *Report `json:"run"`
	Verdict string  `json:"verdict"` // written by package prose
	// Unreadable lists the steps that could not be analysed.
	Unreadable []Unreadable `json:"unreadable,omitempty"`
	// Notes are doubts about the input as a whole.
	Notes []string `json:"notes,omitempty"`

	worst *Report // so far
	sum   *total
}

// Unreadable is a step that could not be analysed.
type Unreadable struct {
	Step  int    `json:"step"`
	Error string `json:"error"`
}

// NewRun returns a run with no steps.
func NewRun(notes []string) *Run { return &Run{Format: Format, Steps: []*Report{}, Notes: notes} }

// RunOf returns the run that one report covers: a step, or a whole recording.
func RunOf(r *Report, notes []string) *Run {
	run := &Run{Format: Format, Steps: []*Report{r}, Total: r, Verdict: r.Verdict, Notes: notes}
	if len(r.Steps) > 0 {
		run.Steps = slices.SortedStableFunc(slices.Values(r.Steps), worseFirst)
	}
	return run
}

// Add takes in one of many steps. It keeps only the head of what grows with the
// size of a step, so that a long run needs no more memory than its largest step.
// The worst step keeps all of Waiting, because the summary adds that up.
func (run *Run) Add(r *Report) {
	if run.sum == nil {
		run.sum = newTotal(r)
	}
	run.sum.add(r)
	brief := *r
	brief.Causes, brief.transits = nil, nil
	brief.Findings, brief.Outliers = head(r.Findings), head(r.Outliers)
	lesser := &brief
	if run.worst == nil || worseFirst(&brief, run.worst) < 0 {
		run.worst, lesser = &brief, run.worst
	}
	if lesser != nil {
		lesser.Waiting = head(lesser.Waiting)
	}
	for i := range brief.Findings {
		brief.Findings[i].When = nil
	}
	brief.Notes = slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return slices.Contains(run.Notes, note) })
	run.Steps = append(run.Steps, &brief)
	if brief.Messages >= largeStep {
		runtime.GC()
	}
}

func head[T any](list []T) []T { return append([]T{}, list[:min(len(list), keptOfMany)]...) }

// Finish adds up the steps, and orders them: hangs first, then by dead time or,
// where that is unknown, by time lost. There must be at least one.
func (run *Run) Finish() {
	run.Total = run.sum.finish()
	run.Total.Complete = run.Total.Complete && len(run.Unreadable) == 0
	markSlowSteps(run.Steps)
	slices.SortStableFunc(run.Steps, worseFirst)
}

func worseFirst(a, b *Report) int {
	// Missing files are a fault of the input, and earn a step no place at the top.
	gravity := func(r *Report) int {
		if r.Failed() && r.Findings[0].Cause != finding.Incomplete {
			return 1
		}
		return 0
	}
	idle := func(r *Report) traffic.Time {
		if t := r.Timestep; t != nil && t.Dead != nil {
			return inUnit(t.Dead.Time(), r.Unit)
		}
		return r.Lost
	}
	return cmp.Or(cmp.Compare(gravity(b), gravity(a)), cmp.Compare(idle(b), idle(a)))
}
