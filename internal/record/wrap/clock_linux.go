package wrap

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/traffic"
)

// shift is how far a time namespace puts a process's monotonic clock ahead of its machine's.
func shift(proc string) int64 {
	var seconds, nanoseconds int64
	_, _ = fmt.Sscanf(read(proc+"/timens_offsets"), "monotonic %d %d", &seconds, &nanoseconds) // An older kernel has none.
	return seconds*int64(time.Second) + nanoseconds
}

var ownShift = sync.OnceValue(func() int64 { return shift("/proc/self") })

// machineTime reads the machine's monotonic clock, which is the same in all of its namespaces.
func machineTime() traffic.Time {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // It cannot fail.
	return traffic.Time(t.Nano() - ownShift())
}

// machineClock describes that clock, as far as this host knows it by itself.
func machineClock() record.Clock {
	c := record.Clock{Boot: strings.TrimSpace(read("/proc/sys/kernel/random/boot_id")), WallError: -1}
	if c.Boot == "" {
		c.Boot, _ = os.Hostname()
	}
	c.Wall = -int64(machineTime()) + time.Now().UnixNano()
	var kept unix.Timex
	if state, err := unix.Adjtimex(&kept); err == nil && state != unix.TIME_ERROR {
		c.WallError = int64(time.Duration(kept.Maxerror) * time.Microsecond)
	}
	return c
}
