package analysis

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// Original sets the logged step beside its replay. Its times are in its own Unit.
type Original struct {
	Unit traffic.Unit `json:"unit"`
	PassSummary
	// Share is the part of the original's stalls that the same messages suffered
	// again, in the pass that came closest.
	Share      float64 `json:"share"`
	Reproduced bool    `json:"reproduced"`
}

// reproducedShare makes Reproduced mean that most of the stalled time came back.
const reproducedShare = 0.5

func (f *replayFigures) readOriginal(load func() (*traffic.Step, error), o Options) error {
	s, err := load()
	if err != nil {
		return err
	}
	p, err := s.Pass(0)
	if err != nil {
		return err
	}
	t := newIndexed(s, p, o.threshold(s.Unit))
	if m := t.measure(); len(m.transits) > 0 {
		f.Original, f.logged = &Original{Unit: s.Unit, PassSummary: m.PassSummary}, *p
		if m.Stalls.Count > 0 {
			f.stalls = make([]float64, len(p.Messages))
		}
	}
	toNanoseconds := float64(o.threshold(traffic.Nanoseconds)) / float64(t.threshold)
	for i := range f.stalls {
		if stall, _ := Stall(t.step, t.Pass, &p.Messages[i]); stall > t.threshold {
			f.stalls[i] = float64(stall) * toNanoseconds
		}
	}
	return nil
}

// compare leaves out starved messages: those tell of the machine that ran the replay, not of the step.
func (f *replayFigures) compare(t *indexed, causes Causes) {
	if f.Original.Stalls.Count == 0 || len(t.Messages) != len(f.stalls) {
		return
	}
	var all, again float64
	for i, before := range f.stalls {
		all += before
		if stall, _ := Stall(t.step, t.Pass, &t.Messages[i]); stall > t.threshold {
			if cause := causes.OfStall(&t.Messages[i]); cause == nil || cause.Cause != finding.Starved {
				again += min(before, float64(stall))
			}
		}
	}
	f.Original.Share = max(f.Original.Share, again/all)
	f.Original.Reproduced = f.Original.Share >= reproducedShare
}
