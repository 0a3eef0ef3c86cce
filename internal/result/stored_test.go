package result_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

var traces = [2]string{"process-0.rec", "process-1.rec"}

// stored unpacks a result of format 1. The archives must never be made again:
// they stand for the results that users have kept.
func stored(t testing.TB, name string) string {
	t.Helper()
	return mpitest.Unzip(t, filepath.Join("testdata", "format1-"+name+".zip"))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return data
}

func write(t testing.TB, dir, name string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), data, 0o666))
}

func open(t testing.TB, dirs ...string) *traffic.Step {
	t.Helper()
	step, err := result.Open(dirs...)
	must(t, err)
	return step
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// figures sums up every stored field of a pass. The expected values were read
// from the files by a separate program, after tracefile/doc.go.
type figures struct {
	Times               [6]traffic.Time // in the order of a record
	Bytes, Tests        int64
	Messages, Sync      int
	Open, Events        int
	EventTime, RunQueue int64
}

func sumUp(t *testing.T, step *traffic.Step, pass int) (f figures) {
	t.Helper()
	p, err := step.Pass(pass)
	must(t, err)
	add := func(e traffic.End, c traffic.Calls) {
		for i, at := range []traffic.Time{c.Due, e.Posted, c.Returned, c.Missed, c.Tested, e.Done} {
			if at != traffic.Never {
				f.Times[i] += at
			}
		}
		if f.Tests += c.Tests; e.Done == traffic.Never {
			f.Open++
		}
	}
	for i, m := range p.Messages {
		add(m.Send, p.Details[i].Send)
		add(m.Recv, p.Details[i].Recv)
		if f.Bytes += m.Size; m.Sync {
			f.Sync++
		}
	}
	for _, e := range p.Events {
		f.EventTime += int64(e.End - e.Start)
	}
	f.Messages, f.Events, f.RunQueue = len(p.Messages), len(p.Events), p.Counters["run-queue-ns"]
	return f
}

func states(step *traffic.Step) (all []traffic.State) {
	for _, e := range step.Replay.Processes {
		all = append(all, e.State)
	}
	return all
}

func TestFormat1Finished(t *testing.T) {
	dir := stored(t, "finished")
	step := open(t, dir)
	same(t, "step, ranks and passes", []int{step.Number, step.Ranks, step.Passes}, []int{1, 2, 2})
	same(t, "subtypes", step.Subtypes, []string{"xv", "limiter", "tend"})
	same(t, "hosts", step.Hosts, []string{"node1", "node1"})
	same(t, "library", step.Replay.Setup.MPI, traffic.Library{Family: "openmpi", Version: "Open MPI v4.1.4", Path: "libmpi.so.40"})
	same(t, "pace", step.Replay.Setup.Flags["pace"], "log")
	same(t, "idle time", step.Replay.Idle.Local.At(2048), 1181)
	same(t, "states", states(step), []traffic.State{traffic.Finished, traffic.Finished})
	same(t, "finished and reported", []bool{result.Finished(dir), result.Reported(dir)}, []bool{true, false})
	same(t, "first pass", sumUp(t, step, 0), figures{
		Times: [6]traffic.Time{996480367, 1731914547, 1731969872, 1217240623, 2461593342, 2461666484},
		Bytes: 181709, Tests: 121751, Messages: 28, Sync: 19, Events: 63, EventTime: 125769296, RunQueue: 94958671})
	same(t, "second pass", sumUp(t, step, 1), figures{
		Times: [6]traffic.Time{996480367, 1113137925, 1113180104, 350930602, 1139170277, 1151392455},
		Bytes: 181709, Tests: 34933, Messages: 28, Sync: 19, Events: 43, EventTime: 41018572, RunQueue: 32658984})
}

func TestFormat1Hung(t *testing.T) {
	dir := stored(t, "hung")
	step := open(t, dir)
	same(t, "states", states(step), []traffic.State{traffic.Hung, traffic.Hung})
	same(t, "phase", step.Replay.Processes[1].Phase, "timed pass 1 of 1")
	same(t, "error", step.Replay.Processes[1].Error, "process 1 made no progress for 500ms in timed pass 1 of 1")
	same(t, "finished and reported", []bool{result.Finished(dir), result.Reported(dir)}, []bool{false, true})
	same(t, "pass", sumUp(t, step, 0), figures{
		Times: [6]traffic.Time{996480367, 1139582317, 1139630029, 1508797080, 1310947640, 1312987975},
		Bytes: 181709, Tests: 289479, Messages: 28, Sync: 19, Open: 1, Events: 279, EventTime: 647895856, RunQueue: 629764287})

	report, err := prose.Analyze(step, analysis.Options{})
	must(t, err)
	if !report.Failed() || report.Findings[0].Cause != finding.Hang || report.Incomplete != 1 {
		t.Errorf("want a hang with 1 open request, got %d open and %+v", report.Incomplete, report.Findings)
	}
}

func TestFormat1HoldsItsLog(t *testing.T) {
	logs, err := mpiuse.Open([]string{mpitest.Testdata("sedov-2")}, mpiuse.Options{})
	must(t, err)
	logged, err := logs.Read(1)
	must(t, err)
	want, err := align.Trace(logged, 2596120231)
	must(t, err)
	got, err := open(t, stored(t, "finished")).Original()
	must(t, err)
	wantPass, _ := want.Pass(0)
	gotPass, _ := got.Pass(0)
	same(t, "the logged messages", gotPass.Messages, wantPass.Messages)
}
