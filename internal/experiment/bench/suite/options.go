// Package suite measures a machine. Each trial is a few steps of an [inorder.Script],
// so its calls and its clock are those of a replay.
package suite

import (
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
)

// Options are the same in every process.
type Options struct {
	Dir       string
	Libraries []string
	Tests     []string // as bench.Choose gives them
	// Sizes, in rising order, replace each test's own.
	Sizes []int64
	// Time is about what each row takes.
	Time, Timeout time.Duration
	Multiple      bool // ask for MPI_THREAD_MULTIPLE

	Version string
	Command []string
	// Alone holds the arguments with which this program calls Alone on its standard streams.
	Alone []string
	// Failed is given what has been measured, if anything has, when the job cannot go on. It must end the process.
	Failed func(*bench.Result, bench.Failure)
}

// Defaults and limits of the options.
const (
	DefaultTime = 50 * time.Millisecond
	MaxSize     = 1 << 30
)

const (
	// The default sizes end where the bandwidth has levelled off, and sooner where a message goes to many.
	largestMessage, largestCollective, largestRated = 4 << 20, 1 << 20, 4 << 10
	// mostGathered bounds the buffer that holds a block from every rank, unless sizes were asked for.
	mostGathered = 16 << 20
)

// sizes lists the sizes asked for, or else a geometric series.
func (o *Options) sizes(from, to, factor int64) []int64 {
	if len(o.Sizes) > 0 {
		return o.Sizes
	}
	return series(from, to, factor)
}

func series(from, to, factor int64) (sizes []int64) {
	for size := from; size <= to; size *= factor {
		sizes = append(sizes, size)
	}
	return sizes
}
