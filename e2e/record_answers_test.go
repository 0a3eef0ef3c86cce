package e2e

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

// An answer is what a program of testdata/programs does by construction, on two ranks.
type answer struct {
	program                      string // a file, or a name in cases.c
	messages, bytes, collectives int64  // unchecked if -1, and if it fails
	cause                        finding.Cause
	rank                         int           // unchecked if -1
	time                         time.Duration // with no cause, what may be lost
	site, evidence               string
	only                         mpitest.MPI
	setting                      string
}

var answers = []answer{
	{program: "balanced", messages: 50, bytes: 25_600, collectives: 27},
	{program: "overlapped", messages: 50, bytes: 25_600, collectives: 2},
	{program: "straggler", collectives: 27, cause: finding.LateCollective, rank: 1, time: 300 * time.Millisecond, site: "sum, cases.c:27"},
	{program: "silent-sender", messages: 25, bytes: 25 << 20, collectives: 27, only: mpitest.OpenMPI},
	// Over UCX the first large message waits for its sender's next call, and the barrier then waits as long.
	{program: "silent-sender", messages: 25, bytes: 25 << 20, collectives: 27, time: 40 * time.Millisecond, only: mpitest.MPICH},
	{program: "silent-sender", messages: 25, bytes: 25 << 20, collectives: 27, cause: finding.NoProgress, time: 500 * time.Millisecond,
		only: mpitest.OpenMPI, setting: "OMPI_MCA_btl_vader_single_copy_mechanism=none"},
	{program: "spinning", messages: 25, bytes: 12_800, collectives: 2, cause: finding.LateSender, rank: 1, time: 500 * time.Millisecond},
	{program: "wildcards", messages: 25, bytes: 25 * 800, collectives: 27},
	{program: "head-to-head", cause: finding.Hang, rank: -1, site: "head_to_head, cases.c:103", evidence: "MPI_Send"},
	{program: "skipped-collective", cause: finding.Hang, rank: 1, evidence: "MPI_Allreduce"},
	{program: "wrong-tag", cause: finding.Hang, rank: -1, evidence: "tag 71"},
	{program: "crash", cause: finding.Incomplete, rank: 1, evidence: "SIGABRT"},
	{program: "ring.f90", messages: 50, bytes: 50 * 400, collectives: 25},
	// Debian builds mpi4py for Open MPI alone.
	{program: "gather.py", messages: 25, bytes: -1, collectives: 1, cause: finding.LateSender, rank: 1, time: 300 * time.Millisecond, only: mpitest.OpenMPI},
}

func (a answer) fails() bool { return a.cause == finding.Hang || a.cause == finding.Incomplete }

func (a answer) run(t *testing.T, m mpitest.MPI) *analysis.Report {
	t.Helper()
	line, exit := []string{"--timeout", "300ms", "env"}, 0
	if a.setting != "" {
		line = append(line, a.setting)
	}
	switch {
	case strings.HasSuffix(a.program, ".py"):
		mpitest.Need(t, "/usr/bin/python3")
		line = append(line, "/usr/bin/python3", mpitest.Source(a.program))
	case strings.HasSuffix(a.program, ".f90"):
		line = append(line, m.Program(t, a.program))
	default:
		line = append(line, m.Program(t, "cases.c"), a.program)
	}
	if a.cause == finding.Hang {
		exit = 3
	} else {
		line = line[2:]
	}
	o, dir := m.Record(t, 2, line...)
	if (o.Exit == exit) == (a.cause == finding.Incomplete) { // A launcher has its own code for a crash.
		t.Fatal(o)
	}
	if a.cause != "" && a.time > 0 && !mpitest.Long() {
		return unstarved(t, dir)
	}
	var run analysis.Run
	if o := mpitest.Run(t, "analyze", "--json", dir); json.Unmarshal([]byte(o.Stdout), &run) != nil {
		t.Fatal(o)
	}
	return run.Total
}

// unstarved analyses a recording as if no thread had wanted for a core. On a busy
// machine that would rightly be named in place of what the program does.
func unstarved(t *testing.T, dir string) *analysis.Report {
	t.Helper()
	s := openRecording(t, dir)
	calls := s.Program.Calls
	s.Program.Calls = func(rank, thread int) iter.Seq2[*traffic.Call, error] {
		return func(yield func(*traffic.Call, error) bool) {
			for c, err := range calls(rank, thread) {
				if err == nil {
					c.Starved, c.StarvedBefore = 0, 0
				}
				if !yield(c, err) {
					return
				}
			}
		}
	}
	r, err := prose.Analyze(s, analysis.Options{Threshold: analysis.DefaultThreshold})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// The long form checks times too, and needs a machine with two idle cores.
func TestProgramsGiveTheirKnownAnswers(t *testing.T) {
	killAtOnce(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		for _, a := range answers {
			if a.only == (mpitest.MPI{}) || a.only == m {
				t.Run(a.program, func(t *testing.T) { a.check(t, a.run(t, m)) })
			}
		}
	})
}

func (a answer) check(t *testing.T, r *analysis.Report) {
	t.Helper()
	if !a.fails() && (r.Messages != a.messages || a.bytes >= 0 && r.Bytes != a.bytes || r.Collectives != a.collectives || r.Unmatched != 0 || r.Failed()) {
		t.Errorf("%d messages, %d bytes, %d collectives, %d unmatched: %s", r.Messages, r.Bytes, r.Collectives, r.Unmatched, r.Verdict)
	}
	i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Cause == a.cause && (a.rank < 0 || f.Rank == a.rank) })
	if a.cause == "" {
		t.Logf("lost %v of %v", time.Duration(r.Lost), time.Duration(r.Span))
		if computes := r.Span > 400e6; mpitest.Long() && computes && r.Lost-traffic.Time(a.time) > r.Span/20 {
			t.Errorf("time is lost: %s", r.Verdict)
		}
		return
	}
	if i < 0 || i > 0 && (a.fails() || mpitest.Long()) {
		t.Fatalf("want %s on rank %d first, got %+v", a.cause, a.rank, r.Findings)
	}
	f := r.Findings[i]
	if a.site != "" && f.Site != a.site || !strings.Contains(f.Evidence, a.evidence) {
		t.Errorf("want %q at %q, got %+v", a.evidence, a.site, f)
	}
	t.Logf("%s: %v", f.Cause, time.Duration(f.Time))
	if miss := (time.Duration(f.Time) - a.time).Abs(); mpitest.Long() && a.time > 0 && miss > a.time/10 {
		t.Errorf("want %v, got %v", a.time, time.Duration(f.Time))
	}
}
