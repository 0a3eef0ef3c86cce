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
}

// A usage is how long a thread has had a core, and how long it has waited for one.
type usage struct{ ran, queued traffic.Time }

const (
	// longestGap is the most between two looks. A longer one means that the whole job was suspended.
	longestGap = traffic.Time(5 * time.Second)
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
	moved := held || gap > longestGap
	for number, t := range threads {
		was, known := before.threads[number]
		moved = moved || !known || t.Moved != was.Moved
	}
	if !moved {
		w.usage = measure()
	}
	if moved || before.usage == nil || !w.onlyWaited(&before, gap/workShare) {
		w.since = now
	}
	return now - w.since
}

// onlyWaited reports whether some thread waited in MPI since the last look, and no other one computed.
func (w *watch) onlyWaited(before *watch, work traffic.Time) bool {
	busy, waiting, queued := 0, 0, traffic.Time(0)
	for id, u := range w.usage {
		if was, known := before.usage[id]; known {
			if queued += u.queued - was.queued; u.ran-was.ran > work {
				busy++
			}
		}
	}
	for number, t := range w.threads {
		was := before.threads[number]
		worked := t.Worked - was.Worked
		if t.Spins >= tightSpin { // It lost its core between two tests.
			worked -= queued
		}
		if t.Inside || t.Last > was.Last && worked < work {
			waiting++
		}
	}
	return waiting > 0 && busy <= waiting
}
