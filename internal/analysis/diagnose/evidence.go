package diagnose

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

func (d *diagnosis) envelope(message int32) finding.Envelope {
	return finding.EnvelopeOf(d.step, d.Pass, message)
}

func (d *diagnosis) facts(c culprit, when interval.Set) any {
	r := &d.ranks[c.rank]
	switch c.cause {
	case finding.SlowCall:
		return d.slowFacts(r)
	case finding.PollDelay:
		computing, _ := when.Split(r.computing)
		facts := finding.Unpolled{Computing: computing.Length()}
		for _, span := range when {
			facts.Others = max(facts.Others, d.loadOf(c.rank).waiting(span.Start))
		}
		return facts
	case finding.MatchQueue:
		r.search.Peak = max(d.Counters["peak-mpi-posted-queue"], d.Counters["peak-mpi-unexpected-queue"])
		return r.search.Search
	case finding.Backlog:
		return finding.Burst{Peak: d.loadOf(c.rank).peak(when)}
	}
	return finding.Stretches{}
}

// slowFacts tells of many short calls if those are most of the time, else of the longest call.
func (d *diagnosis) slowFacts(r *rank) any {
	if len(r.slowKinds) > 0 {
		most := slices.MaxFunc(r.slowKinds, func(a, b finding.SlowCalls) int { return cmp.Compare(a.Time, b.Time) })
		if len(r.slowCalls) == 0 || 2*most.Time > r.slow.Length() {
			return most
		}
	}
	e := slices.MaxFunc(r.slowCalls, func(a, b *traffic.Event) int { return cmp.Compare(a.End-a.Start-a.Queued, b.End-b.Start-b.Queued) })
	call := finding.LongCall{Function: "MPI_Testsome", Event: *e, First: d.isFirst(e.Message), Others: len(r.slowCalls) - 1}
	if e.Message < 0 {
		return call
	}
	call.Message = new(d.envelope(e.Message))
	switch m := &d.Messages[e.Message]; {
	case e.Kind == traffic.TestCall:
		call.Function = "MPI_Test"
	case m.Send.Posted != e.Start:
		call.Function = "MPI_Irecv"
	case m.Sync:
		call.Function = "MPI_Issend"
	default:
		call.Function = "MPI_Isend"
	}
	return call
}
