package waits_test

import (
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

// Rank 0 waits 10 ms in a send. Buffering helps only if it has work to do meanwhile.
func TestARendezvousIsBlamedOnlyWhereBufferingWouldHelp(t *testing.T) {
	for work, want := range map[traffic.Time]bool{10 * ms: true, 100 * us: false} {
		p := pattern{ranks: 2, period: 10*ms + work, round: func(s *script.Script, t traffic.Time) {
			s.Rank(0).Post("Send", t, t+10*ms, 1, 0, 24000)
			s.Rank(1).Post("Recv", t+10*ms-10*us, t+10*ms, 0, 0, 24000)
			meet(s, "Barrier", t+10*ms+work, t+10*ms+work-10*us, t+10*ms)
		}}
		f := analyze(t, p.program()).Run.Findings[0]
		if got := f.Facts.(*finding.Recorded).Rendezvous; f.Cause != finding.LateReceiver || got != want {
			t.Errorf("with %d ns of work: %s, rendezvous %v", work, f.Cause, got)
		}
	}
}
