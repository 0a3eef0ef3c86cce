package stall

import (
	"github.com/mpistalls/mpistalls/internal/finding"
	"github.com/mpistalls/mpistalls/internal/interval"
	"github.com/mpistalls/mpistalls/internal/trace"
)

// Causes holds the findings of one pass by rank. A look-up costs a few binary searches.
type Causes map[int32][]*finding.Finding

func newCauses(findings []finding.Finding) Causes {
	c := Causes{}
	for i, f := range findings {
		c[int32(f.Rank)] = append(c[int32(f.Rank)], &findings[i])
	}
	return c
}

// OfStall returns the finding on either of a message's ranks that covers most of
// its time after both ends were posted, or nil.
func (c Causes) OfStall(m *trace.Message) *finding.Finding {
	transit := interval.Span{Start: m.Ready(), End: m.Recv.Done}
	return c.best(transit, func(cause finding.Cause) bool { return !IsLate(cause) }, m.Dst, m.Src)
}

// OfWait returns the late-sender or late-receiver finding that covers a message's
// wait before both ends were posted. It is nil if the late rank was only passing
// on a wait of its own.
func (c Causes) OfWait(m *trace.Message) *finding.Finding {
	wait, want, late := waitForSend(m), finding.LateSender, m.Src
	if wait.Length() == 0 {
		wait, want, late = waitForReceive(m), finding.LateReceiver, m.Dst
	}
	return c.best(wait, func(cause finding.Cause) bool { return cause == want }, late)
}

func (c Causes) best(span interval.Span, wanted func(finding.Cause) bool, ranks ...int32) (best *finding.Finding) {
	var most trace.Time
	for _, rank := range ranks {
		for _, f := range c[rank] {
			if !wanted(f.Cause) {
				continue
			}
			if overlap := f.When.Overlap(span.Start, span.End); overlap > most {
				best, most = f, overlap
			}
		}
	}
	return best
}
