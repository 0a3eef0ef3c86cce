package host

import (
	"os"
	"strconv"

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
