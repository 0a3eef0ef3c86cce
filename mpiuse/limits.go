package mpiuse

import (
	"fmt"

	"github.com/mpistalls/mpistalls/traffic"
)

// Input past these limits is refused. Each lies far above real use, and
// together they keep every sum and difference within an int64.
const (
	MaxLine     = 64 << 10 // bytes in a line
	MaxRanks    = traffic.MaxRanks
	MaxSubtypes = traffic.MaxSubtypes
	MaxSize     = traffic.MaxSize        // bytes in a message
	MaxTicks    = Ticks(traffic.MaxTime) // over a year at 3 GHz
	MaxText     = 64 << 30               // bytes in a file, once decompressed

	// Logs shrink some 5 to 30 times. A file that passes both of these is
	// refused long before it reaches MaxText.
	maxRatio  = 200
	ratioFrom = 128 << 20

	// maxTitle is how many lines in a row may be neither comments nor rows.
	maxTitle = 100_000

	maxStepBytes = 1 << 62
	maxLines     = 1<<31 - 1
)

var (
	errLongLine = fmt.Errorf("a line is longer than the limit of %d KiB; expected a log with a row on each line", MaxLine>>10)
	errTooBig   = fmt.Errorf("the log is past the limit of %d GiB or %d lines of text; split it by step or rank", MaxText>>30, maxLines)
	errNoLog    = fmt.Errorf("no header or row within the limit of %d lines; expected the columns: %s", maxTitle, header)
)
