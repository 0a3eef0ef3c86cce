package compare

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Launch is what one start of the replay measured.
type Launch struct {
	Path     string                 `json:"path"`
	Setup    traffic.Setup          `json:"setup"`
	Passes   []analysis.PassSummary `json:"passes"`
	Findings []finding.Finding      `json:"findings"`
	// Starved is, for each pass, how long some thread waited for a core.
	Starved []traffic.Time `json:"starved"`
	// Scheduled says that the span follows the log's times, and hardly MPI's.
	Scheduled bool `json:"scheduled,omitempty"`
	// Failure says what went wrong. A launch that has one is never timed.
	Failure string `json:"failure,omitempty"`
	// Refusal is the whole of a Failure that left nothing to measure.
	Refusal error `json:"-"`
}

// A Side is the launches of one set-up.
type Side struct {
	Name     string
	Launches []Launch
}

// NewLaunch analyses what one launch left in dir.
func NewLaunch(dir string, step *traffic.Step, o analysis.Options) (Launch, error) {
	starved := watchStarvation(step)
	report, err := analysis.Analyze(step, o)
	if err != nil {
		return Launch{}, fmt.Errorf("%s: %w", dir, err)
	}
	l := Launch{Path: dir, Setup: step.Replay.Setup, Passes: report.Passes, Starved: starved,
		Scheduled: step.Replay.Setup.Settings().Pace == traffic.PaceLog, Failure: failure(step, report)}
	if len(l.Passes) > 0 { // A stall in a warm-up counts too.
		worst := slices.MaxFunc(l.Passes, func(a, b analysis.PassSummary) int { return cmp.Compare(a.Stalls.Max, b.Stalls.Max) })
		l.Passes[slices.Index(l.Passes, worst)].Stalls = report.Stalls
	}
	for _, f := range report.Findings {
		f.When = nil // it grows with the step, and many launches are held at once
		l.Findings = append(l.Findings, f)
	}
	return l, nil
}

// failure trusts a launch only if every process and request finished.
func failure(step *traffic.Step, report *analysis.Report) string {
	if f := report.Findings; report.Failed() {
		return fmt.Sprintf("%s (rank %d)", f[0].Cause, f[0].Rank)
	}
	unfinished := func(e traffic.Ending) bool { return e.State != traffic.Finished }
	if report.Incomplete > 0 || len(report.Passes) == 0 || slices.ContainsFunc(step.Replay.Processes, unfinished) {
		return string(finding.Incomplete)
	}
	return ""
}

// ReadSide reads a result folder, or a folder of them. A copy of a launch counts once.
func ReadSide(path string, o analysis.Options) (Side, error) {
	dirs, err := resultsIn(path)
	if err != nil {
		return Side{}, err
	}
	side := Side{Name: filepath.Clean(path)}
	for _, dir := range dirs {
		step, err := result.Open(dir)
		if err != nil {
			return Side{}, err
		}
		l, err := NewLaunch(dir, step, o)
		if err != nil {
			return Side{}, err
		}
		if !side.holds(l) {
			side.Launches = append(side.Launches, l)
		}
	}
	return side, nil
}

func resultsIn(path string) ([]string, error) {
	if result.Is(path) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("%w; give the folder that 'mpistalls replay -o' wrote", err)
	}
	var dirs []string
	for _, e := range entries {
		if dir := filepath.Join(path, e.Name()); result.Is(dir) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return nil, fmt.Errorf("%s is neither a replay's result nor a folder of them; make one with 'mpistalls replay LOG --repeat 10 -o DIR'", path)
	}
	return dirs, nil
}

func (s Side) holds(l Launch) bool {
	return l.Setup.Launch != "" && slices.ContainsFunc(s.Launches, func(m Launch) bool { return m.Setup.Launch == l.Setup.Launch })
}

// Failure is that of the first launch that failed, or "".
func (s Side) Failure() string {
	for _, l := range s.Launches {
		if l.Failure != "" {
			return l.Failure
		}
	}
	return ""
}

// Finished returns the launches that did not fail.
func (s Side) Finished() []Launch {
	return slices.DeleteFunc(slices.Clone(s.Launches), func(l Launch) bool { return l.Failure != "" })
}

func (s Side) passes() (n int) {
	for _, l := range s.Finished() {
		n += len(l.Passes)
	}
	return n
}
