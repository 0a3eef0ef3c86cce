package source

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/words"
)

// Pick returns the one step to load. A recording is loaded whole, since only its analysis finds the steps.
func (s *Source) Pick(chosen *int) (int, error) {
	if s.Recorded() {
		return s.whole.Number, nil
	}
	return Pick(s.Steps(), chosen)
}

// Pick returns the chosen step or the only one, or says which exist.
func Pick(steps []int, chosen *int) (int, error) {
	switch {
	case len(steps) == 0:
		return 0, errors.New("the logs hold no requests; give the folder with SWIFT's mpiuse_report-*.dat files")
	case chosen != nil && slices.Contains(steps, *chosen):
		return *chosen, nil
	case chosen != nil:
		return 0, fmt.Errorf("there is no step %d; give --step one of: %s", *chosen, words.Ranges(steps))
	case len(steps) > 1:
		return 0, fmt.Errorf("the logs hold %d steps (%s); pick one with --step, or see them ranked with 'mpistalls analyze'",
			len(steps), words.Ranges(steps))
	}
	return steps[0], nil
}
