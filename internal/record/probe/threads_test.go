package probe_test

import (
	"bytes"
	"encoding/json"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestRequestsPassBetweenThreads(t *testing.T) {
	const messages = 3 * 4 * 500 * 3
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		j := record(t, m, 1, habits(t, m), "threads")
		p := j.processes[0]
		if p.Threads != 5 || p.Level != 3 {
			t.Fatalf("13 threads, 5 at a time, left %d streams at level %d", p.Threads, p.Level)
		}
		posts, postedAt := map[traffic.RequestID]traffic.Request{}, map[traffic.RequestID]traffic.Time{}
		var all []traffic.Call
		for thread := range p.Threads {
			all = append(all, j.calls(t, 0, thread)...)
		}
		for _, c := range all {
			for _, r := range c.Posted {
				posts[r.ID], postedAt[r.ID] = r, c.Enter
			}
		}
		if len(posts) != 2*messages {
			t.Errorf("%d requests", len(posts))
		}
		for _, c := range all {
			for _, done := range c.Done {
				r, open := posts[done.ID]
				if !open || postedAt[done.ID] > c.Exit || r.Kind == traffic.Receive && (done.Tag != r.Tag || done.Size != 4) {
					t.Fatalf("%+v completes %+v", c, r)
				}
				delete(posts, done.ID)
			}
		}
		if len(posts) > 0 {
			t.Errorf("%d requests never complete", len(posts))
		}

		var dropped probe.Dropped
		for thread := p.Threads - 1; thread >= 0; thread-- {
			for _, segment := range j.segments[0][thread] {
				must(0, dropped.Add(p, segment))
			}
		}
		sum, received := p.Dropped(&dropped, probe.View{}), int64(0)
		for _, f := range sum.Messages {
			if received += f.Received; f.Sent != f.Received {
				t.Errorf("dropped: %+v", f)
			}
		}
		if received != messages || len(sum.Open) > 0 {
			t.Errorf("dropped: %d messages, and %d requests open", received, len(sum.Open))
		}
	})
}

func TestDroppedSegmentsKeepTheirTotals(t *testing.T) {
	m := mpitest.MPICH
	j := record(t, m, 1, habits(t, m), "echo")
	p, segments := j.processes[0], j.segments[0][0]
	var dropped, stored probe.Dropped
	must(0, dropped.Add(p, segments[0]))
	must(0, json.Unmarshal(must(json.Marshal(&dropped)), &stored))
	must(0, stored.Add(p, segments[1]))

	all := j.calls(t, 0, 0)
	j.segments[0][0] = segments[2:]
	n := int64(len(all) - len(j.calls(t, 0, 0)))
	want := &traffic.Dropped{Until: all[n-1].Exit, Collectives: map[int32]int64{}, Managing: map[int32]int64{}, Totals: []traffic.Total{{Function: all[0].Function, Calls: n, Bytes: 4 * n}}}
	want.Messages = []traffic.Flow{{Tag: 0}, {Tag: 1}, {Tag: 2}}
	for i, c := range all[:n] {
		want.Totals[0].Time += c.Inside
		f := &want.Messages[i/7%3]
		f.Sent, f.Received, f.Bytes = f.Sent+1, f.Received+1, f.Bytes+4
	}
	if diff := cmp.Diff(want, p.Dropped(&stored, probe.View{})); diff != "" {
		t.Error(diff)
	}
}

