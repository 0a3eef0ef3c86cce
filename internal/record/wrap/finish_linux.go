package wrap

import (
	"fmt"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/peers"
	"github.com/mpistalls/mpistalls/traffic"
)

// finish stores what is left, and reports whether a process failed without MPI_Finalize or MPI_Abort.
func (k *keeper) finish(e exit) (early bool) {
	k.discover()
	k.company.lastMeasure(e.status != nil)
	for _, p := range k.processes {
		p.end(e)
		k.store(p)
	}
	explained := k.Explains && (e.status == nil || *e.status != 0) // The first rank to fail has the others killed.
	if len(k.processes) == 0 && !explained {
		k.giveUp("nothing was recorded", k.whyNothing(e))
	}
	k.company.report(peers.Status{Left: true})
	if e.status != nil && *e.status == 0 {
		k.company.linger()
	}
	return slices.ContainsFunc(k.processes, func(p *process) bool { return p.End.State == traffic.Failed && !p.facts.Aborted })
}

func (k *keeper) store(p *process) {
	k.company.stamp(&p.Clock)
	p.Due = time.Time{}
	k.complain(p.Collect(true))
	k.complain(p.Save(true))
	k.complainOf(p)
}

// endHang stores every rank while the program still runs: the first one to end would make the launcher kill the rest.
func (k *keeper) endHang(report func(dir string)) {
	k.company.lastMeasure(true)
	dir := k.Dir
	for _, p := range k.processes {
		stuck := p.End.Stuck // One more look must not undo the verdict.
		if p.observe(); p.gone {
			p.end(exit{})
		} else {
			p.End.State, p.End.Stuck, dir = traffic.Hung, max(stuck, p.End.Stuck), p.Dir
		}
		k.store(p)
	}
	k.spool.Remove()
	k.company.together(func() {
		_, _ = record.Once(k.Dir, record.HangTopic)
		fmt.Fprintf(k.stderr, "mpistalls: every rank has been stuck for %v, so the job ends here; its recording is in %s\n", k.Timeout, dir)
		if s, err := record.Open(dir); err == nil && len(s.Silent) > 0 {
			fmt.Fprintln(k.stderr, "mpistalls: this host has only its own ranks; give that folder of every host to 'mpistalls analyze'")
			return
		}
		report(dir)
	})
}
