// Package viewtest makes up steps for the tests of every view.
package viewtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mpistalls/mpistalls/internal/stall"
	"github.com/mpistalls/mpistalls/internal/trace"
)

// Hostile is a name that would act, if a view failed to treat it as text.
const Hostile = `=1+1,"</script><script>window.ran=1</script><img src=x>` + "\x1b\n世"

// Log returns a seeded step with transits from 0 to about a second.
func Log(ranks, subtypes, messages int) *trace.Step {
	random := rand.New(rand.NewPCG(uint64(ranks), uint64(messages)))
	spread := func(decades float64) float64 { return math.Pow(10, decades*random.Float64()*random.Float64()) }
	pass := &trace.Pass{Stop: trace.Never, Messages: make([]trace.Message, messages)}
	for i := range pass.Messages {
		src := random.IntN(ranks)
		m := trace.Message{
			Src: int32(src), Dst: int32((src + int(spread(math.Log10(float64(ranks))))) % ranks), Tag: int32(i),
			Subtype: uint16(random.IntN(subtypes)), Size: int64(spread(7)) - 1,
		}
		m.Send.Posted = trace.Time(1e8 + random.Int64N(2e9))
		m.Recv.Posted = m.Send.Posted + 1e5 - trace.Time(spread(8))
		m.Recv.Done = m.Ready() + 1000*trace.Time(spread(6)-1)
		m.Send.Done = m.Ready() + trace.Time(spread(7))
		pass.Messages[i] = m
	}
	s := &trace.Step{Number: 7, Ranks: ranks, Unit: trace.Nanoseconds, Passes: 1}
	s.Pass = func(int) (*trace.Pass, error) { return pass, nil }
	for i := range subtypes {
		s.Subtypes = append(s.Subtypes, fmt.Sprintf("kind%d", i))
	}
	return s
}

// Replay returns a replay of three passes of Log's traffic, each faster than the
// one before, in which rank 0's pool changes.
func Replay(ranks, subtypes, messages int) *trace.Step {
	logged := Log(ranks, subtypes, messages)
	s := *logged
	s.Passes, s.Hosts = 3, make([]string, ranks)
	for rank := range s.Hosts {
		s.Hosts[rank] = fmt.Sprintf("node%d", rank/2)
	}
	s.Replay = &trace.Replay{
		Original: func() (*trace.Step, error) { return logged, nil },
		Setup:    trace.Setup{MPI: trace.Library{Family: "mpich", Version: "Some MPI 1.0"}, Command: []string{"mpistalls", "replay"}},
		Idle: trace.Idle{
			Local:  trace.Curve{{Size: 8, Time: 300}, {Size: 1 << 20, Time: 100_000}},
			Remote: trace.Curve{{Size: 8, Time: 2000}, {Size: 1 << 20, Time: 400_000}},
		},
	}
	passes := make([]*trace.Pass, s.Passes)
	for i := range passes {
		passes[i] = replayed(Pass(logged, 0), trace.Time(2+i))
	}
	s.Pass = func(i int) (*trace.Pass, error) { return passes[i], nil }
	return &s
}

func replayed(logged *trace.Pass, speedUp trace.Time) *trace.Pass {
	p := &trace.Pass{Stop: trace.Never, Events: []trace.Event{
		{Kind: trace.MoveToRecv, Start: 4e8, End: 4e8, Message: -1, Value: 3},
		{Kind: trace.TestCall, Start: 5e8, End: 7e8, Message: -1},
		{Kind: trace.Resize, Start: 9e8, End: 9e8, Message: -1, Value: 5},
		{Kind: trace.MoveToSend, Start: 15e8, End: 15e8, Message: -1, Value: 2},
	}}
	calls := func(e trace.End) trace.Calls {
		return trace.Calls{Due: e.Posted - 50, Returned: e.Posted + 100, Missed: e.Done - 90, Tested: e.Done - 40, Tests: 12}
	}
	for _, m := range logged.Messages {
		m.Recv.Done = m.Ready() + 300 + m.Transit()/speedUp
		m.Send.Done, m.Sync = m.Send.Done+300, m.Size <= 4096
		p.Messages, p.Details = append(p.Messages, m), append(p.Details, trace.Detail{Send: calls(m.Send), Recv: calls(m.Recv)})
	}
	return p
}

// Break has the last pass stop at a time, so that nothing later ever happens.
func Break(s *trace.Step, stop trace.Time) *trace.Step {
	p := Pass(s, s.Passes-1)
	cut := func(times ...*trace.Time) {
		for _, t := range times {
			if *t > stop {
				*t = trace.Never
			}
		}
	}
	for i := range p.Messages {
		m := &p.Messages[i]
		cut(&m.Send.Posted, &m.Send.Done, &m.Recv.Posted, &m.Recv.Done)
	}
	for i := range p.Details {
		for _, c := range []*trace.Calls{&p.Details[i].Send, &p.Details[i].Recv} {
			cut(&c.Returned, &c.Missed, &c.Tested)
		}
	}
	p.Stop = stop
	return s
}

// Pass returns a made-up step's pass, which a test may change.
func Pass(s *trace.Step, i int) *trace.Pass {
	p, _ := s.Pass(i) // it is in memory
	return p
}

// Cases returns the kinds of step that every view must cope with, by name.
func Cases() map[string]*trace.Step {
	ticks, zero, lone, hostile := Log(3, 2, 200), Log(2, 1, 20), Log(4, 2, 40), Replay(2, 2, 50)
	ticks.Unit = trace.Ticks
	for i := range Pass(zero, 0).Messages {
		m := &Pass(zero, 0).Messages[i]
		m.Send, m.Recv = trace.End{}, trace.End{}
	}
	never := trace.End{Posted: trace.Never, Done: trace.Never}
	Pass(lone, 0).Lone = []trace.Message{
		{Src: 3, Dst: 1, Size: 8, Send: never, Recv: trace.End{Posted: 2e8, Done: trace.Never}},
		{Src: 0, Dst: 3, Size: 8, Send: trace.End{Posted: 2e8, Done: 3e8}, Recv: never},
	}
	hostile.Subtypes[0], hostile.Subtypes[1], hostile.Hosts[0] = Hostile, "<script>", Hostile
	hostile.Notes, hostile.Replay.Setup.MPI.Version = []string{Hostile}, Hostile
	return map[string]*trace.Step{
		"empty": Log(1, 1, 0), "one": Log(2, 1, 1), "ticks": ticks, "zero": zero, "lone": lone, "hostile": hostile,
		"wide": Log(1024, 36, 3000), "replay": Replay(4, 3, 500),
		"broken": Break(Replay(4, 3, 500), 8e8), "stillborn": Break(Replay(2, 1, 5), 0),
	}
}

// Analyze returns the step's report at the default threshold.
func Analyze(t testing.TB, s *trace.Step) *stall.Report {
	t.Helper()
	r, err := stall.Analyze(s, stall.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}
