package waits_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/analysis/waits/script"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	us, ms = script.Us, script.Ms
	rounds = 10
	mib    = 1 << 20
)

// analyze also checks what holds for every program: that each budget adds up.
func analyze(t *testing.T, p *traffic.Program) *waits.Result {
	t.Helper()
	r, err := waits.Analyze(p, waits.Options{Threshold: ms, Detail: true})
	if err != nil {
		t.Fatal(err)
	}
	near := func(what string, got, want traffic.Time) {
		if max(got-want, want-got) > us {
			t.Errorf("%s add up to %d, want %d", what, got, want)
		}
	}
	var rows, path traffic.Time
	for _, row := range r.Sites {
		rows += row.Waiting + row.MPI
	}
	for _, leg := range r.Path.Ranks {
		path += leg.Time
	}
	var steps waits.Budget
	for _, s := range r.Steps {
		steps = waits.Budget{Compute: steps.Compute + s.Budget.Compute, Waiting: steps.Waiting + s.Budget.Waiting, MPI: steps.MPI + s.Budget.MPI}
	}
	b := r.Run.Budget
	near("the sites", rows, b.Waiting+b.MPI)
	near("the legs of the path", path, r.Run.To)
	if r.Kept == 0 {
		near("the steps' waits", steps.Waiting, b.Waiting)
		near("the steps' computing", steps.Compute, b.Compute)
	}
	return r
}

func millis(t traffic.Time) traffic.Time { return (t + ms/2) / ms }

// told writes the findings with their times in milliseconds, and a * for a rank that stands out.
func told(s waits.Step) string {
	var parts []string
	for _, f := range s.Findings {
		mark := map[bool]string{true: "*"}[f.StandsOut]
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %d%s %d %s", f.Cause, f.Rank, mark, millis(f.Time), strings.TrimSuffix(f.Site, ".c:1"))))
	}
	return strings.Join(parts, "; ")
}

// A pattern is one round of a program, which starts at t.
type pattern struct {
	name          string
	ranks         int
	period        traffic.Time
	round         func(s *script.Script, t traffic.Time)
	findings      string
	lost, maxGain traffic.Time // in milliseconds
}

func (p pattern) program() *traffic.Program {
	s := script.New(p.ranks)
	for i := range traffic.Time(rounds) {
		p.round(s, i*p.period)
	}
	return s.End(rounds * p.period)
}

// meet has every rank enter at its time, and leave at the end.
func meet(s *script.Script, name string, end traffic.Time, enters ...traffic.Time) {
	for rank, enter := range enters {
		s.Rank(rank).Call(name, enter, end)
	}
}

// jitter moves a rank's arrival by up to 0.2 ms either way.
func jitter(t traffic.Time) traffic.Time { return (t/(20*ms)%5 - 2) * 100 * us }

