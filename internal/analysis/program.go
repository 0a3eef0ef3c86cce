package analysis

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/deadlock"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/traffic"
)

// analyzeProgram returns the report of a whole recording, with those of its steps in it.
func analyzeProgram(s *traffic.Step, o Options) (*Report, error) {
	r := newReport(s, o)
	var transits histogram
	options := waits.Options{Threshold: r.Threshold, Progress: o.Progress, States: o.States, Legs: o.Legs, Detail: o.Detail}
	options.Messages = func(send, receive *traffic.Op) {
		if transit, known := traffic.Transit(send, receive); known {
			transits.add([]traffic.Time{transit})
		}
		if o.Messages != nil {
			o.Messages(send, receive)
		}
	}
	if r.ClockError != nil {
		options.ClockError = *r.ClockError
	}
	result, err := waits.Analyze(s.Program, options)
	if err != nil {
		return nil, err
	}
	r.Complete = r.Complete && result.Kept == 0 && !slices.ContainsFunc(s.Endings(), func(e traffic.Ending) bool { return e.State != traffic.Finished })
	steps := make([]Report, len(result.Steps))
	for i := range steps {
		steps[i] = *r
		steps[i].Step, steps[i].Steps = i, nil
		steps[i].takeFigures(&result.Steps[i])
		r.Steps = append(r.Steps, &steps[i])
	}
	r.Step, r.Recording = AllSteps, result
	r.takeFigures(&result.Run)
	failures, positions := deadlock.Explain(s.Program, result.Left)
	r.Findings, r.Positions = append(append([]finding.Finding{}, failures...), r.Findings...), positions
	if failures == nil {
		r.Mismatch = deadlock.Disagreement(s.Program, result.Left)
	}
	r.Transit = transits.percentiles(r.Transit.Max)
	r.Passes[0].Transit, r.Causes = r.Transit, newCauses(r.Findings)
	r.Unmatched = int64(len(result.Left.Unmatched))
	for _, open := range result.Left.Unfinished {
		r.Incomplete += int64(len(open))
	}
	return r, nil
}

func (r *Report) takeFigures(s *waits.Step) {
	r.From, r.Span, r.Length, r.Lost, r.Waited = s.From, s.To-s.From, s.To-s.From, s.Lost, s.Lost
	r.Messages, r.Bytes, r.Collectives = s.Messages, s.Bytes, s.Collectives
	r.Budget, r.Stalls, r.Findings = s.Budget, s.Stalls, s.Findings
	r.Transit = percentiles(s.Transits)
	r.Transit.Max = s.MaxTransit
	r.Passes = []PassSummary{{r.Span, r.Transit, r.Stalls}}
	if r.Findings == nil {
		r.Findings = []finding.Finding{}
	}
}
