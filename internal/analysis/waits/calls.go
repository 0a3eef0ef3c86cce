package waits

import (
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	microsecond traffic.Time = 1000
	millisecond              = 1000 * microsecond

	// spinGap is the most work between two tests of one spin. The probe ends a run of tests at a longer gap.
	spinGap = 20 * microsecond
	// interruption is the longest gap of which the probe does not say whether the thread ran.
	// Such gaps are taken for interrupts while they are a tenth of a spin at most.
	interruption = 200 * microsecond
	// mostlyWork is the ratio of work to tests above which a loop is no spin.
	mostlyWork = 2
	// longTest is the length above which a test did something besides look, and so stands alone.
	longTest = 20 * microsecond
	// progressEvery is the number of calls between two reports of progress.
	progressEvery = 1 << 16
)

// The parts of a traffic.Note.
const (
	noteDebt  = iota // rank.debt
	noteIdeal        // when the post would have come with a perfect MPI
)

// A thread holds the stretch that it is in. A spin is one stretch, however many calls it has.
type thread struct {
	stretch
	inside          bool
	exposed, shared traffic.Time  // the rank's, when the stretch began
	sleptUsed       traffic.Time  // of the present gap
	lastMoved       *traffic.Time // once it is known
	pieces          []piece
	awaited         []traffic.RequestID
	sought          []traffic.Request
}

// A piece is the part of a spin that belongs to one row.
type piece struct {
	row  *row
	time traffic.Time
}

// A stretch is time that a thread spent on MPI without a break.
type stretch struct {
	*traffic.Thread
	rank                *rank
	from, to            traffic.Time
	starved, slept      traffic.Time
	system, mpi         traffic.Time // what foresee found
	tested, interrupted traffic.Time // in a spin's calls, and in its longer gaps
	worked              traffic.Time // between its tests
	failed              int64        // tests
	spin                bool         // it tested some request again
	// exposure is the part of it in which no other thread of the rank computed.
	// share divides that among the threads that were in MPI together.
	exposure, share float64
}

func (a *analyzer) Enter(t *traffic.Thread) {
	c, r := t.Call, &a.ranks[t.Rank]
	th, class := &r.threads[t.Index], c.Function.Class()
	if a.calls++; a.calls%progressEvery == 0 && a.Progress != nil {
		a.Progress(a.calls, a.allCalls)
	}
	if len(r.threads) > 1 {
		a.advance(r, c.Enter, t)
	}
	if th.inside {
		th.starved += c.StarvedBefore
		th.slept += c.SleptBefore
	} else {
		if c.StarvedBefore > 0 {
			r.suffer(a.rankAccount(starved, r), c.Enter-c.StarvedBefore, c.Enter, c.StarvedBefore, true)
		}
		if class == traffic.Closing {
			r.closing = *c
			return
		}
		th.stretch = stretch{}
		th.Thread, th.rank, th.from, th.exposure, th.share = t, r, min(c.Enter, a.result.Run.To), 1, 1
		th.inside, th.exposed, th.shared = true, r.exposed, r.shared
		r.inside++
	}
	th.starved += c.Starved
	th.worked += c.Worked
	if class != traffic.Posting {
		r.arrive(c.Enter)
	}
	if class == traffic.Marking && c.Enter < a.result.Run.To {
		a.steps.mark(t)
	}
	if c.Exit-c.Enter > slowCall && c.Exit <= a.result.Run.To && waitsForNobody(c) {
		a.foresee(&th.stretch)
	}
	for _, op := range t.Posted {
		op.Note[noteDebt], op.Note[noteIdeal] = r.debt, c.Enter-r.saved
		if m := op.Meeting; m != nil {
			a.join(op, m)
		} else if op.Sends() && a.isRank(op.Peer) {
			r.inFlight += op.Size
			a.ranks[op.Peer].inFlight += op.Size
		}
	}
}

