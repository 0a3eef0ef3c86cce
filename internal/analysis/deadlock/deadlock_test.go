package deadlock

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	ms, second, never = script.Ms, 1000 * script.Ms, traffic.Never
	end               = 5 * second
)

type nobody struct{}

func (nobody) Enter(*traffic.Thread)    {}
func (nobody) Exit(*traffic.Thread)     {}
func (nobody) Message(_, _ *traffic.Op) {}

// explain ends the records at 5 s, with every rank in the state unless the script says otherwise.
func explain(t *testing.T, s *script.Script, state traffic.State) (found string, groups string) {
	t.Helper()
	p := s.End(end)
	for rank := range p.Ranks {
		e := &p.Ranks[rank].Ending
		if e.State == "" {
			e.State = state
		}
		if calls := s.Rank(rank).Calls; len(calls) > 0 && calls[len(calls)-1].Exit >= end {
			e.Stuck = end - calls[len(calls)-1].Enter
		}
	}
	left, err := traffic.NewWalk(p).Run(nobody{})
	if err != nil {
		t.Fatal(err)
	}
	findings, positions := Explain(p, left)
	var names, places []string
	for _, f := range findings {
		names = append(names, strings.Replace(fmt.Sprintf("%s %d %T", f.Cause, f.Rank, f.Facts), "finding.", "", 1))
	}
	for _, g := range positions {
		places = append(places, fmt.Sprint(g.Ranks, " ", g.Function, " ", g.Outside))
	}
	return strings.Join(names, "; "), strings.Join(places, "; ")
}

func headToHead(s *script.Script, a, b int, at traffic.Time) {
	s.Rank(a).Post("Send", at, never, int32(b), 0, 80000)
	s.Rank(b).Post("Send", at, never, int32(a), 0, 80000)
}

func enter(s *script.Script, name string, ranks ...int) {
	for _, rank := range ranks {
		s.Rank(rank).Call(name, 10*ms, never)
	}
}

func finalise(s *script.Script, rank int) { s.Rank(rank).Call("Finalize", 20*ms, never) }

