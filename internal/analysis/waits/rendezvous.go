package waits

import "github.com/mpistalls/mpistalls/internal/analysis/finding"

// excuseRendezvous takes the blame off the protocol where even a perfect MPI would
// win back under half of a late receiver's cost. The sender would then only wait
// somewhere else, as under load imbalance.
func (r *Result) excuseRendezvous() {
	matters := map[int]bool{}
	for _, f := range r.Run.Findings {
		matters[f.Rank] = matters[f.Rank] || f.Cause == finding.LateReceiver && 2*r.Gain >= f.Time
	}
	excuse := func(s *Step) {
		for _, f := range s.Findings {
			if facts, ok := f.Facts.(*finding.Recorded); ok && !matters[f.Rank] {
				facts.Rendezvous = false
			}
		}
	}
	excuse(&r.Run)
	for i := range r.Steps {
		excuse(&r.Steps[i])
	}
}
