// Package prose writes every sentence about an analysis: the verdict, the doubts,
// and each finding's evidence and advice.
package prose

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// Analyze is analysis.Analyze with the report's sentences filled in.
func Analyze(s *traffic.Step, o analysis.Options) (*analysis.Report, error) {
	r, err := analysis.Analyze(s, o)
	if err != nil {
		return nil, err
	}
	r.Notes = Notes(s)
	for _, r := range append([]*analysis.Report{r}, r.Steps...) {
		writer{s, r}.describe()
	}
	return r, nil
}

// A writer words one report.
type writer struct {
	step *traffic.Step
	*analysis.Report
}

func (w writer) time(t traffic.Time) string { return w.Unit.Format(t) }

// explainers turn a finding's Facts into sentences. Each knows the facts of one
// part of the analysis, and returns no evidence for the others.
var explainers = []func(writer, *finding.Finding) (evidence, advice string){
	writer.deadlockFacts,
	writer.requestFacts,
	writer.replayFacts,
	writer.programFacts,
	writer.replayFailureFacts,
}

func (w writer) describe() {
	for i, o := range w.Outliers {
		w.Outliers[i].Name = outlierName(o)
	}
	if p := w.Replay; p != nil {
		if p.Retimed = retimed(p); p.OriginalError != nil {
			w.Notes = append(w.Notes, "The original step could not be read for comparison: "+p.OriginalError.Error()+".")
		}
	}
	w.explainAll()
	w.Said = w.verdict()
	w.Verdict, w.Trust = join(slices.Clone(w.Said)...), w.trust()
}

func (w writer) explainAll() {
	for i := range w.Findings {
		w.explain(&w.Findings[i])
	}
	for _, ofRank := range w.Causes {
		for _, f := range ofRank {
			w.explain(f)
		}
	}
}

func (w writer) explain(f *finding.Finding) {
	for _, explain := range explainers {
		if f.Evidence == "" {
			f.Evidence, f.Advice = explain(w, f)
		}
	}
}