func TestEachWayNotToFinish(t *testing.T) {
	for _, c := range []struct {
		name  string
		ranks int
		state traffic.State
		write func(s *script.Script)
		want  string
	}{
		{"a cycle that bystanders wait for", 4, traffic.Hung, func(s *script.Script) {
			headToHead(s, 2, 3, ms)
			enter(s, "Barrier", 0, 1)
		}, "hang 2 Deadlock"},
		{"MPI_Finalize that never returns", 2, traffic.Hung, func(s *script.Script) { enter(s, "Finalize", 0, 1) }, "hang 0 NoCompletion"},
		{"MPI_Finalize that may yet return", 2, traffic.Running, func(s *script.Script) { enter(s, "Finalize", 0, 1) }, "incomplete 0 Ended"},
		{"two cycles", 4, traffic.Running, func(s *script.Script) {
			headToHead(s, 0, 1, ms)
			headToHead(s, 2, 3, ms)
		}, "hang 0 Deadlock; hang 2 Deadlock"},
		{"a cycle that is too young to believe", 2, traffic.Running, func(s *script.Script) { headToHead(s, 0, 1, end-ms) }, "incomplete 0 Ended"},
		{"a receive from itself", 1, traffic.Hung, func(s *script.Script) { s.Rank(0).Post("Recv", ms, never, 0, 1, 8) }, "hang 0 Deadlock"},
		{"wildcards and no sender", 3, traffic.Vanished, func(s *script.Script) {
			for rank := range 3 {
				s.Rank(rank).Post("Recv", ms, never, traffic.AnySource, 1, 8)
			}
		}, "hang 0 Deadlock"},
		{"a wildcard that a busy rank may yet serve", 3, traffic.Running, func(s *script.Script) {
			s.Rank(0).Post("Recv", ms, never, traffic.AnySource, 1, 8)
			s.Rank(1).Post("Recv", ms, never, 0, 1, 8)
			s.Rank(2).Call("Pcontrol", ms, 2*ms)
		}, "incomplete 2 Abandoned"},
		{"tests that fail for ever", 2, traffic.Interrupted, func(s *script.Script) {
			for rank := range 2 {
				s.Rank(rank).Spin(2*ms, end, s.Rank(rank).Post("Irecv", ms, ms+1, int32(1-rank), 1, 8))
			}
		}, "hang 0 Deadlock"},
		{"a wrong tag", 2, traffic.Hung, func(s *script.Script) {
			s.Rank(1).Post("Send", ms, 2*ms, 0, 71, 8)
			s.Rank(0).Post("Recv", ms, never, 1, 17, 8)
			enter(s, "Barrier", 1)
		}, "hang 1 NearMatch"},
		{"a wrong communicator, from a rank that has finished", 2, traffic.Running, func(s *script.Script) {
			s.Comms = append(s.Comms, s.Comms[0])
			s.Rank(0).Comm = 1
			s.Rank(0).Post("Send", ms, 2*ms, 1, 17, 8)
			s.Rank(1).Post("Recv", ms, never, 0, 17, 8)
			finalise(s, 0)
		}, "hang 0 NearMatch"},
		{"a send too large to be meant for the receive", 2, traffic.Hung, func(s *script.Script) {
			s.Rank(0).Post("Send", ms, 2*ms, 1, 18, 800)
			s.Rank(1).Post("Recv", ms, never, 0, 17, 8)
			finalise(s, 0)
		}, "hang 0 Abandoned"},
		{"a skipped collective", 4, traffic.Hung, func(s *script.Script) {
			enter(s, "Allreduce", 0, 1, 3)
			s.Rank(2).Post("Recv", ms, never, 1, 3, 8)
		}, "hang 2 Absence"},
		{"a collective too many", 3, traffic.Hung, func(s *script.Script) {
			enter(s, "Allreduce", 2)
			s.Rank(0).Post("Recv", ms, never, 2, 3, 8)
			s.Rank(1).Post("Recv", ms, never, 0, 3, 8)
		}, "hang 2 Absence"},
		{"collectives on two communicators in opposite orders", 2, traffic.Hung, func(s *script.Script) {
			s.Comms = append(s.Comms, s.Comms[0])
			s.Rank(1).Comm = 1
			enter(s, "Barrier", 0, 1)
		}, "hang 0 Deadlock"},
		{"another collective", 3, traffic.Hung, func(s *script.Script) {
			enter(s, "Allreduce", 0, 2)
			enter(s, "Barrier", 1)
		}, "hang 1 Mismatch"},
		{"another root, which shows later", 3, traffic.Hung, func(s *script.Script) {
			for rank, root := range []int32{2, 1, 1} {
				s.Rank(rank).Call("Bcast", ms, 2*ms).Root = root
			}
			enter(s, "Barrier", 0, 1, 2)
		}, "hang 0 Mismatch"},
		{"a long collective that is still going", 2, traffic.Running, func(s *script.Script) { enter(s, "Alltoall", 0, 1) }, "incomplete 0 Ended"},
		{"a message that MPI lost", 2, traffic.Hung, func(s *script.Script) {
			s.Rank(0).Post("Send", ms, 2*ms, 1, 17, 8)
			s.Rank(1).Post("Recv", ms, never, 0, 17, 8)
			enter(s, "Barrier", 0)
		}, "hang 1 NoCompletion"},
		{"a rank that never came back to MPI", 3, traffic.Interrupted, func(s *script.Script) {
			enter(s, "Barrier", 0)
			s.Rank(1).Call("Pcontrol", ms, 2*ms)
			enter(s, "Barrier", 2)
		}, "incomplete 1 Absence"},
		{"a death that the others wait for", 2, traffic.Hung, func(s *script.Script) {
			enter(s, "Barrier", 0)
			s.Ranks[1].Ending.State = traffic.Failed
		}, "incomplete 1 Ended"},
		{"an error in a call, after which the launcher killed all", 2, traffic.Vanished, func(s *script.Script) {
			s.Rank(0).Post("Send", end-3*ms, end-2*ms, 1, 0, 400)
			s.Rank(0).Call("Barrier", end-ms, never)
			s.Rank(1).Post("Recv", end-3*ms, never, 0, 0, 4)
		}, "incomplete 1 Ended"},
		{"a rank with no records", 2, traffic.Vanished, func(s *script.Script) {
			enter(s, "Barrier", 0)
			s.Ranks[1].Ending.State = traffic.Missing
		}, "incomplete 1 Ended"},
		{"a program that finished", 2, traffic.Finished, func(*script.Script) {}, ""},
	} {
		s := script.New(c.ranks)
		c.write(s)
		if got, _ := explain(t, s, c.state); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRanksAreGroupedWithTheOddOneFirst(t *testing.T) {
	s := script.New(4)
	enter(s, "Barrier", 0, 1, 3)
	s.Rank(2).Post("Isend", ms, 2*ms, 0, 1, 8)
	if _, got := explain(t, s, traffic.Running); got != "[2] MPI_Isend true; [0 1 3] MPI_Barrier false" {
		t.Error(got)
	}
}

func TestHalfOfManyRanksMissACollective(t *testing.T) {
	const ranks = 4096
	s := script.New(ranks)
	for rank := range ranks {
		if rank <= ranks/2 {
			enter(s, "Barrier", rank)
		} else {
			s.Rank(rank).Post("Recv", ms, never, 0, 1, 8)
		}
	}
	if got, _ := explain(t, s, traffic.Hung); got != "hang 2049 Absence" {
		t.Error(got)
	}
}

func TestAProgramCanFinishWithMismatchedRoots(t *testing.T) {
	for _, other := range []int32{0, 1} {
		s := script.New(2)
		s.Rank(0).Call("Bcast", ms, 2*ms).Root = 0
		s.Rank(1).Call("Bcast", ms, 2*ms).Root = other
		p := s.End(end)
		left, err := traffic.NewWalk(p).Run(nobody{})
		if got := Disagreement(p, left); err != nil || (got != nil) != (other != 0) {
			t.Errorf("roots 0 and %d: %+v, %v", other, got, err)
		}
	}
}
