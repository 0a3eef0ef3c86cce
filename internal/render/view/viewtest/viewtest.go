// Package viewtest makes up steps for the tests of every view.
package viewtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

// Hostile is a name that would act, if a view failed to treat it as text.
const Hostile = `=1+1,"</script><script>window.ran=1</script><img src=x>` + "\x1b\n世"

// Log returns a seeded step with transits from 0 to about a second.
func Log(ranks, subtypes, messages int) *traffic.Step {
	random := rand.New(rand.NewPCG(uint64(ranks), uint64(messages)))
	spread := func(decades float64) float64 { return math.Pow(10, decades*random.Float64()*random.Float64()) }
	pass := &traffic.Pass{Stop: traffic.Never, Messages: make([]traffic.Message, messages)}
	for i := range pass.Messages {
		src := random.IntN(ranks)
		m := traffic.Message{
			Src: int32(src), Dst: int32((src + int(spread(math.Log10(float64(ranks))))) % ranks), Tag: int32(i),
			Subtype: uint16(random.IntN(subtypes)), Size: int64(spread(7)) - 1,
		}
		m.Send.Posted = traffic.Time(1e8 + random.Int64N(2e9))
		m.Recv.Posted = m.Send.Posted + 1e5 - traffic.Time(spread(8))
		m.Recv.Done = m.Ready() + 1000*traffic.Time(spread(6)-1)
		m.Send.Done = m.Ready() + traffic.Time(spread(7))
		pass.Messages[i] = m
	}
	s := &traffic.Step{Number: 7, Ranks: ranks, Unit: traffic.Nanoseconds, Passes: 1}
	s.Pass = func(int) (*traffic.Pass, error) { return pass, nil }
	for i := range subtypes {
		s.Subtypes = append(s.Subtypes, fmt.Sprintf("kind%d", i))
	}
	return s
}

// Replay returns a replay of three passes of Log's traffic, each faster than the
// one before, in which rank 0's pool changes.
func Replay(ranks, subtypes, messages int) *traffic.Step {
	logged := Log(ranks, subtypes, messages)
	s := *logged
	s.Passes, s.Hosts = 3, make([]string, ranks)
	for rank := range s.Hosts {
		s.Hosts[rank] = fmt.Sprintf("node%d", rank/2)
	}
	s.Original = func() (*traffic.Step, error) { return logged, nil }
	s.Replay = &traffic.Replay{
		Setup: traffic.Setup{MPI: traffic.Library{Family: "mpich", Version: "Some MPI 1.0"}, Command: []string{"mpistalls", "replay"}},
		Idle: traffic.Idle{
			Local:  traffic.Curve{{Size: 8, Time: 300}, {Size: 1 << 20, Time: 100_000}},
			Remote: traffic.Curve{{Size: 8, Time: 2000}, {Size: 1 << 20, Time: 400_000}},
		},
	}
	passes := make([]*traffic.Pass, s.Passes)
	for i := range passes {
		passes[i] = replayed(Pass(logged, 0), traffic.Time(2+i))
	}
	s.Pass = func(i int) (*traffic.Pass, error) { return passes[i], nil }
	return &s
}

func replayed(logged *traffic.Pass, speedUp traffic.Time) *traffic.Pass {
	p := &traffic.Pass{Stop: traffic.Never, Events: []traffic.Event{
		{Kind: traffic.MoveToRecv, Start: 4e8, End: 4e8, Message: -1, Value: 3},
		{Kind: traffic.TestCall, Start: 5e8, End: 7e8, Message: -1},
		{Kind: traffic.Resize, Start: 9e8, End: 9e8, Message: -1, Value: 5},
		{Kind: traffic.MoveToSend, Start: 15e8, End: 15e8, Message: -1, Value: 2},
	}}
	calls := func(e traffic.End) traffic.Calls {
		return traffic.Calls{Due: e.Posted - 50, Returned: e.Posted + 100, Missed: e.Done - 90, Tested: e.Done - 40, Tests: 12}
	}
	for _, m := range logged.Messages {
		m.Recv.Done = m.Ready() + 300 + m.Transit()/speedUp
		m.Send.Done, m.Sync = m.Send.Done+300, m.Size <= 4096
		p.Messages, p.Details = append(p.Messages, m), append(p.Details, traffic.Detail{Send: calls(m.Send), Recv: calls(m.Recv)})
	}
	return p
}

// Break has the last pass stop at a time, so that nothing later ever happens.
func Break(s *traffic.Step, stop traffic.Time) *traffic.Step {
	p := Pass(s, s.Passes-1)
	cut := func(times ...*traffic.Time) {
		for _, t := range times {
			if *t > stop {
				*t = traffic.Never
			}
		}
	}
	for i := range p.Messages {
		m := &p.Messages[i]
		cut(&m.Send.Posted, &m.Send.Done, &m.Recv.Posted, &m.Recv.Done)
	}
	for i := range p.Details {
		for _, c := range []*traffic.Calls{&p.Details[i].Send, &p.Details[i].Recv} {
			cut(&c.Returned, &c.Missed, &c.Tested)
		}
	}
	p.Stop = stop
	return s
}

// Pass returns a made-up step's pass, which a test may change.
func Pass(s *traffic.Step, i int) *traffic.Pass {
	p, _ := s.Pass(i) // it is in memory
	return p
}

// Cases returns the kinds of step that every view must cope with, by name.
func Cases() map[string]*traffic.Step {
	ticks, zero, lone, hostile := Log(3, 2, 200), Log(2, 1, 20), Log(4, 2, 40), Replay(2, 2, 50)
	ticks.Unit = traffic.Ticks
	for i := range Pass(zero, 0).Messages {
		m := &Pass(zero, 0).Messages[i]
		m.Send, m.Recv = traffic.End{}, traffic.End{}
	}
	never := traffic.End{Posted: traffic.Never, Done: traffic.Never}
	Pass(lone, 0).Lone = []traffic.Message{
		{Src: 3, Dst: 1, Size: 8, Send: never, Recv: traffic.End{Posted: 2e8, Done: traffic.Never}},
		{Src: 0, Dst: 3, Size: 8, Send: traffic.End{Posted: 2e8, Done: 3e8}, Recv: never},
	}
	hostile.Subtypes[0], hostile.Subtypes[1], hostile.Hosts[0] = Hostile, "<script>", Hostile
	hostile.Notes, hostile.Replay.Setup.MPI.Version = []string{Hostile}, Hostile
	return map[string]*traffic.Step{
		"empty": Log(1, 1, 0), "one": Log(2, 1, 1), "ticks": ticks, "zero": zero, "lone": lone, "hostile": hostile,
		"wide": Log(1024, 36, 3000), "replay": Replay(4, 3, 500),
		"broken": Break(Replay(4, 3, 500), 8e8), "stillborn": Break(Replay(2, 1, 5), 0),
	}
}

// Analyze returns the step's report at the default threshold.
func Analyze(t testing.TB, s *traffic.Step) *analysis.Report {
	t.Helper()
	r, err := prose.Analyze(s, analysis.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}
