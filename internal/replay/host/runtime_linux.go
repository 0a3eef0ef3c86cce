package host

import (
	"os"
	"strconv"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// QuietRuntime keeps Go's monitor thread from taking the core of a thread that is being timed.
// After each long call into C it wakes every 20 µs, which took 2% of a rank's core.
func QuietRuntime() {
	dir, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer dir.Close() //nolint:errcheck // it was only read
	// The kernel lists threads in the order of their start, and the monitor is the first after main.
	if threads, _ := dir.Readdirnames(2); len(threads) == 2 {
		monitor, _ := strconv.Atoi(threads[1])
		_ = unix.SchedSetAttr(monitor, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0)
	}
}

// The private forms of FUTEX_WAIT and FUTEX_WAKE. They hand a core from one
// locked thread to another in a fraction of the time that Go's scheduler takes.
const futexWait, futexWake = 128, 129

// SleepWhile sleeps while a word has a value, until Wake or for at most some nanoseconds.
func SleepWhile(word *atomic.Int32, value int32, ns int64) {
	limit := unix.NsecToTimespec(ns)
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), uintptr(unsafe.Pointer(&limit)), 0, 0)
}

// Wake ends a SleepWhile on a word.
func Wake(word *atomic.Int32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1)
}
