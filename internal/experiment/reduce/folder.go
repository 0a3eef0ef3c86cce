package reduce

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/csource"
	"github.com/mpistalls/mpistalls/internal/render/plots"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// The files of the folder.
const (
	LogFile     = "small.dat"
	ProgramFile = "stall.c"
	PlotFile    = "timeline.png"
	SummaryFile = "README.md"
)

// evidence is what the replays have shown, for the summary.
type evidence struct {
	setup *traffic.Setup
	hosts map[string]bool
	// shown is the report of the first fresh run with the stall, and fresh those of all.
	shown *analysis.Report
	fresh []*analysis.Report
}

func (r *reduction) noteSetup(_ outcome, run replayed) error {
	e := &r.evidence
	if e.hosts == nil {
		e.hosts = map[string]bool{}
	}
	e.setup = new(run.step.Replay.Setup)
	for _, p := range e.setup.Processes {
		e.hosts[p.Host] = true
	}
	return nil
}

// saveBest writes a new best log and its program, in place of the last.
func (r *reduction) saveBest() error {
	if r.news == "" {
		return nil
	}
	// These describe another log now.
	for _, name := range []string{SummaryFile, PlotFile} {
		if err := os.Remove(filepath.Join(r.Dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	step, c := r.search.best().step(r.full), r.C
	c.CountBacklog = true                // The user's condition says what a stall is.
	if c.Pace == string(inject.Causal) { // The summary says so.
		c.Pace = string(inject.Log)
	}
	err := errors.Join(
		r.journal.write(filepath.Join(r.Dir, LogFile), func(w io.Writer) error { return mpiuse.Write(w, step, r.TickRate) }),
		r.journal.write(filepath.Join(r.Dir, ProgramFile), func(w io.Writer) error {
			s, err := align.Trace(step, r.TickRate)
			if err != nil {
				return err
			}
			return csource.Write(w, s, c)
		}))
	r.Small = sizeOf(r.search.best())
	r.tell(r.news)
	r.news = ""
	return err
}

// finish measures the small log in fresh runs. Those of the search would flatter
// it, since it was picked for passing them.
func (r *reduction) finish(ctx context.Context) error {
	e := &r.evidence
	look := func(o outcome, run replayed) error {
		_ = r.noteSetup(o, run)
		e.fresh = append(e.fresh, run.report)
		r.SmallRate.Runs++
		if !r.search.target.hit(o) {
			return nil
		}
		if r.SmallRate.Hits++; e.shown != nil {
			return nil
		}
		e.shown = run.report
		return plots.WriteFile(filepath.Join(r.Dir, PlotFile), plots.Timeline, run.step, run.report)
	}
	var err error
	for r.SmallRate.Runs < r.Runs && err == nil && ctx.Err() == nil {
		r.tell("")
		_, err = r.trial(ctx, r.search.best(), look)
	}
	if ctx.Err() != nil && r.SmallRate.Runs < r.Runs {
		r.Stopped, err = context.Cause(ctx), nil
	}
	return errors.Join(err, r.journal.write(filepath.Join(r.Dir, SummaryFile), r.writeSummary))
}
