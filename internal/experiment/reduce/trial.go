package reduce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/outfile"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// A replayed log is readable until its folder is removed.
type replayed struct {
	step   *traffic.Step
	report *analysis.Report
}

// A replayer runs a log once, with a new folder for its files.
type replayer func(ctx context.Context, log *mpiuse.Step, dir string) (replayed, error)

// launchReplay is the replayer that uses MPI.
func (o *Options) launchReplay(ctx context.Context, log *mpiuse.Step, dir string) (r replayed, err error) {
	path, out := filepath.Join(dir, LogFile), filepath.Join(dir, "result")
	if err := outfile.Write(path, func(w io.Writer) error { return mpiuse.Write(w, log, o.TickRate) }); err != nil {
		return r, err
	}
	var stderr bytes.Buffer
	exit, err := launch.Self(ctx, slices.Concat([]string{"replay", path, "-o", out}, o.ReplayArgs), io.Discard, &stderr)
	switch {
	case ctx.Err() != nil:
		return r, context.Cause(ctx)
	case err != nil:
		return r, err
	case exit == 2 || !result.Is(out): // A hang or a crash leaves a result, and may be what is wanted.
		return r, fmt.Errorf("a replay could not run (exit %d):\n%s", exit, strings.TrimSpace(stderr.String()))
	}
	if r.step, err = result.Open(out); err != nil {
		return r, err
	}
	r.report, err = prose.Analyze(r.step, analysis.Options{Threshold: o.Threshold})
	return r, err
}

// trial replays a candidate, and lets look read the result before it is removed.
func (r *reduction) trial(ctx context.Context, t candidate, look func(outcome, replayed) error) (o outcome, err error) {
	dir, err := os.MkdirTemp(r.work, "trial-")
	if err != nil {
		return o, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	run, err := r.replayer(ctx, t.step(r.full), dir)
	if err != nil {
		return o, err
	}
	// A run that cannot be checked is a miss, unless the first shows that none can be.
	if o.Crossed, _, err = r.While.Eval(run.report); err != nil && r.Trials == 0 && !errors.Is(err, gate.ErrPartial) {
		return o, fmt.Errorf("--while: %w", err)
	}
	named := r.While.Causes()
	if r.Options.Cause != "" {
		named = []finding.Cause{r.Options.Cause}
	}
	o.Lost = losses(run.report, named)
	return o, look(o, run)
}

// losses gives what the named causes cost. If none of them is there, it gives the
// failures, and each cause that covers a good part of the worst stall.
func losses(r *analysis.Report, named []finding.Cause) map[finding.Cause]traffic.Time {
	lost := map[finding.Cause]traffic.Time{}
	for _, f := range r.Findings {
		if slices.Contains(named, f.Cause) {
			lost[f.Cause] = max(lost[f.Cause], f.Time)
		}
	}
	if len(lost) > 0 {
		return lost
	}
	for _, f := range r.Findings {
		if covered, ok := covers(f, r.Worst); ok || f.Cause.Failure() {
			lost[f.Cause] = max(lost[f.Cause], covered)
		}
	}
	if len(r.Worst) > 0 && lost[r.Worst[0].Cause] == 0 {
		lost[r.Worst[0].Cause] = r.Worst[0].Stall
	}
	return lost
}

// covers takes a finding on any rank, because one stuck rank can hold up the
// traffic between others. It asks for only a fifth of the stall, because where
// ranks share cores, a thread is starved for much of any long call.
func covers(f finding.Finding, worst []analysis.Stalled) (traffic.Time, bool) {
	if len(worst) == 0 || f.Cause == finding.LateSender || f.Cause == finding.LateReceiver {
		return 0, false
	}
	w := worst[0]
	covered := f.When.Overlap(w.Ready, w.Ready+w.Stall)
	return covered, f.Pass == w.Pass && 5*covered >= w.Stall
}
