package record

import (
	"fmt"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestWhoEndedTheJob(t *testing.T) {
	at := func(ms int, state traffic.State, why string) traffic.Rank {
		return traffic.Rank{Ending: traffic.Ending{State: state, Error: why, Seen: traffic.Time(ms) * traffic.Time(time.Millisecond)}}
	}
	for name, c := range map[string]struct {
		a, b traffic.Rank
		want string
	}{
		"a crash, then SIGKILL":  {at(9, traffic.Vanished, ""), at(10, traffic.Failed, "SIGSEGV"), "vanished false, failed true"},
		"a crash, then another":  {at(20, traffic.Failed, "SIGABRT"), at(10, traffic.Failed, "SIGSEGV"), "failed false, failed true"},
		"out of memory":          {at(20, traffic.Vanished, ""), at(10, traffic.Vanished, "SIGKILL"), "vanished false, vanished true"},
		"one group killed":       {at(1010, traffic.Interrupted, "SIGTERM"), at(10, traffic.Vanished, ""), "interrupted false, vanished true"},
		"all killed":             {at(10, traffic.Vanished, ""), at(11, traffic.Vanished, ""), "vanished false, vanished false"},
		"Ctrl-C":                 {at(11, traffic.Vanished, ""), at(10, traffic.Interrupted, "SIGTERM"), "interrupted false, interrupted false"},
		"Ctrl-C, then a failure": {at(900, traffic.Failed, "MPI_Abort"), at(10, traffic.Interrupted, "SIGTERM"), "failed false, interrupted false"},
	} {
		ranks := []traffic.Rank{c.a, c.b}
		explainDeaths(ranks)
		a, b := ranks[0].Ending, ranks[1].Ending
		if got := fmt.Sprintf("%s %v, %s %v", a.State, a.DiedFirst, b.State, b.DiedFirst); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAKilledRankStaysStuckUnlessItMoved(t *testing.T) {
	for moved, want := range map[traffic.Time]End{50: {Seen: 120, Stuck: 60}, 110: {Seen: 120}} {
		e := End{Seen: 100, Stuck: 40}
		if e.Extend(map[int]probe.Status{0: {Last: 120, Moved: moved}}, 0); e != want {
			t.Errorf("moved at %d: got %+v, want %+v", moved, e, want)
		}
	}
}
