package reduce_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
	"github.com/mpistalls/mpistalls/internal/render/experiment"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/gate"
	"github.com/mpistalls/mpistalls/traffic"
)

// fakeLaunch gives the traffic back as its own result.
func fakeLaunch(_ context.Context, small *traffic.Step, _ []string) (*traffic.Step, error) {
	s := *small
	s.Program, s.Replay = nil, &traffic.Replay{Setup: traffic.Setup{
		MPI:         traffic.Library{Version: "Open MPI v4.1.4", Path: "/home/alice/mpi/libmpi.so"},
		Environment: map[string]string{"UCX_TLS": "tcp", "UCX_LOG_FILE": "/home/alice/my runs/ucx.log", "OMPI_MCA_btl_tcp_if_include": "10.9.8.0/24"},
		Processes:   []traffic.Process{{Host: "kestrel7.example.org"}},
	}}
	return &s, nil
}

// fakeAnalyze finds a slow call whenever tags 10 and 150 are both there.
func fakeAnalyze(s *traffic.Step, _ analysis.Options) (*analysis.Report, error) {
	r := &analysis.Report{Unit: traffic.Nanoseconds, Complete: true, Evidence: analysis.Evidence{CallTimes: true}}
	pass, err := s.Pass(0)
	if len(slices.DeleteFunc(slices.Clone(pass.Messages), func(m traffic.Message) bool { return m.Tag != 10 && m.Tag != 150 })) == 2 {
		r.Findings = []finding.Finding{{Cause: finding.SlowCall, Time: 9e6}}
	}
	r.Budget.MPI = 50e3 * traffic.Time(len(pass.Messages))
	return r, err
}

// unplotted spares the fake results from being drawn.
type unplotted struct{ *experiment.Reduction }

func (unplotted) Plot(string, *traffic.Step) error { return nil }

func reduceFake(ctx context.Context, t *testing.T, o reduce.Options, while string, launch reduce.FakeLauncher) (*reduce.Result, error) {
	t.Helper()
	var err error
	if o.While, err = gate.Parse(while); err != nil {
		t.Fatal(err)
	}
	if o.Writer == nil {
		o.Writer = unplotted{&experiment.Reduction{Options: &o}}
	}
	o.Runs, o.Budget = 2, cmp.Or(o.Budget, time.Hour)
	return reduce.RunFake(ctx, o, launch, fakeAnalyze)
}

func folderText(t *testing.T, dir string) (text string) {
	t.Helper()
	for _, name := range []string{reduce.LogFile, reduce.ProgramFile, reduce.SummaryFile} {
		b, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		text += string(b)
	}
	return text
}

func TestALimitOnMPIsOwnTimeKeepsNoFinding(t *testing.T) {
	r, err := reduceFake(t.Context(), t, reduce.Options{Dir: t.TempDir()}, "budget.mpi>120us", fakeLaunch)
	if err != nil || r.Cause != "budget.mpi" || r.Small.Messages != 4 { // 3 would leave no margin
		t.Errorf("%+v, %v", r, err)
	}
}

