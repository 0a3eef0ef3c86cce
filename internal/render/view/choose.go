package view

import (
	"fmt"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

// Show returns a copy of r that shows another pass, with that pass's own causes.
func Show(s *traffic.Step, r *analysis.Report, pass int) (*analysis.Report, error) {
	if pass < 0 || pass >= s.Passes {
		return nil, fmt.Errorf("there is no pass %d; give --pass from 1 to %d", pass+1, s.Passes)
	}
	if pass == r.Shown {
		return r, nil
	}
	// Only a replay has several passes, so the threshold is in nanoseconds.
	one := *s
	one.Passes, one.Warmups, one.Pass = 1, 0, func(int) (*traffic.Pass, error) { return s.Pass(pass) }
	alone, err := prose.Analyze(&one, analysis.Options{Threshold: time.Duration(r.Threshold)})
	if err != nil {
		return nil, err
	}
	shown := *r
	shown.Shown, shown.Causes = pass, alone.Causes
	return &shown, nil
}
