package gate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis"
)

// A Tally holds all that one command checks against the same limits.
type Tally struct {
	Limits []*Expr
	JUnit  JUnitFile

	outcomes []Outcome
	unread   error // of the first step that could not be read
}

// Check holds one step against every limit.
func (t *Tally) Check(r *analysis.Report) {
	t.CheckEach(Outcome{Step: r.Step, Verdict: r.Verdict}, func(limit *Expr) (bool, string, error) { return limit.Eval(r) })
}

// CheckEach adds an outcome of one subject for each limit.
func (t *Tally) CheckEach(o Outcome, eval func(*Expr) (bool, string, error)) {
	for _, limit := range t.Limits {
		o.Name = limit.String()
		o.Crossed, o.Detail, o.Err = eval(limit)
		t.outcomes = append(t.outcomes, o)
	}
	if len(t.Limits) == 0 {
		o.Name, o.Detail = "no limit set", o.Verdict
		t.outcomes = append(t.outcomes, o)
	}
}

// Unreadable records a step that could not be checked.
func (t *Tally) Unreadable(step int, err error) {
	t.unread = cmp.Or(t.unread, err)
	t.outcomes = append(t.outcomes, Outcome{Step: step, Name: "the step can be read", Err: err})
}

// Abandon writes the JUnit file of a replay that failed, in place of Finish.
func (t *Tally) Abandon(r *analysis.Report) error {
	return t.JUnit.Write(append(t.outcomes, Outcome{Step: r.Step, Name: "the replay finishes", Verdict: r.Verdict,
		Err: fmt.Errorf("%s on rank %d", r.Findings[0].Cause, r.Findings[0].Rank)}))
}

// Finish writes the JUnit file. It returns the limits that were crossed, why the first
// that could not be checked was not, and what could not be read or written.
func (t *Tally) Finish() (crossed []Outcome, unchecked, err error) {
	for _, o := range t.outcomes {
		if o.Err != nil && unchecked == nil {
			unchecked = fmt.Errorf("%s: %w", o.Subject(), o.Err)
		}
		if o.Crossed {
			crossed = append(crossed, o)
		}
	}
	return crossed, unchecked, errors.Join(t.unread, t.JUnit.Write(t.outcomes))
}