func TestFailedTestsAreRunsAndWorkIsNotSpinning(t *testing.T) {
	m := mpitest.MPICH
	j := record(t, m, 1, habits(t, m), "polling")
	var level int32
	var marks [7]traffic.Call
	var records, spun, slept [7]int64
	counts, awaited := map[string]int64{}, map[traffic.RequestID]bool{}
	for _, c := range j.calls(t, 0, 0) {
		switch c.Function.Class() {
		case traffic.Marking:
			level, marks[c.Level] = c.Level, c
		case traffic.Testing:
			counts[c.Function.String()] += c.Count
			records[level]++
			slept[level] += int64(c.SleptBefore)
			spun[level] += int64(c.Exit - c.Enter)
			for _, id := range c.Awaited {
				awaited[id] = true
			}
		}
	}
	if diff := cmp.Diff(map[string]int64{"MPI_Test": 170500, "MPI_Iprobe": 15000}, counts); diff != "" || len(awaited) != 3000 {
		t.Errorf("%d requests were awaited\n%s", len(awaited), diff)
	}
	// Only a pause of 20 us, or 100 us of work, ends a run, so these bounds hold on a busy machine too.
	for _, phase := range []int{1, 2} {
		if span := int64(marks[phase+1].Enter - marks[phase].Exit); records[phase] > 3*(span/20e3+1) || records[phase] > 5000 {
			t.Errorf("phase %d took %d records for %d ns", phase, records[phase], span)
		}
	}
	if worked := int64(marks[3].Enter-marks[2].Exit) - spun[2]; worked < 10000*4900 {
		t.Errorf("of 50 ms of work between tests, %d ns are left", worked)
	}
	if worked := int64(marks[6].Enter-marks[5].Exit) - spun[5]; worked < 10000*1400 {
		t.Errorf("of 15 ms of work in pieces of 1.5 us, %d ns are left", worked)
	}
	if slept[4] < 500*20e3 {
		t.Errorf("500 naps of 20 us or more gave %d ns", slept[4])
	}
	if c := marks[4]; c.SleptBefore < 45e6 {
		t.Errorf("a sleep of 50 ms gave %+v", c)
	}
}

func TestAStolenCoreShows(t *testing.T) {
	m := mpitest.MPICH
	calls := record(t, m, 1, habits(t, m), "crowded").calls(t, 0, 0)
	if c := calls[1]; c.StarvedBefore < 50e6 {
		t.Errorf("200 ms on a shared core gave %+v", c)
	}
}

func TestAStuckJobCanBeReadLiveAndAfterSIGKILL(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		spool, process := start(t, m, 2, habits(t, m), "stuck")
		isStuck := func(j *job) bool {
			if j == nil {
				return false
			}
			blocked, spinning := j.calls(t, 0, 0), j.calls(t, 1, 0)
			if len(blocked) != 11 || len(spinning) < 12 {
				return false
			}
			d, last := describer{job: j}, spinning[len(spinning)-1]
			return blocked[10].Exit == traffic.Never && d.describe(&blocked[10]) == "MPI_Recv +recv(MPI_COMM_WORLD,1,17,4)" && d.describe(&last) == "MPI_Test ?0"
		}
		j := read(spool, 2)
		for deadline := time.Now().Add(time.Minute); !isStuck(j); j = read(spool, 2) {
			if time.Sleep(5 * time.Millisecond); time.Now().After(deadline) {
				t.Fatal("the ranks never showed where they were stuck")
			}
		}
		blocked, spinning := must(probe.Peek(must(probe.Segments(j.folders[0]))[0].Path)), must(probe.Peek(must(probe.Segments(j.folders[1]))[0].Path))
		if !blocked.Inside || spinning.Inside || spinning.Last <= spinning.Moved {
			t.Errorf("blocked: %+v, spinning: %+v", blocked, spinning)
		}
		for _, p := range j.processes {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // the launcher may be quicker
		}
		if process.Wait(); !isStuck(read(spool, 2)) {
			t.Error("the records changed with the kill")
		}
	})
}

func TestAbortIsTheLastCall(t *testing.T) {
	m := mpitest.OpenMPI // MPICH's launcher exits 1 if it sees the rank's socket close before its status.
	spool, process := start(t, m, 1, habits(t, m), "aborts")
	outcome, j := process.Wait(), read(spool, 1)
	for c, err := range j.processes[0].Calls(bytes.NewReader(j.segments[0][0][0]), probe.View{}) {
		if err == nil && outcome.Exit == 42 && j.processes[0].Aborted && c.Function.String() == "MPI_Abort" && c.Level == 42 && c.Exit == traffic.Never {
			return
		}
	}
	t.Errorf("%v\n%+v", outcome, j.calls(t, 0, 0))
}
