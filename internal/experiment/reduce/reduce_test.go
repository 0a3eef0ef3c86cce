package reduce

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

var header = &mpiuse.Step{Number: 3, Subtypes: []mpiuse.Subtype{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}, {Name: "e"}, {Name: "f"}}}

// fakeReplay has a slow call whenever tags 10 and 150 are both in the log.
func fakeReplay(_ context.Context, log *mpiuse.Step, _ string) (replayed, error) {
	s, err := align.Trace(log, 1e9)
	if err != nil {
		return replayed{}, err
	}
	r, err := prose.Analyze(s, analysis.Options{})
	if err != nil {
		return replayed{}, err
	}
	r.Evidence.CallTimes = true
	s.Replay = &traffic.Replay{Setup: traffic.Setup{
		MPI:         traffic.Library{Version: "Open MPI v4.1.4", Path: "/home/alice/mpi/libmpi.so"},
		Environment: map[string]string{"UCX_TLS": "tcp", "UCX_LOG_FILE": "/home/alice/my runs/ucx.log", "OMPI_MCA_btl_tcp_if_include": "10.9.8.0/24"},
		Processes:   []traffic.Process{{Host: "kestrel7.example.org"}},
	}}
	wanted := slices.DeleteFunc(slices.Concat(log.Requests...), func(q mpiuse.Request) bool { return q.Tag != 10 && q.Tag != 150 })
	if len(wanted) == 4 {
		r.Findings = []finding.Finding{{Cause: finding.SlowCall, Time: 9 * ms, Evidence: "A call on kestrel7 ran at 3 GB/s."}}
	}
	return replayed{s, r}, nil
}

func reduceFake(ctx context.Context, t *testing.T, o Options, while string, replay replayer) (*Result, error) {
	t.Helper()
	var err error
	if o.While, err = gate.Parse(while); err != nil {
		t.Fatal(err)
	}
	if o.Runs, o.TickRate = 2, 1e9; o.Budget == 0 {
		o.Budget = time.Hour
	}
	s := background(rand.New(rand.NewPCG(1, 5)), 200).step(header)
	pairs, _, _ := mpiuse.Match(s)
	return run(ctx, s, pairs, o, replay)
}

func folderText(t *testing.T, dir string) (text string) {
	t.Helper()
	for _, name := range []string{LogFile, ProgramFile, SummaryFile} {
		b, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		text += string(b)
	}
	return text
}

