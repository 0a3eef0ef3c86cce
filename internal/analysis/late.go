package analysis

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/traffic"
)

// lateness finds the late senders and receivers, and the chain of waits.
//
// A rank is charged for the direct waiting that it caused: the time that it kept
// another waiting, less the time that it was itself waiting. That indirect part needs
// no passing on, since the rank's own wait is charged to its late rank in the same
// way. So each rank can be judged alone, and what remains is the root cause.
func (t *indexed) lateness() ([]finding.Finding, *Chain) {
	waits := make([]longWaits, t.step.Ranks)
	found := make([][]finding.Finding, t.step.Ranks)
	parallel.Each(t.step.Ranks, func(rank int, d *delay) {
		waits[rank] = t.longWaitsOf(rank, &d.spare)
		for _, cause := range []finding.Cause{finding.LateSender, finding.LateReceiver} {
			if f, ok := t.charge(rank, cause, waits[rank], d); ok {
				found[rank] = append(found[rank], f)
			}
		}
	})
	return slices.Concat(found...), t.chain(waits)
}

func (t *indexed) charge(rank int, cause finding.Cause, waits longWaits, d *delay) (f finding.Finding, ok bool) {
	posts, length := t.sends[rank], (*traffic.Message).LateSender
	if cause == finding.LateReceiver {
		posts, length = t.receives[rank], (*traffic.Message).LateReceiver
	}
	facts, worst := finding.LatePosts{Direct: -1}, int32(0)
	for _, i := range posts {
		m := t.message(i)
		wait := length(m)
		if wait <= t.threshold {
			continue
		}
		if facts.Count++; facts.Count == 1 {
			d.reset(waits)
		}
		facts.Longest = max(facts.Longest, wait)
		if direct := d.add(interval.Span{Start: m.Ready() - wait, End: m.Ready()}, len(waits)); direct > facts.Direct {
			worst, facts.Direct = i, direct
		}
	}
	if facts.Count == 0 {
		return f, false
	}
	when := d.direct(t)
	facts.Message = t.envelope(worst)
	return finding.Finding{Cause: cause, Rank: rank, Time: when.Length(), When: when, Facts: facts}, when.Length() > t.threshold
}

// A delay works out the part of other ranks' waits that one rank caused directly.
type delay struct {
	waits longWaits
	// For each long wait, the waits that it ended within: the earliest start and the
	// latest end. A long wait with none has an empty span.
	around []interval.Span
	own    interval.Builder
	near   int       // the last long wait looked up
	spare  longWaits // room for sorting
}

func (d *delay) reset(waits longWaits) {
	d.waits = waits
	d.around = slices.Grow(d.around[:0], len(waits))[:len(waits)]
	clear(d.around)
}

// add enters a wait that ended with a post of this rank, which may depend on one
// of the first n long waits. It returns the time since that long wait, which is surely the
// rank's own.
func (d *delay) add(wait interval.Span, n int) traffic.Time {
	i := d.waits[:n].before(wait.End, d.near)
	d.near = i
	if i < 0 || d.waits[i].end <= wait.Start {
		d.own.Add(wait.Start, wait.End)
		return wait.Length()
	}
	if known := d.around[i]; known.Length() > 0 {
		d.around[i] = interval.Span{Start: min(known.Start, wait.Start), End: max(known.End, wait.End)}
	} else {
		d.around[i] = wait
	}
	return wait.End - d.waits[i].end
}

// direct walks back through the long waits. The time after each is the rank's own, the
// long wait itself is indirect, and what lies before it is a wait for the long wait's post.
func (d *delay) direct(t *indexed) interval.Set {
	for i := len(d.waits) - 1; i >= 0; i-- {
		wait := d.around[i]
		if wait.Length() == 0 {
			continue
		}
		d.own.Add(d.waits[i].end, wait.End)
		if start := t.start(d.waits[i]); start > wait.Start {
			d.add(interval.Span{Start: wait.Start, End: start}, i)
		}
	}
	return d.own.Set()
}