// waitsForNobody reports whether a call must return whatever other ranks do.
func waitsForNobody(c *traffic.Call) bool {
	class := c.Function.Class()
	return class == traffic.Posting || class == traffic.Testing && c.Count == 1 && !quickTest(c) || c.Function.Blocking() != c.Function && class != traffic.Timed
}

func quickTest(c *traffic.Call) bool {
	return c.Function.Class() == traffic.Testing && (c.Count > 1 || c.Exit-c.Enter-c.Starved <= longTest)
}

// join counts a collective once, and notes the member's state for those that wait for it.
func (a *analyzer) join(op *traffic.Op, m *traffic.Meeting) {
	m.Last.Note = op.Note
	m.Note[noteIdeal] = max(m.Note[noteIdeal], op.Note[noteIdeal])
	counts := m.Entered == 1
	if !m.Whole() && a.result.Kept > 0 {
		counts = m.Last == &m.Arrivals[0] // as in addDropped
	}
	if counts && op.Function.Class().Collective() {
		a.steps.at(op.Posted).Collectives++
	}
}

func (a *analyzer) Exit(t *traffic.Thread) {
	c, r := t.Call, &a.ranks[t.Rank]
	th, class := &r.threads[t.Index], c.Function.Class()
	if class == traffic.Closing {
		return
	}
	if class != traffic.Posting {
		r.depart(c.Exit)
	}
	row := a.count(t)
	if class == traffic.Testing && len(c.Done) == 0 && quickTest(c) {
		if th.failed += c.Count; len(c.Awaited) >= len(th.awaited) {
			th.awaited = append(th.awaited[:0], c.Awaited...)
		}
		if len(c.Sought) > 0 {
			th.sought = append(th.sought[:0], c.Sought...)
		}
		if n := t.Next; n != nil && th.goesOn(c, n) {
			th.addPiece(row, n.Enter-c.Enter)
			return
		}
	}
	a.close(th, c.Exit)
	var waited traffic.Time
	if th.to-th.from >= leastWait || a.States != nil {
		waited = a.explain(th)
	}
	a.catchUp(&th.stretch)
	a.book(th, row, waited)
	if c.Exit < a.result.Run.To && t.Rank == a.steps.rank && c.Site == a.steps.site {
		a.steps.recur(t)
	}
}

// goesOn reports whether the call after a failed test belongs to the same spin. Falling
// asleep and waking take a little work, in proportion to the sleep.
func (th *thread) goesOn(failed, next *traffic.Call) bool {
	work := next.Enter - failed.Exit - next.StarvedBefore - next.SleptBefore
	if th.tested += failed.Exit - failed.Enter; work <= spinGap+next.SleptBefore/10 {
		return quickTest(next)
	}
	th.interrupted += work
	return failed.Count > 1 && next.Count > 1 && quickTest(next) && work <= interruption && th.interrupted <= (th.tested+next.Exit-next.Enter)/10
}

func (th *thread) addPiece(row *row, time traffic.Time) {
	for i := range th.pieces {
		if th.pieces[i].row == row {
			th.pieces[i].time += time
			return
		}
	}
	th.pieces = append(th.pieces, piece{row, time})
}

// close ends a thread's stretch.
func (a *analyzer) close(th *thread, now traffic.Time) {
	r := th.rank
	now = min(now, a.result.Run.To)
	th.to = max(now, th.from)
	if length := float64(th.to - th.from); len(r.threads) > 1 {
		if a.advance(r, now, nil); length > 0 {
			th.exposure, th.share = float64(r.exposed-th.exposed)/length, float64(r.shared-th.shared)/length
		}
	}
	th.spin = th.failed > int64(len(th.awaited)+len(th.sought)) && th.worked <= mostlyWork*(th.to-th.from) || th.slept > 0
	th.inside, th.sleptUsed = false, 0
	r.inside--
}

func scale(t traffic.Time, by float64) traffic.Time {
	if by == 1 {
		return t
	}
	return traffic.Time(float64(t) * by)
}
