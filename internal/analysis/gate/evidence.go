package gate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
)

// ErrPartial is why a limit that was not crossed still does not pass: the
// missing records may have crossed it.
var ErrPartial = errors.New("records are missing or requests did not finish; give the files of every rank, or gate on 'hang || incomplete'")

func cannotCheck(limit string, why error) error {
	if why == nil {
		return nil
	}
	return fmt.Errorf("%s cannot be checked: %w", limit, why)
}

var (
	errSchedule    = errors.New("the log has no completions; replay it first")
	errNoCallTimes = errors.New("a log does not time MPI's calls; set the limit on a replay or a recording")
)

// blindTo says why the report could not have shown a cause, if so.
func blindTo(r *analysis.Report, cause finding.Cause) error {
	switch {
	case cause == finding.Incomplete:
		return partial(r)
	case r.Schedule:
		return errSchedule
	case r.CanShow(cause):
		return partial(r)
	case cause == finding.Corrupt:
		return errors.New("no payload was checked; only a replay without --reuse-buffers does that")
	case cause.Late() && cause != finding.LateCollective:
		return errors.New("this replay does not measure late posts; set the limit on 'mpistalls analyze' of its input")
	case !r.Evidence.CallTimes:
		return errNoCallTimes
	case !r.Evidence.Program:
		return errors.New("only a recording shows that cause; see 'mpistalls record --help'")
	}
	return errors.New("only a replay shows that cause; see 'mpistalls replay --help'")
}

func partial(r *analysis.Report) error {
	// A recording has every call, so a message that nobody received is the program's own doing.
	if !r.Complete || r.Unmatched > 0 && !r.Evidence.Program {
		return ErrPartial
	}
	return nil
}

// blind says why the report's figure may fall short of the true one, if so.
func (l *limit) blind(r *analysis.Report) error {
	switch {
	case l.name == "unmatched" && r.Complete:
		return nil
	case l.name == "collectives" && !r.Evidence.Program:
		return errors.New("only a recording has collectives; see 'mpistalls record --help'")
	case (l.name == "budget.mpi" || l.name == "budget.compute") && !r.Evidence.CallTimes:
		return errNoCallTimes
	case strings.HasPrefix(l.name, "transit.") && r.Transit.Max == 0 && r.Evidence.Program:
		return errors.New("no transit was measured; in a recording they cover the messages of the whole run, without --step")
	case l.cause == "":
		return partial(r)
	case l.kind == Duration && l.value > 0 && l.value < int64(r.Threshold):
		return fmt.Errorf("a cause that costs under %s is not reported; lower --threshold", r.Unit.Format(r.Threshold))
	}
	return blindTo(r, l.cause)
}
