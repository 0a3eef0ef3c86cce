package analysis

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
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
func (c Causes) OfStall(m *traffic.Message) (best *finding.Finding) {
	var most traffic.Time
	for _, rank := range [...]int32{m.Dst, m.Src} {
		for _, f := range c[rank] {
			if f.Cause.Late() {
				continue
			}
			if overlap := f.When.Overlap(m.Ready(), m.Recv.Done); overlap > most {
				best, most = f, overlap
			}
		}
	}
	return best
}
