package diagnose

import (
	"fmt"
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

// failure is the diagnosis of a scene that stopped after a second, with a process for each rank.
func (s *scene) failure(library string, endings ...traffic.Ending) string {
	s.Last, s.Stop = true, 1000*ms
	setup := traffic.Setup{MPI: traffic.Library{Version: library}, Processes: []traffic.Process{{Ranks: []int{0}}, {Ranks: []int{1}}}}
	f := Failures(&traffic.Step{Ranks: 2, Replay: &traffic.Replay{Setup: setup, Processes: endings}}, &s.Pass, Open(&s.Pass, s.Stop), s.Stop)[0]
	return fmt.Sprintf("%s %d %T", f.Cause, f.Rank, f.Facts)
}

func TestWhoEndedFirst(t *testing.T) {
	type e = traffic.Ending
	const vanished, failed, hung = traffic.Vanished, traffic.Failed, traffic.Hung
	for _, c := range []struct {
		endings []e
		want    string
	}{
		{[]e{{State: vanished, Seen: 9 * ms}, {State: vanished, Seen: 5 * ms}}, "incomplete 1 finding.Death"},
		{[]e{{State: vanished, Seen: 9 * ms, InPost: true}, {State: vanished, Seen: 5 * ms}}, "incomplete 0 finding.Death"},
		{[]e{{State: vanished, Seen: 90 * ms, InPost: true}, {State: vanished, Seen: 5 * ms}}, "incomplete 1 finding.Death"},
		{[]e{{State: vanished, Seen: 90 * ms, DiedFirst: true}, {State: vanished, Seen: 5 * ms}}, "incomplete 0 finding.Death"},
		{[]e{{State: failed, Seen: 9 * ms}, {State: vanished, Seen: 5 * ms}}, "incomplete 1 finding.Death"},
		{[]e{{State: failed, Seen: 9 * ms}, {State: traffic.Interrupted, Seen: 300 * ms}}, "incomplete 0 finding.CallFailed"},
		{[]e{{State: failed, Seen: 9 * ms}, {State: failed, Seen: 5 * ms}}, "incomplete 1 finding.CallFailed"},
		{[]e{{State: traffic.Finished}, {State: traffic.Missing}}, "incomplete 1 finding.NoRecords"},
		{[]e{{State: traffic.Finished}, {State: traffic.Finished}}, "incomplete 0 finding.CutPass"},
		{[]e{{State: hung}, {State: traffic.Missing}}, "hang 1 finding.NoRecords"},
		{[]e{{State: hung}, {State: vanished}}, "hang 1 finding.NoLife"},
		{[]e{{State: hung, Stuck: ms}, {State: vanished}}, "hang 0 finding.StuckInCall"},
	} {
		if got := (&scene{}).failure("", c.endings...); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.endings, got, c.want)
		}
	}
}

func TestKnownLimitIsNamedOnlyWhereReached(t *testing.T) {
	for _, c := range []struct {
		library string
		pending int
		state   traffic.State
		want    string
	}{
		{"MPICH 4.0.2", 262_100, traffic.Vanished, "incomplete 0 finding.LimitReached"},
		{"MPICH 4.0.2", 200_000, traffic.Vanished, "incomplete 0 finding.Death"},
		{"MPICH 4.3.0", 262_100, traffic.Vanished, "incomplete 0 finding.Death"},
		{"Open MPI v4.1.4", 70_000, traffic.Hung, "hang 0 finding.LimitReached"},
		{"Open MPI v4.1.4", 60_000, traffic.Hung, "hang 0 finding.StuckMessages"},
		{"MPICH 4.0.2", 70_000, traffic.Hung, "hang 0 finding.StuckMessages"},
	} {
		s := &scene{}
		for i := range traffic.Time(c.pending) {
			s.send(8, i, traffic.Never, traffic.Never)
		}
		if got := s.failure(c.library, traffic.Ending{State: c.state}, traffic.Ending{State: c.state, Seen: ms}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestReplayThatWaitsForAPostIsJudgedAsALog(t *testing.T) {
	s, hung := &scene{}, traffic.Ending{State: traffic.Hung}
	s.send(8, 0, traffic.Never, traffic.Never)
	s.Messages[0].Recv.Posted = traffic.Never
	if got := s.failure("", hung, hung); got != "hang 1 finding.OpenRequests" {
		t.Error(got)
	}
}
