package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Format is the version of the JSON form of a Run.
const Format = 1

// keptOfMany bounds each list of a step that is one of many.
const keptOfMany = 20

// A Run is the analyses of one or more steps.
type Run struct {
	Format int `json:"format"`
	// Steps are ordered by Rank: hangs first, then by time lost.
	Steps   []*Report `json:"steps"`
	Verdict string    `json:"verdict"`
	// Unreadable lists the steps that could not be analysed.
	Unreadable []Unreadable `json:"unreadable,omitempty"`
	// Notes are doubts about the input as a whole.
	Notes []string `json:"notes,omitempty"`

	worst *Report // so far
}

// Unreadable is a step that could not be analysed.
type Unreadable struct {
	Step  int    `json:"step"`
	Error string `json:"error"`
}

// NewRun returns a run with no steps.
func NewRun(notes []string) *Run { return &Run{Format: Format, Steps: []*Report{}, Notes: notes} }

// Add takes in one of many steps. It keeps only the head of what grows with the
// size of a step, so that a long run needs no more memory than its largest step.
// The worst step keeps all of Waiting, because the summary adds that up.
func (run *Run) Add(r *Report) {
	brief := *r
	brief.Causes = nil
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
}

func head[T any](list []T) []T { return append([]T{}, list[:min(len(list), keptOfMany)]...) }

// Rank orders the steps and gives the verdict on them all.
func (run *Run) Rank() {
	slices.SortStableFunc(run.Steps, worseFirst)
	run.Verdict = run.verdict()
}

func worseFirst(a, b *Report) int {
	// Missing files are a fault of the input, and earn a step no place at the top.
	gravity := func(r *Report) int {
		if r.Failed() && r.Findings[0].Cause != finding.Incomplete {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(gravity(b), gravity(a)), cmp.Compare(b.Lost, a.Lost))
}

func (run *Run) verdict() string {
	if len(run.Steps) == 0 {
		return "No step could be read."
	}
	worst := run.Steps[0]
	switch {
	case len(run.Steps) == 1 || worst.Failed() || worst.Schedule:
		return worst.Verdict
	case len(worst.Findings) == 0:
		return run.quiet()
	}
	var lost traffic.Time
	for _, r := range run.Steps {
		lost += r.Lost
	}
	text := fmt.Sprintf("These %d steps lost %s to waiting, and step %d lost most: %s.",
		len(run.Steps), worst.Unit.Format(lost), worst.Step, worst.Unit.Format(worst.Lost))
	return text + " " + run.causes() + fmt.Sprintf(" Add --step %d for that step's diagnosis.", worst.Step)
}

// quiet is the verdict when no step lost time. It speaks only for the steps that
// could have shown a loss.
func (run *Run) quiet() string {
	var blind []int
	for _, r := range run.Steps {
		if r.Failed() || r.Schedule || r.Messages == 0 && r.Unmatched > 0 {
			blind = append(blind, r.Step)
		}
	}
	for _, u := range run.Unreadable {
		blind = append(blind, u.Step)
	}
	slices.Sort(blind)
	first, seen := run.Steps[0], len(run.Steps)+len(run.Unreadable)-len(blind)
	switch {
	case seen == 0:
		return first.Verdict
	case blind != nil:
		return fmt.Sprintf("Nothing stalled in %s, but %s could not be measured. Add --step %d to see why.",
			words.Count(seen, "step"), words.Numbered("step", blind), blind[0])
	}
	return fmt.Sprintf("Nothing stalled in these %d steps, so MPI is not the problem here. No rank held another up by over %s.",
		seen, first.Unit.Format(first.Threshold))
}

// causes sorts the steps by their first finding.
func (run *Run) causes() string {
	var late, open int64
	lateness, latest := map[int]traffic.Time{}, -1
	for _, r := range run.Steps {
		switch {
		case len(r.Findings) == 0 || r.Failed():
		case IsLate(r.Findings[0].Cause):
			late++
			f := r.Findings[0]
			if lateness[f.Rank] += f.Time; lateness[f.Rank] > lateness[latest] {
				latest = f.Rank
			}
		default:
			open++
		}
	}
	var parts []string
	if late > 0 {
		parts = append(parts, fmt.Sprintf("is not MPI's in %s, where ranks posted late, rank %d most of all", words.Count(late, "step"), latest))
	}
	if open > 0 {
		parts = append(parts, fmt.Sprintf("came after both ends were posted in %s, where only a replay can tell whether it is MPI", words.Count(open, "step")))
	}
	return "The largest loss " + strings.Join(parts, "; it ") + "."
}
