package analysis

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/diagnose"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
)

// An explanation is what one pass shows.
type explanation struct {
	findings []finding.Finding
	chain    *Chain
	waiting  []Waiting
}

func (a *analyzer) lateness(t *indexed) ([]finding.Finding, *Chain) {
	switch {
	case a.replay == nil:
		return t.lateness()
	case a.replay.paced:
		return t.asScheduled(a.replay.original.logged()).lateness()
	}
	return nil, nil
}

// complete adds the other findings to the late senders and receivers.
func (e *explanation) complete(t *indexed, m *measures) {
	if m.open > 0 {
		e.waiting = t.waiting(m.end)
	}
	if t.step.Replay != nil {
		e.findings = diagnose.Pass(t.step, t.Pass, t.threshold, e.findings)
	} else {
		e.findings = slices.Concat(t.failures(e.waiting, m.end), e.findings, t.unexplained(m))
	}
}

// IsLate reports whether the cause is a post that came late.
func IsLate(c finding.Cause) bool { return c == finding.LateSender || c == finding.LateReceiver }

// isStall reports whether the cause is one of time lost after both ends were posted.
func isStall(c finding.Cause) bool { return !IsLate(c) && !c.Failure() }

// first returns the first finding with a wanted cause, or nil.
func first(findings []finding.Finding, wanted func(finding.Cause) bool) *finding.Finding {
	for i := range findings {
		if wanted(findings[i].Cause) {
			return &findings[i]
		}
	}
	return nil
}
