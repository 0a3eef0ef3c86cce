package analysis

import (
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

type culprit struct {
	cause finding.Cause
	rank  int
}

// A findingIndex says where a report's finding for each cause and rank is, until they are sorted.
type findingIndex map[culprit]int

// of returns the report's finding with f's cause and rank. It adds a blank one if there is none.
func (index findingIndex) of(r *Report, f finding.Finding) *finding.Finding {
	key := culprit{f.Cause, f.Rank}
	if _, seen := index[key]; !seen {
		index[key], r.Findings = len(r.Findings), append(r.Findings, finding.Finding{Cause: f.Cause, Rank: f.Rank})
	}
	return &r.Findings[index[key]]
}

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
