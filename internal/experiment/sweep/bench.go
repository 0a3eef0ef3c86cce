package sweep

import (
	"cmp"
	"fmt"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/experiment/compare"
)

// StudyBench fits a plan to the benchmark that Args begin with, in place of Study. Each launch repeats
// only the row of the metric, on as many ranks, with the same MPI and from the same settings.
func (p *Plan) StudyBench() error {
	saved, err := compare.OpenBench(p.Args[0])
	if err != nil {
		return err
	}
	if p.Metric == "" {
		p.Metric = append(saved.Bench.MainFigures(), bench.Latency+".p50")[0]
	}
	f, ok := bench.ParseFigure(p.Metric)
	if _, err := compare.FindMetric(p.Metric); err != nil || !ok {
		return fmt.Errorf("a sweep of a benchmark ranks by one of its times, such as latency.p50 or bandwidth.1MiB.p50, and not by %s", p.Metric)
	}
	test, setup := bench.Test{Name: f.Test}, saved.Setup
	args := []string{test.Family(), fmt.Sprint("--processes=", len(setup.Processes)), "--thread-level=" + cmp.Or(setup.Flags["thread-level"], bench.Single),
		"--time=" + cmp.Or(setup.Flags["time"], "50ms")}
	size := f.Row
	if row, err := f.Find(saved.Bench); err == nil {
		size, p.Hints.Largest = fmt.Sprint(row.Size), row.Size
	}
	if test.BySize() && size != "" {
		args = append(args, "--sizes="+size)
	}
	p.Args = append(args, p.Args[1:]...)
	p.repeat(&setup)
	p.Benched, p.Hints.Causes, p.Hints.Reach = &setup, finding.Causes, 1
	return nil
}

// checkBench refuses a first launch that is not like the saved one.
func (s *sweeper) checkBench(l compare.Launch) error {
	if s.Benched != nil && l.Failure == "" && l.Setup.Traffic != s.Benched.Traffic {
		return fmt.Errorf("the saved benchmark has %s, and this sweep %s; give the launcher its hosts after --, with --launcher-arg", s.Benched.Traffic, l.Setup.Traffic)
	}
	return nil
}
