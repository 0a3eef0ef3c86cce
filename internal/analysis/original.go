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

type comparison struct {
	Original
	pass   *traffic.Pass
	stalls []float64 // by message, in nanoseconds; 0 if under the threshold
	total  float64
}

// newComparison returns nil if there is nothing to compare with.
func newComparison(replay *traffic.Step, o Options) (*comparison, error) {
	if replay.Replay.Original == nil {
		return nil, nil
	}
	s, err := replay.Replay.Original()
	if err != nil {
		return nil, err
	}
	p, err := s.Pass(0)
	if err != nil {
		return nil, err
	}
	t := newIndexed(s, p, o.threshold(s.Unit))
	m := t.measure()
	if len(m.transits) == 0 {
		return nil, nil
	}
	c := &comparison{Original: Original{Unit: s.Unit, PassSummary: m.PassSummary},
		pass: p, stalls: make([]float64, len(p.Messages))}
	toNanoseconds := float64(o.threshold(traffic.Nanoseconds)) / float64(t.threshold)
	for i := range p.Messages {
		if stall, _ := t.stall(&p.Messages[i]); stall > t.threshold {
			c.stalls[i] = float64(stall) * toNanoseconds
			c.total += c.stalls[i]
		}
	}
	return c, nil
}

// add leaves out starved messages: those tell of the machine that ran the replay, not of the step.
func (c *comparison) add(t *indexed, causes Causes) {
	if c.total == 0 || len(t.Messages) != len(c.stalls) {
		return
	}
	var again float64
	for i, before := range c.stalls {
		if stall, _ := t.stall(&t.Messages[i]); stall > t.threshold {
			if f := causes.OfStall(&t.Messages[i]); f == nil || f.Cause != finding.Starved {
				again += min(before, float64(stall))
			}
		}
	}
	c.Share = max(c.Share, again/c.total)
	c.Reproduced = c.Share >= reproducedShare
}

// logged returns the original's messages, or nil if there is no comparison.
func (c *comparison) logged() []traffic.Message {
	if c == nil {
		return nil
	}
	return c.pass.Messages
}
