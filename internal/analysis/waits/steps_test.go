package waits_test

import (
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

// loop has a set-up of three broadcasts, and then rounds of 10 ms with two exchanges
// and a sum. In round 6 a send of rank 1 takes 60 ms. It marks every other round if asked.
func loop(marks bool) *traffic.Program {
	s, t := script.New(2), traffic.Time(0)
	for ; t < 3*ms; t += ms {
		meet(s, "Bcast", t+us, t, t)
	}
	for round := range 20 {
		if marks && round%2 == 0 {
			meet(s, "Pcontrol", t+1, t, t)
		}
		t += 9 * ms
		for i := range 2 {
			start := t
			if t += us; round == 6 && i == 0 {
				t += 60 * ms
			}
			s.Rank(1).Wait("Wait", t, t+us, s.Rank(1).Post("Isend", start, t, 0, 0, 8))
			s.Rank(0).Post("Recv", start, t+us, 1, 0, 8)
			t += us
		}
		t += ms - 4*us
		meet(s, "Allreduce", t, t-us, t-us)
	}
	return s.End(t + ms)
}

func TestStepsFollowTheMainLoop(t *testing.T) {
	r := analyze(t, loop(false))
	if len(r.Steps) != 21 || r.Marker.Function != "MPI_Allreduce" || !slices.Equal(r.Standouts, []int{6}) {
		t.Fatalf("%d steps at %+v, of which %v stand out", len(r.Steps), r.Marker, r.Standouts)
	}
	for i, s := range r.Steps[1:20] {
		want := map[int]string{6: "slow-call 1* 60 Isend"}[i+1]
		if told(s) != want || s.Messages != 2 || s.Bytes != 16 || s.Collectives != 1 || len(s.Transits) != 2 {
			t.Errorf("step %d is %+v", i+1, s)
		}
	}
	if f := r.Run.Findings[0]; !slices.Equal(f.When, interval.Set{{Start: 72 * ms, End: 132*ms + us}}) || f.Worst != f.When[0] {
		t.Errorf("the slow call lies at %v", f.When)
	}
}

func TestStallsDoNotChangeTheSteps(t *testing.T) {
	s, at := script.New(1), traffic.Time(0)
	for round := range 10 {
		starved, stall := map[int]traffic.Time{2: 9000 * ms, 3: 7000 * ms}[round], map[int]traffic.Time{6: 8000 * ms}[round]
		at += 8*ms + starved + stall
		s.Rank(0).Call("Allreduce", at, at).StarvedBefore = starved
	}
	if r := analyze(t, s.End(at+ms)); len(r.Steps) != 11 {
		t.Errorf("10 rounds and the end gave %d steps", len(r.Steps))
	}
}

func TestASpinThatNeverEndsIsNoLateSender(t *testing.T) {
	s := script.New(2)
	r := s.Rank(0)
	first, second := r.Post("Irecv", 0, us, 1, 1, 8), r.Post("Irecv", us, 2*us, 1, 2, 8)
	r.Spin(2*us, 10*ms, first)
	r.Spin(11*ms, 20*ms, first)
	s.Rank(1).Post("Send", 20*ms-us, 20*ms, 0, 1, 8)
	r.Wait("Test", 20*ms, 20*ms+us, first)
	r.Spin(21*ms, 50*ms, second)
	r.Spin(51*ms, 100*ms, second)
	s.Ranks[0].Ending.State = traffic.Hung
	if got := analyze(t, s.End(100*ms)); told(got.Run) != "late-sender 1* 19 Send" || millis(got.Ranks[0].Waiting) != 97 {
		t.Errorf("got %q, and %+v", told(got.Run), got.Ranks[0])
	}
}

func TestMarksOverruleTheMainLoop(t *testing.T) {
	r := analyze(t, loop(true))
	if len(r.Steps) != 11 || r.Marker.Function != "MPI_Pcontrol" || r.Steps[0].Collectives != 3 || r.Steps[4].Messages != 4 || !slices.Equal(r.Standouts, []int{4}) {
		t.Errorf("%d steps at %+v, of which %v stand out", len(r.Steps), r.Marker, r.Standouts)
	}
}

func TestCriticalPath(t *testing.T) {
	s := script.New(3)
	s.Rank(2).Post("Send", 30*ms, 30*ms, 1, 0, 8)
	s.Rank(1).Post("Recv", 0, 30*ms, 2, 0, 8)
	s.Rank(1).Post("Ssend", 50*ms, 50*ms, 0, 0, 8)
	s.Rank(0).Post("Recv", 10*ms, 50*ms, 1, 0, 8)
	p := s.End(55 * ms)
	p.Ranks[0].End = 60 * ms
	path := analyze(t, p).Path
	want := []waits.Leg{{Rank: 2, Time: 30 * ms, Site: "Send.c:1"}, {Rank: 1, Time: 20 * ms, Site: "Ssend.c:1"}, {Rank: 0, Time: 10 * ms}}
	if path.Start != 2 || path.Waits != 2 || !slices.Equal(path.Legs, want) {
		t.Errorf("got %+v", path)
	}
}

func TestAWaitInFinalizeIsALateCollective(t *testing.T) {
	s := script.New(2)
	meet(s, "Finalize", 101*ms, 60*ms, 100*ms)
	p := s.End(100 * ms)
	p.Ranks[0].End = 60 * ms
	if r := analyze(t, p); told(r.Run) != "late-collective 1* 40 Finalize" || r.Run.Collectives != 0 {
		t.Errorf("got %q and %d collectives", told(r.Run), r.Run.Collectives)
	}
}

func TestARunEndsAtItsFirstDeath(t *testing.T) {
	s := script.New(2)
	s.Rank(0).Call("Barrier", 10*ms, traffic.Never)
	p := s.End(1000 * ms)
	p.Ranks[1].End, p.Ranks[1].Ending.DiedFirst = 30*ms, true
	if r := analyze(t, p); r.Run.Budget != (waits.Budget{Compute: 20 * ms, Waiting: 10 * ms}) || len(r.Left.Incomplete) != 1 {
		t.Errorf("got %+v", r.Run)
	}
}

// A clock that is behind makes a rank leave before the other has come. MPI is not to blame for that.
func TestClocksThatDiffer(t *testing.T) {
	s := script.New(2)
	s.Rank(0).Call("Barrier", 0, 10*ms)
	s.Rank(1).Call("Barrier", 10*ms+30*us, 10*ms+40*us)
	s.Rank(0).Post("Recv", 11*ms, 30*ms, 1, 0, 8)
	s.Rank(1).Post("Send", 30*ms+30*us, 30*ms+40*us, 0, 0, 8)
	r, err := waits.Analyze(s.End(31*ms), waits.Options{Threshold: ms, ClockError: 50 * us})
	if want := "late-sender 1* 19 Send; late-collective 1* 10 Barrier"; err != nil || told(r.Run) != want || r.Run.Messages != 1 {
		t.Errorf("got %q and %d messages, %v", told(r.Run), r.Run.Messages, err)
	}
}

func TestDroppedCallsStillCount(t *testing.T) {
	s := script.New(2)
	for t := 100 * ms; t < 200*ms; t += 10 * ms {
		meet(s, "Allreduce", t+10*ms, t+5*ms, t+10*ms)
	}
	for rank, time := range []traffic.Time{50 * ms, 0} {
		c := s.Rank(rank).Last()
		s.Ranks[rank].Dropped = &traffic.Dropped{Until: 100 * ms, Collectives: map[int32]int64{0: 13}, Managing: map[int32]int64{0: 3},
			Totals: []traffic.Total{{Function: c.Function, Site: c.Site, Calls: 10, Time: time}}}
	}
	r := analyze(t, s.End(200*ms))
	if told(r.Run) != "late-collective 1* 50 Allreduce" || r.Run.Collectives != 20 || r.Run.Budget.Waiting != 50*ms || r.Sites[0].Calls != 40 {
		t.Errorf("got %q, %+v", told(r.Run), r.Run)
	}
}
