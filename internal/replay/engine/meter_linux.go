package engine

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// A meter asks the kernel where the calling thread's time went. It does not allocate.
type meter struct {
	schedstat           int // -1 where the kernel has none
	cpu, delay, blocked int64
	text                [96]byte
}

func (m *meter) open() {
	m.schedstat, _ = unix.Open("/proc/thread-self/schedstat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

func (m *meter) close() { _ = unix.Close(m.schedstat) }

// read splits the part of the elapsed time that the thread was off the CPU.
// With an elapsed time of 0 it only takes a new baseline.
func (m *meter) read(elapsed int64) (queued, blocked int64) {
	const negligible = 30_000
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	off := elapsed - (now.Nano() - m.cpu)
	m.cpu = now.Nano()
	if off < negligible && elapsed > 0 {
		return 0, 0
	}
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &usage)
	delay := m.runDelay()
	queued = max(0, off)
	// A thread that never blocked was runnable throughout, even if it was the
	// hypervisor that took the core, which the run-queue figure does not count.
	if usage.Nvcsw != m.blocked {
		queued = min(queued, delay-m.delay)
	}
	m.delay, m.blocked = delay, usage.Nvcsw
	return queued, max(0, off) - queued
}

// runDelay is the second field of schedstat: nanoseconds spent on a run queue.
func (m *meter) runDelay() (delay int64) {
	n, _ := unix.Pread(m.schedstat, m.text[:], 0)
	_, rest, _ := bytes.Cut(m.text[:max(0, n)], []byte{' '})
	field, _, _ := bytes.Cut(rest, []byte{' '})
	for _, digit := range field {
		delay = delay*10 + int64(digit-'0')
	}
	return delay
}
