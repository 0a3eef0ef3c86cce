// Package replay is one process of a replay: it agrees on a plan with the
// others, runs the passes, and keeps the evidence whatever happens.
package replay

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
	"github.com/mpistalls/mpistalls/internal/source"
)

// Threads says whether each goroutine gets an OS thread.
type Threads string

// The choices.
const (
	Auto   Threads = "auto" // Own if the process has a core for each
	Own    Threads = "own"
	Shared Threads = "shared"
)

// Options are the same on every process.
type Options struct {
	// Open is called on process 0 only, so no other host needs the log.
	Open func() (src *source.Source, step int, err error)
	Dir  string // of the result; process 0's counts

	Pace      inject.Pace
	Speed     float64
	SyncLimit int64 // negative for the run's own
	source.Selection

	Engine         engine.Config
	Threads        Threads
	Warmup, Repeat int
	Timeout        time.Duration

	Fold, ReuseBuffers, WatchQueues bool
	// Libraries are the places to look for MPI, in order.
	Libraries []string

	// Version, Command and Flags go into the result.
	Version string
	Command []string
	Flags   map[string]string

	// Progress takes a line now and then in a long replay; nil for none.
	// Pending takes the answer to SIGUSR1.
	Progress, Pending io.Writer
	// Report is called in one process when the job has to be ended. dir is empty
	// if nothing was recorded. Exit then ends this process, if MPI_Abort has not.
	Report func(dir string, reason error)
	Exit   func()
}

// Check reports options that cannot run.
func (o *Options) Check() error {
	const mostPasses, shortestTimeout = 1_000_000, 100 * time.Millisecond
	switch {
	case !(o.Speed >= 1e-6 && o.Speed <= 1e9):
		return errors.New("--speed must be above 0, such as 0.5 for half as fast or 2 for twice")
	case o.Warmup < 0 || o.Repeat < 1 || o.Warmup > mostPasses || o.Repeat > mostPasses:
		return fmt.Errorf("--warmup must be 0 or more and --repeat 1 or more, each up to %d", mostPasses)
	case o.From < 0 || o.To != 0 && o.To <= o.From:
		return errors.New("--from must not be negative, and --to must lie after it")
	case o.Timeout < shortestTimeout:
		return fmt.Errorf("--timeout must be at least %v", shortestTimeout)
	case o.Engine.Model == engine.Single && o.Threads == Own:
		return errors.New("--model single has one thread; leave out --threads own")
	}
	return o.Engine.Check()
}

// Processes is how many to start for a step's ranks. placed says that the user
// told the launcher where they go, so this machine's cores are no limit.
func (o *Options) Processes(step, ranks int, placed bool) (int, error) {
	const mostUnasked, perCore = 64, 4 // More spinning processes than both would bring a login node to a halt.
	switch cores := runtime.NumCPU(); {
	case o.Fold:
		return min(ranks, cores), nil
	case ranks > max(mostUnasked, perCore*cores) && !placed:
		return 0, fmt.Errorf("step %d has %d ranks and this machine %d cores; add --fold, or -n %[2]d to start that many all the same", step, ranks, cores)
	}
	return ranks, nil
}

// An Outcome is a replay that ran to its end.
type Outcome struct {
	// Leader is set on process 0, which speaks for the job.
	Leader bool
	Dir    string
	// Corrupt says that a payload was wrong, which ended the replay after that pass.
	Corrupt bool
	// Messages counts the whole job's, and Requests this process's own.
	Messages, Requests int64
}

// EndSignals are those that end a replay. Under nohup, a closed terminal does not.
func EndSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// FailedExit is the exit code of a job that had to be ended.
const FailedExit = 3
