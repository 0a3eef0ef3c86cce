package inorder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

const ms, us = script.Ms, script.Us

// steps compiles one rank, and writes each thread as "gap in ms, action" with | between threads.
func steps(t *testing.T, p *traffic.Program, rank int32, o Options) (string, *Compiled) {
	t.Helper()
	for i := range p.Ranks {
		if p.Ranks[i].Ending.State == "" {
			p.Ranks[i].Ending.State = traffic.Finished
		}
	}
	plan, err := NewPlan(&traffic.Step{Program: p}, o)
	if err == nil {
		plan.Early, err = findEarly(p)
	}
	if err == nil {
		plan.Window, err = plan.Survey(p, rank)
	}
	var c *Compiled
	if err == nil {
		c, err = Compile(p, rank, plan.Window, plan.Changes)
	}
	if err != nil {
		t.Fatal(err)
	}
	var threads []string
	for _, thread := range c.Threads {
		var words []string
		for _, s := range thread {
			if gap := (s.Gap + ms/2) / ms; gap > 0 {
				words = append(words, fmt.Sprint(gap))
			}
			if slept := (s.Slept + ms/2) / ms; slept > 0 {
				words = append(words, fmt.Sprintf("asleep(%d)", slept))
			}
			if word := describe(&c.Actions[s.Action]); s.Enter > 0 {
				words = append(words, fmt.Sprintf("%s@%d-%d", word, s.Enter, s.Exit))
			} else if word != "" {
				words = append(words, word)
			}
		}
		threads = append(threads, strings.Join(words, " "))
	}
	return strings.Join(threads, " | "), c
}

func describe(a *Action) string {
	word := [...]string{Make: strings.TrimPrefix(a.Function.String(), "MPI_"), Sweep: "sweep", Await: "await", Defer: "defer"}[a.Kind]
	switch {
	case a.For == traffic.Never:
		return word + "(ever)"
	case a.For > 0:
		return fmt.Sprintf("%s(%d)", word, a.For/ms)
	case strings.HasSuffix(strings.ToLower(word), "recv"):
		return fmt.Sprintf("%s(%d,%d)", word, a.Source, a.SourceTag)
	}
	return word
}

