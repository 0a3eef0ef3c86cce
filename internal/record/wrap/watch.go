package wrap

import (
	"time"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// A watch tells from looks at a process how long it has been stuck. It ends jobs,
// so whatever might be work counts as progress.
type watch struct {
	at, since traffic.Time // of the last look, and of the last one that saw progress
	threads   map[int]probe.Status
	usage     map[string]usage
	// Since the last progress: whether a thread was seen to sleep on a timer, and
	// for each thread the longest time in which it was seen to make no test.
	naps   bool
	pauses map[int]traffic.Time
}

// A usage is how long a thread has had a core, and how long it has waited for one.
type usage struct {
	ran, queued traffic.Time
	napping     bool // on a timer, and so not for a file, a device or a child
}

const (
	// longestGap is the most between two looks. A longer one means that the whole job was suspended.
	longestGap = traffic.Time(5 * time.Second)
	// shortestGap is the least. In a shorter one, the look itself may have had a spinning rank's core.
	shortestGap = traffic.Time(15 * time.Millisecond)
	// workShare is the part of the time, as a divisor, from which a thread is at work.
	// Interrupts and a library's own helper threads take less.
	workShare = 10
	// tightSpin is a number of failed tests in a row that no loop with work in it makes on one request.
	tightSpin = 32
)

// stuck takes one look. It asks for the threads' usage only if their calls show no progress.
func (w *watch) stuck(now traffic.Time, threads map[int]probe.Status, held bool, measure func() map[string]usage) traffic.Time {
	before, gap := *w, now-w.at
	w.at, w.threads, w.usage = now, threads, nil
	moved := w.pauses == nil || held || gap > longestGap
	for number, t := range threads {
		was, known := before.threads[number]
		moved = moved || !known || t.Moved != was.Moved
	}
	if !moved && gap < shortestGap {
		*w = before
		return w.at - w.since
	}
	if moved {
		w.naps, w.pauses = false, map[int]traffic.Time{}
	} else {
		w.usage = measure()
	}
	if moved || before.usage == nil || !w.onlyWaited(&before, gap/workShare) {
		w.since = now
	}
	return now - w.since
}

// onlyWaited reports whether some thread waited in MPI since the last look, and no other one computed.
func (w *watch) onlyWaited(before *watch, work traffic.Time) bool {
	busy, waiting, polling, queued := 0, 0, 0, traffic.Time(0)
	for id, u := range w.usage {
		was, known := before.usage[id]
		if !known {
			was = usage{queued: u.queued} // it began since
		}
		if queued += u.queued - was.queued; u.ran-was.ran > work {
			busy++
		}
		w.naps = w.naps || u.napping
	}
	for number, t := range w.threads {
		was := before.threads[number]
		worked := t.Worked - was.Worked
		if t.Spins >= tightSpin { // It lost its core between two tests.
			worked -= queued
		}
		switch {
		case t.Inside || t.Last > was.Last && worked < work:
			waiting++
		case w.polls(number, t, was):
			polling++
		}
	}
	return waiting+polling > 0 && busy <= waiting
}

// polls reports whether a thread that sleeps between failed tests is still at it.
func (w *watch) polls(number int, t, was probe.Status) bool {
	if was.Last > was.Moved {
		w.pauses[number] = max(w.pauses[number], t.Last-was.Last)
	}
	return w.naps && t.Last > t.Moved && w.at-t.Last <= 2*w.pauses[number]
}