func TestResumeRepeatsNoTrial(t *testing.T) {
	o := reduce.Options{Dir: filepath.Join(t.TempDir(), "bug")}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	launches := 0
	counted := func(ctx context.Context, log *traffic.Step, _ []string) (*traffic.Step, error) {
		if launches++; launches == 21 {
			interrupt()
			return nil, ctx.Err()
		}
		return fakeLaunch(ctx, log, nil)
	}
	first, err := reduceFake(ctx, t, o, "slow-call", counted)
	if err != nil || first.Stopped == nil || first.Small.Messages >= 200 || !strings.Contains(folderText(t, o.Dir), "not measured") {
		t.Fatalf("interrupted: %+v, %v", first, err)
	}
	if _, err := reduceFake(t.Context(), t, o, "slow-call>1ms", counted); err == nil || !strings.Contains(err.Error(), "other options") {
		t.Errorf("another reduction in the same folder: %v", err)
	}
	second, err := reduceFake(t.Context(), t, o, "slow-call", counted)
	if err != nil || second.Stopped != nil || second.Small.Messages != 2 || second.SmallRate != (reduce.Tally{Hits: 2, Runs: 2}) {
		t.Fatalf("resumed: %+v, %v", second, err)
	}
	if second.Resumed != 20 || launches != second.Trials+1+2 {
		t.Errorf("%d launches for %d trials, of which %d were resumed", launches, second.Trials, second.Resumed)
	}
	if err := os.WriteFile(filepath.Join(o.Dir, reduce.SummaryFile), []byte("my notes"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := reduceFake(t.Context(), t, o, "slow-call", counted); err == nil || !strings.Contains(folderText(t, o.Dir), "my notes") {
		t.Errorf("resuming over an edited file: %v", err)
	}
}

func TestResumeBeforeTheStallHasShown(t *testing.T) {
	o := reduce.Options{Dir: t.TempDir()}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	launches := 0
	_, err := reduceFake(ctx, t, o, "hang", func(ctx context.Context, log *traffic.Step, _ []string) (*traffic.Step, error) {
		if launches++; launches > 5 {
			interrupt()
			return nil, ctx.Err()
		}
		return fakeLaunch(ctx, log, nil)
	})
	if launches = 0; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	_, err = reduceFake(t.Context(), t, o, "hang", func(ctx context.Context, log *traffic.Step, _ []string) (*traffic.Step, error) {
		launches++
		return fakeLaunch(ctx, log, nil)
	})
	if launches != 15 || !strings.Contains(err.Error(), "none of 20 runs") {
		t.Errorf("%v, after %d more launches", err, launches)
	}
}

func TestBudgetEndsATrialAndLeavesTheBestLog(t *testing.T) {
	o := reduce.Options{Dir: t.TempDir() + "/bug", Budget: 500 * time.Millisecond}
	launches := 0
	r, err := reduceFake(t.Context(), t, o, "slow-call", func(ctx context.Context, log *traffic.Step, _ []string) (*traffic.Step, error) {
		if launches++; launches > 1 {
			<-ctx.Done()
			return nil, context.Cause(ctx)
		}
		return fakeLaunch(ctx, log, nil)
	})
	if err != nil || !errors.Is(r.Stopped, reduce.ErrBudget) || !strings.Contains(folderText(t, o.Dir), "200 messages") {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestNothingIsWrittenWithoutAStallOrOverOtherFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "bug")
	if _, err := reduceFake(t.Context(), t, reduce.Options{Dir: dir}, "hang", fakeLaunch); err == nil || !strings.Contains(err.Error(), "never reproduced") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(filepath.Dir(dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if err := os.WriteFile(dir, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := reduceFake(t.Context(), t, reduce.Options{Dir: filepath.Dir(dir)}, "slow-call", fakeLaunch); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("got %v", err)
	}
}

func TestNamesAreLeftOutUnlessAskedFor(t *testing.T) {
	for _, keep := range []bool{false, true} {
		o := reduce.Options{Dir: t.TempDir() + "/bug", Args: []string{
			"--env=LD_PRELOAD=/home/alice/a.so:~bob/b.so", "--env=MY_TOKEN=hunter2", "--env=UCX_NET=merlin2",
			"--launcher-arg=--host", "--launcher-arg=osprey1,osprey2", "--launcher-arg=--nodelist=falcon[1-4]", "--launcher-arg=-hosts=hobby3",
			"--launcher-arg=-x", "--launcher-arg=A=hunter2", "--launcher-arg=-genv", "--launcher-arg=B", "--launcher-arg=hunter2",
			"--launcher-arg=--export=ALL,C=hunter2",
		}}
		o.While, _ = gate.Parse("slow-call")
		o.Writer = unplotted{&experiment.Reduction{Options: &o, KeepNames: keep}}
		if _, err := reduceFake(t.Context(), t, o, "slow-call", fakeLaunch); err != nil {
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
		for _, useful := range []string{"Open MPI v4.1.4", "UCX_TLS=tcp", "a.so", "2 of 2 runs"} {
			if !strings.Contains(text, useful) {
				t.Errorf("%q is missing", useful)
			}
		}
	}
}

func TestAPauseIsNotPassedOffAsAHang(t *testing.T) {
	o := reduce.Options{Dir: t.TempDir() + "/bug", Patient: []string{"--timeout=30s"}}
	r, err := reduceFake(t.Context(), t, o, "slow-call", func(ctx context.Context, small *traffic.Step, args []string) (*traffic.Step, error) {
		if s, _ := fakeLaunch(ctx, small, args); slices.Contains(args, "--timeout=30s") {
			s.Pass = func(int) (*traffic.Pass, error) { return &traffic.Pass{}, nil }
			return s, nil
		}
		return fakeLaunch(ctx, small, args)
	})
	if err = cmp.Or(err, (&experiment.Reduction{Options: &o}).Conclude(io.Discard, r)); err == nil || !strings.Contains(err.Error(), "no hang") {
		t.Errorf("got %v", err)
	}
}
