package stall

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/finding"
	"github.com/mpistalls/mpistalls/internal/trace"
)

// Format is the version of the JSON form of a Run.
const Format = 1

// keptOfMany bounds each list of a step that is one of many.
const keptOfMany = 20

// A Run is the analyses of one or more steps.
type Run struct {
	Format int `json:"format"`
	// Steps are ordered by Rank: failures first, then by time lost.
	Steps   []*Report `json:"steps"`
	Verdict string    `json:"verdict"`
	// Unreadable lists the steps that could not be analysed.
	Unreadable []Unreadable `json:"unreadable,omitempty"`
	// Notes are doubts about the input as a whole.
	Notes []string `json:"notes,omitempty"`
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
func (run *Run) Add(r *Report) {
	brief := *r
	brief.Causes = nil
	brief.Findings, brief.Outliers, brief.Waiting = head(r.Findings), head(r.Outliers), head(r.Waiting)
	for i := range brief.Findings {
		brief.Findings[i].When = nil
	}
	brief.Notes = slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return slices.Contains(run.Notes, note) })
	run.Steps = append(run.Steps, &brief)
}

func head[T any](list []T) []T { return append([]T{}, list[:min(len(list), keptOfMany)]...) }

// Rank orders the steps and gives the verdict on them all.
func (run *Run) Rank() {
	gravity := func(r *Report) int {
		switch {
		case !r.Failed():
			return 0
		case r.Findings[0].Cause == finding.Incomplete:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(run.Steps, func(a, b *Report) int {
		return cmp.Or(cmp.Compare(gravity(b), gravity(a)), cmp.Compare(b.Lost, a.Lost))
	})
	run.Verdict = run.verdict()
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
		return fmt.Sprintf("Nothing stalled in these %d steps, so MPI is not the problem here. No rank held another up by over %s.",
			len(run.Steps), worst.Unit.Format(worst.Threshold))
	}
	var lost trace.Time
	for _, r := range run.Steps {
		lost += r.Lost
	}
	text := fmt.Sprintf("These %d steps lost %s to waiting, and step %d lost most: %s.",
		len(run.Steps), worst.Unit.Format(lost), worst.Step, worst.Unit.Format(worst.Lost))
	c, steps := run.commonest()
	if isLate(c.cause) {
		text += fmt.Sprintf(" In %s the largest loss is not MPI's: "+happened[c.cause]+".", Count(steps, "step"), c.rank)
	} else {
		text += fmt.Sprintf(" In %s the largest loss came after both ends were posted, on rank %d, and only a replay can tell whether that is MPI.",
			Count(steps, "step"), c.rank)
	}
	return text + fmt.Sprintf(" Add --step %d for that step's diagnosis.", worst.Step)
}

// commonest returns the first finding that cost most over all steps, and the
// number of steps that it leads.
func (run *Run) commonest() (worst culprit, steps int64) {
	cost, leads := map[culprit]trace.Time{}, map[culprit]int64{}
	for _, r := range run.Steps {
		if len(r.Findings) == 0 {
			continue
		}
		c := culprit{r.Findings[0].Cause, r.Findings[0].Rank}
		cost[c] += r.Findings[0].Time
		leads[c]++
		if cost[c] > cost[worst] {
			worst = c
		}
	}
	return worst, leads[worst]
}
