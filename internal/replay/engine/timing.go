package engine

import (
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

const (
	// long is the shortest call or gap that becomes an event.
	long = 100_000
	// notable is the same, once the kernel has been asked anyway.
	notable = long / 2
	// sampleEvery is how often a thread asks the kernel for its CPU time when nothing was long.
	sampleEvery = 1_000_000
	// Gaps closer than this are one event.
	joinGaps = 20_000
)

// A timer divides a thread's time between calls, gaps and time off the CPU. The kernel is asked only after
// something long and once a millisecond, so an ordinary call costs two comparisons.
type timer struct {
	meter   meter
	sampled int64 // the clock at the last sample, moved on by any deliberate sleep
	inMPI   int64
	lastGap *tracefile.Event
}

func (t *thread) startTiming() {
	t.meter.read(0)
	t.now = t.port.Now()
	t.sampled = t.now
	if start := t.start.Load(); t.now-start > long && start != 0 { // Word of the start came late.
		t.gap(start, t.now, t.now-start)
	}
}

func (t *thread) stopTiming() {
	t.sample(transport.Call{Enter: t.now, Return: t.now}, tracefile.Gap, -1)
	t.slot.NextDue = 0
	t.out.Raise(tracefile.PeakTimeInMPI, t.inMPI)
}

func (t *thread) observe(call transport.Call, kind tracefile.EventKind, id transport.ID) {
	if call.Return-t.now > long || call.Return-t.sampled > sampleEvery {
		t.sample(call, kind, id)
	}
	t.now, t.inMPI = call.Return, t.inMPI+call.Return-call.Enter
	t.slot.Seen, t.slot.Inside = call.Return, 0
}

// sample finds the time spent off the CPU since the last sample, and charges it
// to the call or to the gap before it, the longer first.
func (t *thread) sample(call transport.Call, kind tracefile.EventKind, id transport.ID) {
	queued, blocked := t.meter.read(call.Return - t.sampled)
	t.out.Count(tracefile.RunQueueTime, queued)
	off := queued + blocked
	inCall, before := call.Return-call.Enter, call.Enter-t.now
	offInCall := min(off, inCall)
	if before > inCall {
		offInCall = min(max(0, off-before), inCall)
	}
	offBefore := min(off-offInCall, before)

	// Time off the CPU in earlier short calls counts if it is a quarter of them: less is the kernel's ticks.
	if earlier, window := off-offInCall-offBefore, t.now-t.sampled; earlier > max(long, window/4) {
		t.gap(t.sampled, t.now, min(earlier, window))
	}
	if before > notable {
		t.gap(t.now, call.Enter, offBefore)
	}
	if inCall > notable {
		blocked = min(blocked, offInCall)
		t.note(tracefile.Event{Kind: kind, Start: call.Enter, End: call.Return, Request: id, Queued: offInCall - blocked, Blocked: blocked})
	}
	t.sampled = call.Return
	if t.main && t.hooks.Sample != nil {
		t.hooks.Sample()
	}
}

// gap records time lost outside MPI. The engine never blocks there, so all of
// its time off the CPU is time that it was kept from running.
func (t *thread) gap(start, end, off int64) {
	mostlyOff := func(start, end, off int64) bool { return 2*off >= end-start }
	if last := t.lastGap; last != nil && start-last.End < joinGaps &&
		mostlyOff(start, end, off) && mostlyOff(last.Start, last.End, last.Queued) {
		last.End, last.Queued = end, last.Queued+off
		return
	}
	t.lastGap = t.note(tracefile.Event{Kind: tracefile.Gap, Start: start, End: end, Queued: off})
}

func (t *thread) note(e tracefile.Event) *tracefile.Event {
	if e.Thread = t.index; e.Kind != tracefile.PostCall && e.Kind != tracefile.TestCall {
		e.Request = -1
	}
	return t.out.Add(e)
}

// sleep gives up the CPU on purpose. Only the time by which it wakes late is lost.
func (t *thread) sleep(d int64) {
	before := t.Now()
	host.Sleep(d)
	t.now = min(t.port.Now(), before+d)
	t.sampled += t.now - before
}
