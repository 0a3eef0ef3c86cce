package launch

import (
	"math/bits"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// wholeCores counts as Open MPI's slots do, without hardware threads. It returns 0 if it cannot tell.
func wholeCores() int {
	mask, _ := os.ReadFile("/sys/devices/system/cpu/cpu0/topology/thread_siblings")
	threads := 0
	for word := range strings.SplitSeq(strings.TrimSpace(string(mask)), ",") {
		set, _ := strconv.ParseUint(word, 16, 64)
		threads += bits.OnesCount64(set)
	}
	if threads == 0 {
		return 0
	}
	return runtime.NumCPU() / threads
}
