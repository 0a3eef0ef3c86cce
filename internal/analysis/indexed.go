package analysis

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// indexed is one pass, with its requests listed by rank so that the ranks can
// be worked on side by side.
type indexed struct {
	*traffic.Pass
	step      *traffic.Step
	threshold traffic.Time
	evidence  Evidence
	// sends and receives list each rank's messages. Lone ones are numbered on
	// from the end of Messages.
	sends, receives [][]int32
}

func newIndexed(s *traffic.Step, p *traffic.Pass, threshold traffic.Time) *indexed {
	t := &indexed{Pass: p, step: s, threshold: threshold, evidence: evidenceOf(s)}
	total := int32(len(p.Messages) + len(p.Lone))
	sent, received := make([]int, s.Ranks), make([]int, s.Ranks)
	for i := range total {
		m := t.message(i)
		sent[m.Src]++
		received[m.Dst]++
	}
	t.sends, t.receives = make([][]int32, s.Ranks), make([][]int32, s.Ranks)
	for r := range s.Ranks {
		t.sends[r], t.receives[r] = make([]int32, 0, sent[r]), make([]int32, 0, received[r])
	}
	for i := range total {
		m := t.message(i)
		t.sends[m.Src], t.receives[m.Dst] = append(t.sends[m.Src], i), append(t.receives[m.Dst], i)
	}
	return t
}

func (t *indexed) message(i int32) *traffic.Message { return t.At(int(i)) }

func (t *indexed) lone(i int32) bool { return int(i) >= len(t.Messages) }

func (t *indexed) envelope(i int32) finding.Envelope { return finding.EnvelopeOf(t.step, t.Pass, i) }
