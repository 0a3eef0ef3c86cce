package analysis

import (
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// lateness finds the late senders and receivers, and the chain of waits.
//
// A rank is charged for the time that it kept another waiting, less the time that
// it was itself held. What it is excused needs no passing on: the hold is a wait
// too, and is charged to its own late rank in the same way. So each rank can be
// judged alone, and what remains is the root cause.
func (t *indexed) lateness() ([]finding.Finding, *Chain) {
	held := make([]holds, t.step.Ranks)
	found := make([][]finding.Finding, t.step.Ranks)
	eachRank(t, func(rank int, l *ledger) {
		held[rank] = t.holdsOf(rank, &l.spare)
		for _, cause := range []finding.Cause{finding.LateSender, finding.LateReceiver} {
			if f, ok := t.charge(rank, cause, held[rank], l); ok {
				found[rank] = append(found[rank], f)
			}
		}
	})
	return slices.Concat(found...), t.chain(held)
}

func (t *indexed) charge(rank int, cause finding.Cause, held holds, l *ledger) (f finding.Finding, ok bool) {
	posts, wait, noun := t.sends[rank], waitForSend, "send"
	if cause == finding.LateReceiver {
		posts, wait, noun = t.receives[rank], waitForReceive, "receive"
	}
	var count int64
	var worst int32
	var worstOwn, worstWait traffic.Time = -1, 0
	for _, i := range posts {
		span := wait(t.message(i))
		if span.Length() <= t.threshold {
			continue
		}
		if count++; count == 1 {
			l.reset(held)
		}
		if own := l.owe(span, len(held)); own > worstOwn {
			worst, worstOwn, worstWait = i, own, span.Length()
		}
	}
	if count == 0 {
		return f, false
	}
	when := l.settle(t)
	if when.Length() <= t.threshold {
		return f, false
	}
	evidence := fmt.Sprintf("Rank %d posted %s over %s late; the worst kept its partner waiting for %s (%s).",
		rank, words.Count(count, noun), t.format(t.threshold), t.format(worstWait), t.envelope(worst))
	if count == 1 {
		evidence = fmt.Sprintf("Rank %d posted a %s %s late (%s).", rank, noun, t.format(worstWait), t.envelope(worst))
	}
	advice := fmt.Sprintf("Look in SWIFT's task plots at what rank %d ran before its %ss, and at the load balance.", rank, noun)
	return finding.Finding{Cause: cause, Rank: rank, Time: when.Length(), When: when, Evidence: evidence, Advice: advice}, true
}

// A ledger works out the part of other ranks' waits that is one rank's own.
type ledger struct {
	held holds
	// For each hold, the waits that it ended within: the earliest start and the
	// latest end. A hold with none has an empty span.
	around []interval.Span
	own    interval.Builder
	near   int   // the last hold looked up
	spare  holds // room for sorting
}

func (l *ledger) reset(held holds) {
	l.held = held
	l.around = slices.Grow(l.around[:0], len(held))[:len(held)]
	clear(l.around)
}

// owe enters a wait that ended with a post of this rank, which may depend on one
// of the first n holds. It returns the time since that hold, which is surely the
// rank's own.
func (l *ledger) owe(wait interval.Span, n int) traffic.Time {
	i := l.held[:n].before(wait.End, l.near)
	l.near = i
	if i < 0 || l.held[i].end <= wait.Start {
		l.own.Add(wait.Start, wait.End)
		return wait.Length()
	}
	if known := l.around[i]; known.Length() > 0 {
		l.around[i] = interval.Span{Start: min(known.Start, wait.Start), End: max(known.End, wait.End)}
	} else {
		l.around[i] = wait
	}
	return wait.End - l.held[i].end
}

// settle walks back through the holds. The time after each is the rank's own, the
// hold itself is excused, and what lies before it is a wait for the hold's post.
func (l *ledger) settle(t *indexed) interval.Set {
	for i := len(l.held) - 1; i >= 0; i-- {
		wait := l.around[i]
		if wait.Length() == 0 {
			continue
		}
		l.own.Add(l.held[i].end, wait.End)
		if start := t.start(l.held[i]); start > wait.Start {
			l.owe(interval.Span{Start: wait.Start, End: start}, i)
		}
	}
	return l.own.Set()
}
