package analysis

import (
	"runtime"
	"sync"
	"sync/atomic"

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

// eachRank calls work for every rank, on all cores. Each goroutine passes its
// own scratch value to its calls.
func eachRank[Scratch any](t *indexed, work func(rank int, scratch *Scratch)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), t.step.Ranks) {
		wg.Go(func() {
			var scratch Scratch
			for r := int(next.Add(1)) - 1; r < t.step.Ranks; r = int(next.Add(1)) - 1 {
				work(r, &scratch)
			}
		})
	}
	wg.Wait()
}
