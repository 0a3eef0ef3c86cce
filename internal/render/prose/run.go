package prose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Finish finishes a run of many steps, and gives the verdict on them all.
func Finish(run *analysis.Run) {
	run.Finish()
	w := writer{&traffic.Step{}, run.Total}
	w.explainAll()
	run.Verdict = join(w.runVerdict(run)...)
	w.Verdict, w.Trust = run.Verdict, w.runTrust(run)
	for _, r := range run.Steps {
		if r.Usual > 0 {
			r.Verdict = join(w.slowStep(r), r.Verdict)
		}
	}
}

func (w writer) runVerdict(run *analysis.Run) []string {
	var blind []int // the steps that could not have shown a wait
	for _, r := range run.Steps {
		if r.Failed() || r.Schedule || r.Messages == 0 {
			blind = append(blind, r.Step)
		}
	}
	worst, seen := run.Steps[0], len(run.Steps)-len(blind)
	if len(run.Steps) == 1 || worst.Failed() && worst.Findings[0].Cause != finding.Incomplete || seen == 0 {
		return []string{worst.Verdict}
	}
	for _, u := range run.Unreadable {
		blind = append(blind, u.Step)
	}
	slices.Sort(blind)

	measured := *w.Report
	measured.Findings = slices.DeleteFunc(slices.Clone(w.Findings), isFailure)
	said := writer{w.step, &measured}.logVerdict(words.Count(seen, "step"))
	next := worst.Step
	if blind != nil {
		if said = append(said, capital(words.Numbered("step", blind))+" could not be measured."); len(measured.Findings) == 0 {
			next = blind[0]
		}
	}
	slow := slices.DeleteFunc(slices.Clone(run.Steps), func(r *analysis.Report) bool { return r.Usual == 0 })
	if len(slow) > 0 {
		r := slices.MaxFunc(slow, func(a, b *analysis.Report) int { return cmp.Compare(a.Length-a.Usual, b.Length-b.Usual) })
		if said, next = append(said, w.slowStep(r)), r.Step; len(slow) > 1 {
			said = append(said, fmt.Sprintf("That is the worst of %d such steps.", len(slow)))
		}
	}
	return append(said, fmt.Sprintf("Add --step %d for that step's diagnosis.", next))
}

func (w writer) slowStep(r *analysis.Report) string {
	return fmt.Sprintf("Step %d is slow for its traffic: it took %s, against %s for steps like it.", r.Step, w.time(r.Length), w.time(r.Usual))
}

func (w writer) runTrust(run *analysis.Run) []string {
	said := []string{"Lost is an upper bound: the time that requests waited, or the dead time if that is less."}
	var incomplete []int
	for _, r := range run.Steps {
		if !r.Complete || r.Unmatched > 0 {
			incomplete = append(incomplete, r.Step)
		}
	}
	if len(incomplete) > 0 {
		said = append(said, fmt.Sprintf("The records of %s are incomplete.", words.Numbered("step", incomplete)))
	}
	return append(said, w.unitNote()...)
}
