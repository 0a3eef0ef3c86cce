package reduce

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/experiment/child"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/traffic"
)

// A launcher runs some traffic once, with a new folder for its files. The step
// that it measured is readable until the folder is removed.
type launcher func(ctx context.Context, small *traffic.Step, dir string, args []string) (*traffic.Step, error)

// realMPI keeps the last program that it built. A candidate runs several times, and
// a real application's calls take longer to compile than to run.
type realMPI struct {
	*Options
	source, program []byte
}

// launch replays a log. A recording has no smaller form but the C program, so it builds that and records it.
func (o *realMPI) launch(ctx context.Context, small *traffic.Step, dir string, args []string) (step *traffic.Step, err error) {
	path, command := filepath.Join(dir, LogFile), []string(nil)
	if small.Program == nil {
		err = outfile.Write(path, func(w io.Writer) error { return o.Writer.Log(w, small) })
		command = slices.Concat([]string{"replay", "--quiet", path}, args)
	} else {
		path, err = o.compile(ctx, small, dir)
		command = slices.Concat([]string{"record", "-n", fmt.Sprint(small.Ranks)}, args, []string{"--", path})
	}
	if err != nil {
		return nil, err
	}
	if step, err = child.Run(ctx, command, filepath.Join(dir, "result")); step == nil {
		return nil, fmt.Errorf("a trial could not run: %w", err)
	}
	return step, nil // A hang or a crash may be what is wanted.
}

// compile builds the program that makes a small recording's calls, and no others.
func (o *realMPI) compile(ctx context.Context, small *traffic.Step, dir string) (program string, err error) {
	var text bytes.Buffer
	if err := o.Writer.Trial(&text, small); err != nil {
		return "", err
	}
	source, program := filepath.Join(dir, ProgramFile), filepath.Join(dir, "stall")
	if bytes.Equal(text.Bytes(), o.source) {
		return program, os.WriteFile(program, o.program, 0o700)
	}
	if err := os.WriteFile(source, text.Bytes(), 0o600); err != nil {
		return "", err
	}
	if said, err := exec.CommandContext(ctx, o.Compiler, "-o", program, source).CombinedOutput(); err != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w; give the mpicc of your launcher with --cc\n%s", o.Compiler, err, said))
	}
	built, err := os.ReadFile(program)
	if err == nil {
		o.source, o.program = text.Bytes(), built
	}
	return program, err
}

// trial runs a candidate, and lets look read the result before it is removed.
func (r *reduction) trial(ctx context.Context, c candidate, args []string, look func(outcome, *traffic.Step, *analysis.Report) error) (o outcome, err error) {
	dir, err := os.MkdirTemp(r.work, "trial-")
	if err != nil {
		return o, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	step, err := r.launcher(ctx, r.step(c), dir, args)
	if err != nil {
		return o, err
	}
	report, err := r.analyze(step, analysis.Options{Threshold: r.Threshold})
	if err != nil {
		return o, err
	}
	report = afterSetup(report)
	// A run that cannot be checked is a miss, unless the first shows that none can be.
	if o.Crossed, _, err = r.While.Eval(report); err != nil && r.Trials == 0 && !errors.Is(err, gate.ErrPartial) {
		return o, fmt.Errorf("--while: %w", err)
	}
	named := r.While.Causes()
	if r.Options.Cause != "" {
		named = []finding.Cause{r.Options.Cause}
	}
	o.Lost, r.Setup = losses(report, named), step.Setup()
	for _, p := range r.Setup.Processes {
		if !slices.Contains(r.Hosts, p.Host) {
			r.Hosts = append(r.Hosts, p.Host)
		}
	}
	if look != nil {
		err = look(o, step, report)
	}
	return o, err
}

// afterSetup leaves out what a recorded trial did before its MPI_Pcontrol. The C program does not
// time that part, and connecting the ranks in it may take longer than the stall.
func afterSetup(r *analysis.Report) *analysis.Report {
	if len(r.Steps) < 2 || r.Failed() {
		return r
	}
	return r.Steps[1]
}

// saveBest writes new best traffic in place of the last.
func (r *reduction) saveBest() error {
	if r.change == "" {
		return nil
	}
	// These describe other traffic now.
	for _, name := range []string{SummaryFile, PlotFile} {
		if err := os.Remove(filepath.Join(r.Dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	r.Step, r.Small = r.step(r.search.best()), sizeOf(r.search.best())
	err := r.history.write(filepath.Join(r.Dir, ProgramFile), func(w io.Writer) error { return r.Writer.Program(w, r.Step, r.search.target.cause) })
	if err == nil && r.Step.Program == nil {
		err = r.history.write(filepath.Join(r.Dir, LogFile), func(w io.Writer) error { return r.Writer.Log(w, r.Step) })
	}
	r.tell(r.change)
	r.change = ""
	return err
}

// finish measures the small traffic in fresh runs. Those of the search would
// flatter it, since it was picked for passing them.
func (r *reduction) finish(ctx context.Context) (err error) {
	args := slices.Concat(r.Args, r.Patient)
	look := func(o outcome, step *traffic.Step, report *analysis.Report) error {
		r.Fresh = append(r.Fresh, report)
		if r.SmallRate.Runs++; !r.search.target.hit(o) {
			return nil
		}
		if r.SmallRate.Hits++; r.SmallRate.Hits > 1 {
			return nil
		}
		args = r.Args
		return r.Writer.Plot(filepath.Join(r.Dir, PlotFile), step)
	}
	for r.SmallRate.Runs < r.Runs && err == nil && ctx.Err() == nil {
		r.tell("")
		_, err = r.trial(ctx, r.search.best(), args, look)
	}
	if ctx.Err() != nil && r.SmallRate.Runs < r.Runs {
		r.Stopped, err = context.Cause(ctx), nil
	}
	return errors.Join(err, r.history.write(filepath.Join(r.Dir, SummaryFile), func(w io.Writer) error { return r.Writer.Summary(w, &r.Result) }))
}