func TestCompile(t *testing.T) {
	for name, c := range map[string]struct {
		write   func(s *script.Script, own, peer *script.Thread)
		options Options
		want    string
	}{
		"gaps stay and waits go": {want: "2 Irecv(1,7) 3 Wait 1", write: func(_ *script.Script, own, _ *script.Thread) {
			own.Wait("Wait", 5*ms, 19*ms, own.Post("Irecv", 2*ms, 2*ms, 1, 7, 8))
		}},
		"twice as fast": {want: "2 Barrier 5", options: Options{Speed: 2}, write: func(_ *script.Script, own, _ *script.Thread) {
			own.Call("Barrier", 4*ms, 10*ms)
		}},
		"a sleep stays one": {want: "8 asleep(6) Barrier 12", write: func(_ *script.Script, own, _ *script.Thread) {
			own.Call("Barrier", 8*ms, 8*ms).SleptBefore = 6 * ms
		}},
		"unless another thread may have computed": {want: "1 Barrier 7 Send 12", write: func(s *script.Script, own, _ *script.Thread) {
			own.Call("Barrier", ms, ms)
			s.Thread(0, 1).Post("Send", 8*ms, 8*ms, 1, 0, 8)
			s.Thread(0, 1).Last().SleptBefore = 6 * ms
		}},
		"unordered threads have their own gaps": {want: "1 Barrier 2 Send 5 | 3 asleep(3) Send 10 Recv(1,0)", options: Options{Unordered: true},
			write: func(s *script.Script, own, _ *script.Thread) {
				own.Call("Barrier", ms, 10*ms)
				own.Post("Send", 12*ms, 12*ms, 1, 1, 8)
				s.Thread(0, 1).Post("Send", 3*ms, 5*ms, 1, 0, 8)
				s.Thread(0, 1).Post("Recv", 15*ms, 15*ms, 1, 0, 8)
			}},
		"a spin that a success ends is waiting": {want: "Irecv(1,7) sweep await 10", write: func(_ *script.Script, own, _ *script.Thread) {
			id := own.Post("Irecv", 0, 0, 1, 7, 8)
			own.Spin(0, 10*ms, id)
			own.Wait("Test", 10*ms, 10*ms, id)
		}},
		"any other spin is kept": {want: "Irecv(1,7) sweep(10) Barrier 10", write: func(_ *script.Script, own, _ *script.Thread) {
			own.Spin(0, 10*ms, own.Post("Irecv", 0, 0, 1, 7, 8))
			own.Call("Barrier", 10*ms, 10*ms)
		}},
		"a send that was only tested is no wait": {want: "Isend defer 20", write: func(_ *script.Script, own, _ *script.Thread) {
			own.Wait("Test", 0, 0, own.Post("Isend", 0, 0, 1, 7, 8))
		}},
		"a send that was spun on is one": {want: "Isend sweep await 10", write: func(_ *script.Script, own, peer *script.Thread) {
			id := own.Post("Isend", 0, 0, 1, 7, 8)
			own.Spin(0, 10*ms, id)
			peer.Post("Recv", 9*ms, 10*ms, 0, 7, 8)
			own.Wait("Test", 10*ms, 10*ms, id)
		}},
		"a wildcard keeps its match": {want: "Irecv(1,5) Wait 20", write: func(_ *script.Script, own, _ *script.Thread) {
			done := &own.Wait("Wait", 0, 0, own.Post("Irecv", 0, 0, traffic.AnySource, traffic.AnyTag, 8)).Done[0]
			done.Peer, done.Tag = 1, 5
		}},
		"a cancelled receive is not posted": {want: "20", write: func(_ *script.Script, own, _ *script.Thread) {
			own.Wait("Wait", 0, 0, own.Post("Irecv", 0, 0, 1, 7, 8)).Done[0].Cancelled = true
		}},
		"a message that overtook a buffered send": {want: "Irecv(1,2) sweep defer(3) Recv(1,1) 17", write: func(_ *script.Script, own, peer *script.Thread) {
			id := own.Post("Irecv", 0, 0, 1, 2, 8)
			peer.Post("Send", ms, ms, 0, 1, 8)
			peer.Post("Send", 2*ms, 2*ms, 0, 2, 8)
			own.Spin(0, 3*ms, id)
			own.Wait("Test", 3*ms, 3*ms, id)
			own.Post("Recv", 3*ms+us, 3*ms+us, 1, 1, 8)
		}},
		"threads that take turns are one": {want: "1 Barrier 1 Send 4 Barrier 10", write: func(s *script.Script, own, _ *script.Thread) {
			own.Call("Barrier", ms, 2*ms)
			s.Thread(0, 1).Post("Send", 3*ms, 5*ms, 1, 0, 8)
			own.Call("Barrier", 9*ms, 10*ms)
		}},
		"unless they need not": {want: "1 Send@1-2 10 @5-0 | 2 Recv(1,0)@3-4", write: func(s *script.Script, own, _ *script.Thread) {
			s.Ranks[0].Level = int(mpi.Multiple)
			own.Post("Send", ms, 2*ms, 1, 0, 8)
			s.Thread(0, 1).Post("Recv", 4*ms, 10*ms, 1, 0, 8)
		}},
		"others keep their order": {want: "1 Barrier@1-4 10 @5-0 | 2 Send@2-3", write: func(s *script.Script, own, _ *script.Thread) {
			own.Call("Barrier", ms, 10*ms)
			s.Thread(0, 1).Post("Send", 3*ms, 5*ms, 1, 0, 8)
		}},
		"a part has what became ready in it": {want: "Isend defer 1 Barrier 2", options: Options{Selection: Selection{From: 5e6, To: 10e6}},
			write: func(_ *script.Script, own, peer *script.Thread) {
				own.Post("Send", ms, ms, 1, 1, 8)
				peer.Post("Recv", 2*ms, 2*ms, 0, 1, 8)
				own.Post("Send", 3*ms, 3*ms, 1, 2, 8)
				peer.Post("Recv", 6*ms, 6*ms, 0, 2, 8)
				own.Call("Barrier", 6*ms, 8*ms)
				peer.Call("Barrier", 8*ms, 8*ms)
				own.Post("Recv", 9*ms, 15*ms, 1, 3, 8)
				peer.Post("Send", 14*ms, 14*ms, 0, 3, 8)
			}},
		"a hang in a spin goes on": {want: "Irecv(1,7) sweep(ever)", write: func(s *script.Script, own, _ *script.Thread) {
			own.Spin(0, 20*ms, own.Post("Irecv", 0, 0, 1, 7, 8))
			s.Ranks[0].Ending.State = traffic.Hung
		}},
		"without its lateness": {want: "3 Barrier 5", options: Options{Without: []finding.Cause{finding.LateCollective}, Threshold: 1e6},
			write: func(_ *script.Script, own, peer *script.Thread) {
				peer.Call("Barrier", 3*ms, 15*ms)
				own.Call("Barrier", 15*ms, 15*ms)
			}},
	} {
		s := script.New(2)
		c.write(s, s.Rank(0), s.Rank(1))
		if got, _ := steps(t, s.End(20*ms), 0, c.options); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// The second thread posts while the first is in a call that ends its own request, and again after it.
func TestThreadsNeverShareASlot(t *testing.T) {
	for _, ending := range []string{"Wait", "Waitall", "Waitany", "Test"} {
		s := script.New(2)
		first, second := s.Rank(0), s.Thread(0, 1)
		first.Wait(ending, 2*ms, 6*ms, first.Post("Irecv", ms, ms, 1, 1, 8))
		during, after := second.Post("Irecv", 3*ms, 3*ms, 1, 2, 8), second.Post("Irecv", 7*ms, 7*ms, 1, 3, 8)
		first.Wait("Wait", 9*ms, 9*ms, first.Post("Irecv", 8*ms, 8*ms, 1, 4, 8))
		second.Wait("Waitall", 10*ms, 10*ms, during, after)
		_, c := steps(t, s.End(20*ms), 0, Options{})
		slots := map[int32]int32{}
		for _, a := range c.Actions {
			if a.Function == mpi.Function("Irecv") {
				slots[a.SourceTag] = a.Request
			}
		}
		if want := (map[int32]int32{1: 0, 2: 1, 3: 2, 4: 0}); !maps.Equal(slots, want) {
			t.Errorf("with MPI_%s, the slots by tag are %v, want %v", ending, slots, want)
		}
	}
}

func TestWhatThreadsNeedOfEachOther(t *testing.T) {
	s := script.New(2)
	s.Ranks[0].Level, s.Comms = int(mpi.Multiple), append(s.Comms, s.Comms[0])
	main, worker := s.Rank(0), s.Thread(0, 1)
	main.Call("Comm_dup", ms, ms).Made = 1
	main.Comm, worker.Comm = 1, 1
	worker.Post("Send", 2*ms, 2*ms, 1, 1, 8)
	main.Wait("Wait", 4*ms, 4*ms, worker.Post("Irecv", 3*ms, 3*ms, 1, 2, 8))
	worker.Post("Send", 5*ms, 5*ms, 1, 3, 8)
	main.Call("Comm_free", 6*ms, 6*ms)
	_, c := steps(t, s.End(20*ms), 0, Options{})
	if want := [][]need{{{1, place{1, 1}}, {2, place{1, 2}}}, {{0, place{0, 0}}}}; !slices.EqualFunc(c.needs, want, slices.Equal) {
		t.Errorf("got %v, want %v", c.needs, want)
	}
}

func TestUnorderedThreadsKeepTheirMatches(t *testing.T) {
	s := script.New(2)
	s.Ranks[0].Level = int(mpi.Multiple)
	main, worker := s.Rank(0), s.Thread(0, 1)
	main.Call("Barrier", ms, ms)
	main.Post("Send", 2*ms, 2*ms, 1, 1, 8)
	worker.Post("Send", 3*ms, 3*ms, 1, 2, 8)
	worker.Post("Send", 4*ms, 4*ms, 1, 1, 800)
	worker.Call("Allreduce", 5*ms, 5*ms)
	_, c := steps(t, s.End(20*ms), 0, Options{Unordered: true})
	if want := [][]need{{{2, place{1, 2}}}, {{1, place{0, 1}}, {2, place{0, 0}}}}; !slices.EqualFunc(c.needs, want, slices.Equal) {
		t.Errorf("got %v, want %v", c.needs, want)
	}
}

func TestThreadsThatContendForACore(t *testing.T) {
	for end, want := range map[traffic.Time]traffic.Time{3 * ms: 0, 9 * ms: 2 * timeSlice} {
		s := script.New(2)
		s.Rank(0).Post("Recv", ms, 10*ms, 1, 1, 8)
		s.Thread(0, 1).Post("Recv", 2*ms, end, 1, 2, 8)
		if _, c := steps(t, s.End(20*ms), 0, Options{}); c.Contended != want {
			t.Errorf("with both in MPI until %d ns: got %d, want %d", end, c.Contended, want)
		}
	}
}

func TestOnlyBytesThatArriveAreMoved(t *testing.T) {
	s := script.New(2)
	s.Rank(0).Post("Send", ms, ms, 1, 1, 300)
	s.Rank(0).Wait("Wait", 2*ms, 2*ms, s.Rank(0).Post("Irecv", 2*ms, 2*ms, 1, 1, 9000)).Done[0].Size = 40
	if _, c := steps(t, s.End(20*ms), 0, Options{}); c.Moved != 340 {
		t.Errorf("got %d", c.Moved)
	}
}

func TestACallThatIsNotReplayedKeepsItsTime(t *testing.T) {
	s := script.New(1)
	s.Rank(0).Call("Win_fence", ms, 4*ms)
	s.Rank(0).Call("Barrier", 5*ms, 20*ms)
	got, c := steps(t, s.End(20*ms), 0, Options{})
	if skipped := c.Skipped["MPI_Win_fence"]; got != "5 Barrier" || skipped.Calls != 1 || skipped.Time != 3*ms {
		t.Errorf("got %q, with %v skipped", got, c.Skipped)
	}
}

func TestRanksCountWithinTheirCommunicator(t *testing.T) {
	s := script.New(3)
	s.Comms = append(s.Comms, traffic.Comm{Members: []int32{2, 0}})
	s.Rank(0).Comm = 1
	s.Rank(0).Post("Recv", 0, 0, 2, 9, 8)
	if got, c := steps(t, s.End(us), 0, Options{}); got != "Recv(0,9)" || !slices.Equal(c.Inherited, []int32{1}) {
		t.Errorf("got %q, inheriting %v", got, c.Inherited)
	}
}