var patterns = []pattern{
	{"open requests cost nothing", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		for rank := range int32(2) {
			r := s.Rank(int(rank))
			in, out := r.Post("Irecv", t, t+us, 1-rank, 0, 512), r.Post("Isend", t+us, t+2*us, 1-rank, 0, 512)
			r.Wait("Waitall", t+20*ms-5*us, t+20*ms, in, out)
		}
	}, "", 0, 0},
	{"straggler", 4, 20 * ms, func(s *script.Script, t traffic.Time) {
		meet(s, "Allreduce", t+20*ms, t+8*ms, t+20*ms-5*us, t+9*ms, t+8*ms)
	}, "late-collective 1* 120 Allreduce", 120, 0},
	{"ranks that take turns do not stand out", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		meet(s, "Barrier", t+10*ms, t+5*ms, t+10*ms-us)
		meet(s, "Barrier", t+20*ms, t+20*ms-us, t+16*ms)
	}, "late-collective 1 50 Barrier; late-collective 0 40 Barrier", 90, 0},
	{"a rank that waited is not charged", 3, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Rank(0).Post("Send", t+12*ms, t+12*ms+us, 1, 0, 8)
		s.Rank(1).Post("Recv", t, t+12*ms+2*us, 0, 0, 8)
		s.Rank(1).Post("Send", t+15*ms, t+15*ms+us, 2, 0, 8)
		s.Rank(2).Post("Recv", t+3*ms, t+15*ms+2*us, 1, 0, 8)
		meet(s, "Barrier", t+20*ms, t+20*ms-us, t+20*ms-us, t+20*ms-us)
	}, "late-sender 0* 120 Send", 150, 0},
	{"late receiver", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Rank(0).Post("Send", t, t+20*ms, 1, 0, 64000)
		s.Rank(1).Post("Recv", t+20*ms-20*us, t+20*ms, 0, 0, 64000)
	}, "late-receiver 1* 200 Recv", 200, 0},
	{"a late peer in an exchange is a late sender", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		for rank, at := range []traffic.Time{t, t + 20*ms - 5*us} {
			r := s.Rank(rank)
			out, in := r.Post("Isend", at, at+us, int32(1-rank), 0, 4), r.Post("Irecv", at+us, at+2*us, int32(1-rank), 0, 4)
			r.Wait("Waitall", at+2*us, t+20*ms, out, in)
		}
	}, "late-sender 1* 200 Isend", 200, 0},
	{"one thread's slow call leaves another without work", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Rank(0).Wait("Wait", t+19*ms, t+19*ms+us, s.Rank(0).Post("Isend", t, t+19*ms, 1, 0, 8))
		s.Rank(0).Calls[len(s.Rank(0).Calls)-2].SleptBefore = min(t, ms-us)
		s.Thread(0, 1).Post("Recv", t, t+19*ms+10*us, 1, 0, 8)
		s.Rank(1).Post("Recv", t+19*ms, t+19*ms+us, 0, 0, 8)
		s.Rank(1).Post("Send", t+19*ms+2*us, t+19*ms+3*us, 0, 0, 8)
	}, "slow-call 0* 190 Isend", 190, 0},
	{"the barrier after a rendezvous", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Rank(0).Post("Send", t, t+10*ms, 1, 0, 24000)
		s.Rank(1).Post("Recv", t+10*ms-10*us, t+10*ms, 0, 0, 24000)
		meet(s, "Barrier", t+20*ms, t+20*ms-10*us, t+10*ms)
	}, "late-receiver 1* 100 Recv", 200, 100},
	{"silent sender", 2, 40 * ms, func(s *script.Script, t traffic.Time) {
		id := s.Rank(0).Post("Isend", t, t+us, 1, 0, mib)
		s.Rank(0).Wait("Wait", t+19950*us, t+20*ms, id)
		s.Rank(1).Post("Recv", t, t+20*ms, 0, 0, mib)
		meet(s, "Barrier", t+40*ms, t+20100*us, t+40*ms-us)
	}, "no-progress 0* 199 Isend", 398, 200},
	{"single copy needs no sender", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		id := s.Rank(0).Post("Isend", t, t+us, 1, 0, mib)
		s.Rank(0).Wait("Wait", t+20*ms-us, t+20*ms, id)
		s.Rank(1).Post("Recv", t, t+300*us, 0, 0, mib)
	}, "", 0, 0},
	{"a spin in pieces", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		r := s.Rank(0)
		id := r.Post("Irecv", t, t+us, 1, 0, mib)
		r.Spin(t+us, t+5*ms, id)
		r.Spin(t+8*ms, t+20*ms-2*us, id).StarvedBefore = 3 * ms
		r.Wait("Test", t+20*ms-us, t+20*ms, id).Done[0].Size = 512
		s.Rank(1).Post("Send", t+20*ms-3*us, t+20*ms, 0, 0, 512)
	}, "late-sender 1* 200 Send", 200, 0},
	{"a spin that breaks off while the sender is still away", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		out, r := s.Rank(1).Post("Isend", t, t+us, 0, 0, 64000), s.Rank(0)
		in := r.Post("Irecv", t, t+us, 1, 0, 64000)
		r.Spin(t+us, t+10*ms, in)
		r.Wait("Wait", t+20*ms-30*us, t+20*ms, in)
		s.Rank(1).Wait("Wait", t+20*ms-30*us, t+20*ms, out)
	}, "no-progress 1* 100 Isend", 100, 0},
	{"one sweep over many requests is no stall", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		sweep := s.Rank(0).Call("Test", t, t+5*ms)
		sweep.Count, sweep.Awaited = 1000, make([]traffic.RequestID, 1000)
	}, "", 0, 0},
	{"tests between tasks are no spin", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		r := s.Rank(0)
		id := r.Post("Irecv", t, t+us, 1, 0, 8)
		for at := t + ms; at < t+20*ms; at += ms {
			r.Call("Test", at, at+us).Awaited = []traffic.RequestID{id}
		}
		r.Wait("Test", t+20*ms-us, t+20*ms, id)
		s.Rank(1).Post("Send", t+20*ms-3*us, t+20*ms-2*us, 0, 0, 8)
	}, "", 0, 0},
	{"nor are runs of tests amid work, after a time without a core", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		r := s.Rank(0)
		id := r.Post("Irecv", t, t+us, 1, 0, 8)
		r.Spin(t+us, t+3*us, id)
		r.Spin(t+2*ms, t+2*ms+3*us, id).StarvedBefore = 2*ms - 3*us
		for at := t + 2100*us; at < t+20*ms; at += 100 * us {
			r.Spin(at, at+3*us, id).Worked = 97 * us
		}
		r.Wait("Wait", t+20*ms-us, t+20*ms, id)
		s.Rank(1).Post("Send", t+20*ms-3*us, t+20*ms-2*us, 0, 0, 8)
	}, "late-sender 1* 20 Send", 20, 0},
	{"sleeping between tests", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		r := s.Rank(0)
		id := r.Post("Irecv", t, t+us, 1, 0, 8)
		r.Call("Test", t+us, t+2*us).Awaited = []traffic.RequestID{id}
		r.Wait("Test", t+20*ms-us, t+20*ms, id).SleptBefore = 20*ms - 5*us
		s.Rank(1).Post("Send", t+5*ms, t+5*ms+us, 0, 0, 8)
	}, "poll-delay 0* 150 Test; late-sender 1* 50 Send", 200, 0},
	{"slightly slow sends add up", 2, 10 * ms, func(s *script.Script, t traffic.Time) {
		var ins []traffic.RequestID
		for i := range traffic.Time(10) {
			ins = append(ins, s.Rank(0).Post("Irecv", t+i*us, t+i*us+us, 1, 0, 8))
			s.Rank(1).Wait("Wait", t+i*ms+500*us, t+i*ms+501*us, s.Rank(1).Post("Isend", t+i*ms, t+i*ms+500*us, 0, 0, 8))
		}
		s.Rank(0).Wait("Waitall", t+4600*us, t+9501*us, ins...)
		meet(s, "Barrier", t+10*ms, t+10*ms-us, t+10*ms-us)
	}, "slow-call 1* 50 Isend", 74, 49},
	{"a stolen core", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		meet(s, "Allreduce", t+20*ms, t+10*ms, t+20*ms-us)
		s.Rank(1).Last().StarvedBefore = 10 * ms
	}, "starved 1* 100 Allreduce", 100, 0},
	{"a moment without a core is not why a straggler is late", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		meet(s, "Allreduce", t+20*ms, t+10*ms, t+20*ms-us)
		s.Rank(1).Last().StarvedBefore = 2 * ms
	}, "late-collective 1* 100 Allreduce", 100, 0},
	{"a collective that one rank holds up", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		meet(s, "Allreduce", t+20*ms, t+15*ms+jitter(t), t+15*ms)
	}, "slow-collective 1* 49 Allreduce", 51, 49},
	{"a collective that is slow for all names no rank", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		meet(s, "Allreduce", t+20*ms, t+14*ms+jitter(t), t+15*ms)
	}, "slow-collective 0 50 Allreduce; slow-collective 1 50 Allreduce; late-collective 1* 10 Allreduce", 60, 50},
	{"a slow path", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		for rank := range int32(2) {
			s.Rank(int(rank)).Post("Send", t+10*ms, t+10*ms+10*us, 1-rank, 0, 60000)
			s.Rank(int(rank)).Post("Recv", t+10*ms+10*us, t+20*ms, 1-rank, 0, 60000)
		}
	}, "backlog 0 100 Recv; backlog 1 100 Recv", 100, 100},
	{"a one-sided call is only timed", 1, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Rank(0).Call("Win_lock", t, t+10*ms)
	}, "unexplained 0 100 Win_lock", 100, 100},
	{"no core while waiting anyway", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		meet(s, "Allreduce", t+20*ms, t+10*ms, t+20*ms-us)
		s.Rank(0).Last().Starved = 5 * ms
	}, "late-collective 1* 100 Allreduce", 100, 0},
	{"another thread computes", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Thread(0, 1).Post("Recv", t+us, t+20*ms-us, 1, 0, 8)
		s.Rank(1).Post("Send", t+20*ms-3*us, t+20*ms-2*us, 0, 0, 8)
		meet(s, "Barrier", t+20*ms, t+20*ms-us, t+20*ms-us)
	}, "", 0, 0},
	{"the other thread sleeps", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Thread(0, 1).Post("Recv", t+5*ms, t+20*ms-us, 1, 0, 8)
		s.Rank(1).Post("Send", t+20*ms-3*us, t+20*ms-2*us, 0, 0, 8)
		meet(s, "Barrier", t+20*ms, t+20*ms-us, t+20*ms-us)
		s.Rank(0).Last().SleptBefore = 16 * ms
	}, "late-sender 1* 150 Send", 150, 0},
	{"a probe waits for the sender", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Rank(0).Post("Probe", t, t+20*ms-2*us, traffic.AnySource, traffic.AnyTag, 0)
		s.Rank(0).Last().Done[0].Peer, s.Rank(0).Last().Done[0].Tag = 1, 7
		s.Rank(0).Post("Recv", t+20*ms-us, t+20*ms, 1, 7, 8)
		s.Rank(1).Post("Send", t+20*ms-4*us, t+20*ms-3*us, 0, 7, 8)
	}, "late-sender 1* 200 Send", 200, 0},
	{"a non-blocking collective", 2, 20 * ms, func(s *script.Script, t traffic.Time) {
		s.Rank(0).Wait("Wait", t+5*ms, t+20*ms, s.Rank(0).Post("Iallreduce", t, t+us, traffic.None, 0, 8))
		s.Rank(1).Wait("Wait", t+20*ms-4*us, t+20*ms, s.Rank(1).Post("Iallreduce", t+20*ms-5*us, t+20*ms-4*us, traffic.None, 0, 8))
	}, "late-collective 1* 150 Iallreduce", 150, 0},
}

func TestPatterns(t *testing.T) {
	for _, p := range patterns {
		t.Run(p.name, func(t *testing.T) {
			r := analyze(t, p.program())
			if got := told(r.Run); got != p.findings || millis(r.Run.Lost) != p.lost || millis(r.Gain) != p.maxGain {
				t.Errorf("got %q, %d lost, gain %d\nwant %q, %d lost, gain %d", got, millis(r.Run.Lost), millis(r.Gain), p.findings, p.lost, p.maxGain)
			}
		})
	}
}