func TestResumeRepeatsNoTrial(t *testing.T) {
	o := Options{Dir: filepath.Join(t.TempDir(), "bug")}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	launches := 0
	counted := func(ctx context.Context, log *mpiuse.Step, dir string) (replayed, error) {
		if launches++; launches == 21 {
			interrupt()
			return replayed{}, ctx.Err()
		}
		return fakeReplay(ctx, log, dir)
	}
	first, err := reduceFake(ctx, t, o, "slow-call", counted)
	if err != nil || first.Stopped == nil || first.Small.Messages >= 200 || !strings.Contains(folderText(t, o.Dir), "not measured") {
		t.Fatalf("interrupted: %+v, %v", first, err)
	}
	if _, err := reduceFake(t.Context(), t, o, "slow-call>1ms", counted); err == nil || !strings.Contains(err.Error(), "other options") {
		t.Errorf("another reduction in the same folder: %v", err)
	}
	second, err := reduceFake(t.Context(), t, o, "slow-call", counted)
	if err != nil || second.Stopped != nil || second.Small.Messages != 2 || second.SmallRate != (Tally{2, 2}) {
		t.Fatalf("resumed: %+v, %v", second, err)
	}
	if second.Resumed != 20 || launches != second.Trials+1+2 {
		t.Errorf("%d launches for %d trials, of which %d were resumed", launches, second.Trials, second.Resumed)
	}
	if err := os.WriteFile(filepath.Join(o.Dir, SummaryFile), []byte("my notes"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := reduceFake(t.Context(), t, o, "slow-call", counted); err == nil || !strings.Contains(folderText(t, o.Dir), "my notes") {
		t.Errorf("resuming over an edited file: %v", err)
	}
}

func TestResumeBeforeTheStallHasShown(t *testing.T) {
	o := Options{Dir: t.TempDir()}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	launches := 0
	_, err := reduceFake(ctx, t, o, "hang", func(ctx context.Context, log *mpiuse.Step, dir string) (replayed, error) {
		if launches++; launches > 5 {
			interrupt()
			return replayed{}, ctx.Err()
		}
		return fakeReplay(ctx, log, dir)
	})
	if launches = 0; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	_, err = reduceFake(t.Context(), t, o, "hang", func(ctx context.Context, log *mpiuse.Step, dir string) (replayed, error) {
		launches++
		return fakeReplay(ctx, log, dir)
	})
	if launches != 15 || !strings.Contains(err.Error(), "none of 20 runs") {
		t.Errorf("%v, after %d more launches", err, launches)
	}
}

func TestBudgetEndsATrialAndLeavesTheBestLog(t *testing.T) {
	o := Options{Dir: t.TempDir() + "/bug", Budget: 500 * time.Millisecond}
	launches := 0
	r, err := reduceFake(t.Context(), t, o, "slow-call", func(ctx context.Context, log *mpiuse.Step, dir string) (replayed, error) {
		if launches++; launches > 1 {
			<-ctx.Done()
			return replayed{}, context.Cause(ctx)
		}
		return fakeReplay(ctx, log, dir)
	})
	if err != nil || !errors.Is(r.Stopped, ErrBudget) || !strings.Contains(folderText(t, o.Dir), "200 messages") {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestNothingIsWrittenWithoutAStallOrOverOtherFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "bug")
	if _, err := reduceFake(t.Context(), t, Options{Dir: dir}, "hang", fakeReplay); err == nil || !strings.Contains(err.Error(), "never reproduced") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(filepath.Dir(dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if err := os.WriteFile(dir, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := reduceFake(t.Context(), t, Options{Dir: filepath.Dir(dir)}, "slow-call", fakeReplay); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("got %v", err)
	}
}

func TestNamesAreLeftOutUnlessAskedFor(t *testing.T) {
	for _, keep := range []bool{false, true} {
		o := Options{Dir: t.TempDir() + "/bug", KeepNames: keep, Hosts: []string{"merlin2"}, ReplayArgs: []string{
			"--env=LD_PRELOAD=/home/alice/a.so:~bob/b.so", "--env=MY_TOKEN=hunter2", "--env=UCX_NET=merlin2",
			"--launcher-arg=--host", "--launcher-arg=osprey1,osprey2", "--launcher-arg=--nodelist=falcon[1-4]", "--launcher-arg=-hosts=hobby3",
			"--launcher-arg=-x", "--launcher-arg=A=hunter2", "--launcher-arg=-genv", "--launcher-arg=B", "--launcher-arg=hunter2",
			"--launcher-arg=--export=ALL,C=hunter2",
		}}
		if _, err := reduceFake(t.Context(), t, o, "slow-call", fakeReplay); err != nil {
			t.Fatal(err)
		}
		text := folderText(t, o.Dir)
		for _, private := range []string{"alice", "bob", "my runs", "10.9.8", "kestrel", "example.org", "merlin", "osprey", "falcon", "hobby"} {
			if strings.Contains(text, private) != keep {
				t.Errorf("keeping names: %v; %q is there: %v", keep, private, !keep)
			}
		}
		if strings.Contains(text, "hunter2") {
			t.Errorf("keeping names: %v; a secret is in\n%s", keep, text)
		}
		for _, useful := range []string{"Open MPI v4.1.4", "UCX_TLS=tcp", "a.so", "3 GB/s", "2 of 2 runs"} {
			if !strings.Contains(text, useful) {
				t.Errorf("%q is missing", useful)
			}
		}
	}
}

// Radiative transfer repeats envelopes with other sizes, so a wrong order would show.
func TestAnyCutKeepsPairsWholeAndRanksDense(t *testing.T) {
	logs, err := mpiuse.Open([]string{"../../../testdata/rt-4"}, mpiuse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	full, err := logs.Read(2)
	if err != nil {
		t.Fatal(err)
	}
	pairs, _, _ := mpiuse.Match(full)
	all := newTraffic(full, pairs)
	rapid.Check(t, func(t *rapid.T) {
		r, gone := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.Int32Range(0, 4).Draw(t, "rank")
		cut := all.where(func(_ int, m *message) bool { return m.send.rank != gone && m.recv.rank != gone && r.IntN(4) == 0 })
		s := cut.tightened(mpiuse.Ticks(rapid.IntRange(0, 10_000).Draw(t, "gap"))).step(full)
		pairs, lone, err := mpiuse.Match(s)
		if err != nil || len(lone) > 0 || len(pairs) != len(cut) {
			t.Fatalf("%d messages gave %d pairs, %d lone requests and %v", len(cut), len(pairs), len(lone), err)
		}
		for rank, requests := range s.Requests {
			if len(requests) == 0 || !slices.IsSortedFunc(requests, func(a, b mpiuse.Request) int { return int(a.Posted - b.Posted) }) {
				t.Fatalf("rank %d is idle or out of order", rank)
			}
		}
	})
}
