package reduce

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/child"
	"github.com/mpistalls/mpistalls/traffic"
)

// Each trial that is meant to hang waits out a timeout, so it is short. A recording
// needs less than a log, because time spent computing does not count towards it.
const (
	LogHangTimeout      = 2 * time.Second
	RecordedHangTimeout = time.Second
	recordedHangRuns    = 3 // A deadlock is no matter of chance.
)

// Given says which options the user set, and so are not for Fit to choose.
type Given struct {
	Timeout, Runs bool
	Launcher      string
}

// Fit completes the user's Args for the trials of a step, whose runs may otherwise take the timeout.
// A recording's are on its own MPI.
func (o *Options) Fit(s *traffic.Step, timeout time.Duration, given Given) {
	hurried, flag := o.Hang() && !given.Timeout, func(d time.Duration) []string { return []string{fmt.Sprint("--timeout=", d)} }
	if s.Program == nil { // A small log has no parameter file beside it, so the limit is spelt out.
		if o.Args = append(o.Args, fmt.Sprint("--sync-limit=", s.SyncLimit), fmt.Sprint("--threshold=", o.Threshold)); hurried {
			o.Args, o.Patient = append(o.Args, flag(LogHangTimeout)...), flag(timeout)
		}
		return
	}
	if hurried {
		timeout = RecordedHangTimeout
	}
	if o.Hang() && !given.Runs {
		o.Runs = recordedHangRuns
	}
	o.Args = slices.Concat(child.SameSetup(s.Setup(), given.Launcher != ""), o.Args, flag(timeout))
	o.Compiler = cmp.Or(o.Compiler, child.Compiler(cmp.Or(given.Launcher, child.Launcher(s.Setup()))))
}
