package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// A job is a replay under a launcher, as a user would start it.
type job struct {
	mpi   mpitest.MPI
	ranks int
	fault string // for the fault library
	env   []string
}

func (j job) start(t *testing.T, dir string, args ...string) *mpitest.Process {
	t.Helper()
	env := append([]string{"env", "LD_PRELOAD=" + j.mpi.Faults(t)}, j.env...)
	if j.fault != "" {
		env = append(env, "FAULT="+j.fault)
	} else if j.env == nil {
		env = nil
	}
	return mpitest.Start(t, j.mpi.Launch(j.ranks, slices.Concat(env, []string{mpitest.Binary(t), "replay", "-o", dir}, args)...)...)
}

func freshDir(t *testing.T) string { return filepath.Join(t.TempDir(), "result") }

// replay runs the job, demands an exit code, and returns the analysis of its result.
func (j job) replay(t *testing.T, exit int, args ...string) *analysis.Report {
	t.Helper()
	dir := freshDir(t)
	defer os.RemoveAll(dir) //nolint:errcheck // a long test makes hundreds
	if o := j.start(t, dir, args...).Wait(); o.Exit != exit {
		t.Fatalf("replay %q: want exit %d, got %s", args, exit, o)
	}
	return analysisOf(t, dir)
}

func analysisOf(t *testing.T, args ...string) *analysis.Report {
	t.Helper()
	o := mpitest.Run(t, append([]string{"analyze", "--json"}, args...)...)
	var run struct{ Steps []*analysis.Report }
	if err := json.Unmarshal([]byte(o.Stdout), &run); err != nil || o.Exit != 0 || len(run.Steps) != 1 {
		t.Fatalf("analyze %q: %v, %s", args, err, o)
	}
	return run.Steps[0]
}

func wantWhole(t *testing.T, r *analysis.Report, messages, bytes int64) {
	t.Helper()
	if r.Messages != messages || r.Bytes != bytes || r.Unmatched != 0 || r.Incomplete != 0 || r.Failed() {
		t.Errorf("want %d whole messages of %d bytes; got %d of %d, %d unmatched, %d incomplete: %s",
			messages, bytes, r.Messages, r.Bytes, r.Unmatched, r.Incomplete, r.Verdict)
	}
}

func synthLog(t *testing.T, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "synth.dat")
	if o := mpitest.Run(t, append([]string{"synth", "-o", path}, args...)...); o.Exit != 0 {
		t.Fatal(o)
	}
	return path
}

// exchange is n messages each way between two ranks, a gap apart, each received just before it is sent.
func exchange(n int, gap mpiuse.Ticks, size int64) loggedStep {
	s := newLoggedStep(2, "xv")
	for i := range n {
		for from := range int32(2) {
			at := mpiuse.Ticks(i)*gap + gap/2
			s.add(from, mpiuse.Request{Posted: at, Peer: 1 - from, Tag: int32(i), Size: size}, at-gap/2)
		}
	}
	return s
}

func firstFinding(r *analysis.Report) string {
	if len(r.Findings) == 0 {
		return "none"
	}
	return fmt.Sprintf("%s on rank %d", r.Findings[0].Cause, r.Findings[0].Rank)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(flat, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
