package compare

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Reader opens the sides of a comparison.
type Reader struct {
	Logs     source.Options
	Analysis analysis.Options
	Step     *int // the only one of the logs to compare
}

// An input is one launch that has been opened.
type input struct {
	*source.Source // nil for a benchmark
	side           int
	dir            string
}

// Read takes each path as one launch, or a folder of them: results of replays, recordings,
// or SWIFT's logs. Logs count with the steps that all of them have. A copy of a launch counts once.
func (r Reader) Read(paths ...string) ([]Side, error) {
	sides := make([]Side, len(paths))
	var inputs []input
	for i, path := range paths {
		found, err := r.open(i, path)
		if err != nil {
			return nil, err
		}
		sides[i].Name, inputs = filepath.Clean(path), append(inputs, found...)
	}
	var common []int
	if i := slices.IndexFunc(inputs, func(in input) bool { return (in.Source == nil) != (inputs[0].Source == nil) }); i >= 0 {
		return nil, fmt.Errorf("only one of %s and %s is a result of bench; compare it with another", inputs[0].dir, inputs[i].dir)
	} else if inputs[0].Source != nil {
		common = r.commonSteps(inputs)
	}
	for _, in := range inputs {
		l, err := r.launch(in, common)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.dir, err)
		}
		if side := &sides[in.side]; !side.holds(l) {
			side.Launches = append(side.Launches, l)
		}
		if first := sides[0].Launches[0]; l.Real != first.Real || l.Logged != first.Logged || l.WallClock != first.WallClock {
			return nil, fmt.Errorf("%s and %s do not time the same thing; compare replays, or recordings, or logs that all have SWIFT's timesteps file or all lack it",
				first.Path, l.Path)
		}
	}
	return sides, nil
}

func (r Reader) open(side int, path string) (found []input, err error) {
	if bench.Is(path) {
		return []input{{nil, side, path}}, nil
	}
	src, err := source.Open([]string{path}, r.Logs)
	if err == nil {
		return []input{{src, side, path}}, nil
	}
	entries, _ := os.ReadDir(path)
	for _, e := range entries {
		dir := filepath.Join(path, e.Name())
		if bench.Is(dir) {
			found = append(found, input{nil, side, dir})
			continue
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			continue
		}
		if src, err := source.Open([]string{dir}, r.Logs); err == nil {
			found = append(found, input{src, side, dir})
		} else if !errors.Is(err, source.ErrNothing) {
			return nil, err
		}
	}
	if found == nil {
		return nil, err
	}
	return found, nil
}

func (r Reader) commonSteps(inputs []input) []int {
	common := slices.Clone(inputs[0].Steps())
	for _, in := range inputs {
		has := in.Steps()
		common = slices.DeleteFunc(common, func(step int) bool {
			_, found := slices.BinarySearch(has, step)
			return !found || r.Step != nil && step != *r.Step
		})
	}
	return common
}

func (r Reader) launch(in input, common []int) (Launch, error) {
	if in.Source != nil && in.Logs != nil {
		return r.logged(in, common)
	}
	if r.Step != nil {
		return Launch{}, errors.New("--step picks from logs, and this is none; leave it out")
	}
	if in.Source == nil {
		return OpenBench(in.dir)
	}
	step, err := in.Load(in.Steps()[0])
	if err != nil {
		return Launch{}, err
	}
	return NewLaunch(in.dir, step, r.Analysis)
}

// logged adds up steps of SWIFT's. Their span is its own wall clock, where that is known.
func (r Reader) logged(in input, steps []int) (Launch, error) {
	if len(steps) == 0 {
		return Launch{}, errors.New("no step is in every folder of logs; compare runs of the same steps, or check --step")
	}
	run, wall := analysis.NewRun(nil), traffic.Time(0)
	var hosts []string
	for _, number := range steps {
		step, err := in.Load(number)
		if err != nil {
			return Launch{}, err
		}
		report, err := analysis.Analyze(step, r.Analysis)
		switch {
		case err != nil:
			return Launch{}, err
		case report.Schedule:
			return Launch{}, errors.New("the log has no completions, and so no times; compare replays of it")
		case report.Unit == traffic.Ticks:
			return Launch{}, errors.New("the log's times are in ticks; give --tick-rate, or put SWIFT's output beside it")
		case report.RecordsMissing():
			return Launch{}, fmt.Errorf("records of step %d are missing; give the files of every rank, or pick another --step", number)
		case step.Timestep != nil:
			wall += traffic.Time(step.Timestep.Wall)
		default:
			wall += report.Span
		}
		run.Add(report)
		hosts = append(step.Hosts, make([]string, step.Ranks-len(step.Hosts))...) //nolint:gocritic // the step is ours
	}
	run.Finish()
	total := run.Total
	l := launchOf(in.dir, total)
	l.Real, l.Logged, l.WallClock, l.Passes[0].Span = true, true, wall != total.Span, wall
	// No two runs agree in these, so a copy of a folder is known as one.
	l.Setup = traffic.Setup{Launch: fmt.Sprint(total.Span, total.Transit), Messages: total.Messages, Bytes: total.Bytes}
	if r.Step == nil {
		l.Setup.Traffic = fmt.Sprint(len(in.Steps()), " steps")
		if last := slices.Max(in.Steps()); in.Logs.HasDump(last) {
			l.Failure = cmp.Or(l.Failure, fmt.Sprintf("hang (step %d)", last))
		}
	}
	for _, host := range hosts {
		l.Setup.Processes = append(l.Setup.Processes, traffic.Process{Host: host})
	}
	return l, nil
}
