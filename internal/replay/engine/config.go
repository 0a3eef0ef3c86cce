package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/mpistalls/mpistalls/internal/replay/balance"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/poll"
)

// A Model says who posts and who polls.
type Model string

// The models.
const (
	Pollers Model = "pollers" // an injector, a send poller and a receive poller
	Pool    Model = "pool"    // injectors, and pollers shared between the sides
	Steal   Model = "steal"   // workers that post, poll, compute and steal, as in SWIFT
	Single  Model = "single"  // one thread, at MPI_THREAD_FUNNELED
)

// Config shapes an engine.
type Config struct {
	Model Model
	Poll  poll.Mode
	// Window caps the sends in flight; 0 is no cap.
	Window int
	// MaxPending is the most requests that the library can hold; 0 is no limit.
	// Posts wait, in order, while that many are pending.
	MaxPending int

	// The pool starts with Pollers, and without a balancer shrinks as far as MinPollers.
	Injectors, Pollers, MinPollers int
	Balance                        balance.Policy
	Limits                         [2]balance.Limits // of the send side and the receive side

	// Each of the Workers is given tasks of length Compute for ComputeShare of its time.
	Workers      int
	Compute      time.Duration
	ComputeShare float64
	// Process staggers the tasks, so that the ranks do not all compute at the same moments.
	Process int

	// OwnThreads gives each goroutine an OS thread; otherwise they take turns on one.
	OwnThreads bool
	// Crowded makes a thread with nothing to do give up its CPU.
	Crowded bool
}

// Roles is the number of goroutines that call MPI.
func (c *Config) Roles() int {
	switch c.Model {
	case Pool:
		return c.Injectors + c.Pollers
	case Steal:
		return c.Workers
	case Single:
		return 1
	}
	return 3
}

// Threads is the number of OS threads that call MPI.
func (c *Config) Threads() int {
	if c.OwnThreads {
		return c.Roles()
	}
	return 1
}

// mostComputeShare leaves a worker some time in which to poll.
const mostComputeShare = 0.95

// Check reports a configuration that cannot run.
func (c *Config) Check() error {
	switch {
	case c.Window < 0:
		return errors.New("--window must be 0, for no cap, or more")
	case c.Model == Pool && (c.Injectors < 1 || c.Pollers < 1 || c.MinPollers < 1):
		return errors.New("--injectors, --pollers and --min-pollers must each be at least 1")
	case c.Model == Steal && c.Workers < 1:
		return errors.New("--workers must be at least 1")
	case c.Injectors > tracefile.MaxThreads || c.Pollers > tracefile.MaxThreads || c.Roles() > tracefile.MaxThreads:
		return fmt.Errorf("a rank can have at most %d injectors, pollers or workers; ask for fewer", tracefile.MaxThreads)
	case c.Compute < 0 || c.Compute > 0 && !(c.ComputeShare > 0 && c.ComputeShare <= mostComputeShare):
		return fmt.Errorf("--compute must be positive, and --compute-share above 0 and at most %g", mostComputeShare)
	case c.Balance != balance.None:
		return c.checkLimits()
	}
	return nil
}

func (c *Config) checkLimits() error {
	for _, l := range c.Limits {
		if l.Min < 1 || l.Max < l.Min || l.Step < 1 {
			return errors.New("--send-pollers and --recv-pollers need 1 <= MIN <= MAX and STEP >= 1")
		}
	}
	send, recv := c.Limits[sends], c.Limits[recvs]
	if c.Pollers < send.Min+recv.Min || c.Pollers > send.Max+recv.Max {
		return fmt.Errorf("the two sides take %d to %d pollers together; set --pollers in that range", send.Min+recv.Min, send.Max+recv.Max)
	}
	return nil
}
