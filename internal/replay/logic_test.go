//go:build linux && cgo

package replay

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/internal/replay/payload"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/transport"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestWhenTheWatchdogGivesUp(t *testing.T) {
	const tick, never = 100 * time.Millisecond, -1
	for name, c := range map[string]struct {
		each     func(h *tracefile.Header)
		blocking bool
		ticks    int
		stuck    bool
	}{
		"no progress":           {each: func(*tracefile.Header) {}, ticks: 10},
		"a slow start of MPI":   {each: func(*tracefile.Header) {}, blocking: true, ticks: 60},
		"progress":              {each: func(h *tracefile.Header) { h.Threads[1].Progress++ }, ticks: never},
		"a gap in the schedule": {each: func(h *tracefile.Header) { h.Threads[0].NextDue = mpi.Now() + 1e12 }, ticks: never},
		"nothing left to post":  {each: func(h *tracefile.Header) { h.Threads[0].NextDue = transport.Never }, ticks: 10},
		"one thread inside a call while another gets on": {
			each: func(h *tracefile.Header) { h.Threads[0].Inside, h.Threads[1].Progress = 1, h.Threads[1].Progress+1 }, ticks: 10, stuck: true},
	} {
		d := &watchdog{Options: Options{Timeout: time.Second}, net: &control.Net{}, header: &tracefile.Header{}, phase: phase{blocking: c.blocking}}
		ticks := never
		for n := 1; n <= 200 && ticks == never; n++ {
			if c.each(d.header); d.look(tick) != nil {
				ticks = n
			}
		}
		same(t, name, []any{ticks, d.header.Stuck > 0}, []any{c.ticks, c.stuck})
	}
}

func TestThreadsFollowTheCores(t *testing.T) {
	hosts := []host.Info{{Machine: "a", CPUs: []int{0, 1, 2}}, {Machine: "b", CPUs: []int{0, 1, 2}}, {Machine: "b", CPUs: []int{0, 1, 2}}}
	for threads, want := range map[Threads][]int{Auto: {3, 1, 1}, Own: {3, 3, 3}, Shared: {1, 1, 1}} {
		p := &process{Options: Options{Threads: threads, Engine: engine.Config{Model: engine.Pollers}}, world: &mpi.World{}}
		var got []int
		for _, own := range p.describe(hosts).Processes {
			got = append(got, own.Threads)
		}
		same(t, string(threads), got, want)
	}
}

func TestWrongPayloadsAreListed(t *testing.T) {
	requests := []transport.Request{{Size: 100}, {Size: 100}, {Size: 100}, {Size: 100}, {Size: 100, Op: transport.Isend}}
	arena, err := payload.NewArena(requests, false)
	if err != nil {
		t.Fatal(err)
	}
	p := &process{arena: arena}
	p.plan, p.seeds = &inject.Plan{Requests: requests}, []payload.Seed{1, 2, 3, 4, 5}
	p.fill()
	for id := range transport.ID(3) { // The fourth is never delivered.
		p.seeds[id].Fill(arena.Buffer(id))
	}
	arena.Buffer(1)[57]++
	pass := &tracefile.Pass{PassHeader: &tracefile.PassHeader{}, Records: []transport.Record{{Length: 100}, {Length: 100}, {Length: 99}, {Length: 100}, {}}}
	p.check(pass)
	same(t, "corruptions", pass.Corruptions[:pass.Corrupted],
		[]tracefile.Corruption{{Request: 1, Offset: 57, Length: 100}, {Request: 2, Offset: 99, Length: 99}, {Request: 3, Length: 100}})
	same(t, "the first wrong byte of a buffer that is ready for the next pass", p.seeds[0].Check(arena.Buffer(0)), 0)
}

func TestOptionsThatCannotRunAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"--speed":        func(o *Options) { o.Speed = 0 },
		"--repeat":       func(o *Options) { o.Repeat = 0 },
		"--to must lie":  func(o *Options) { o.From, o.To = 2, 1 },
		"--timeout":      func(o *Options) { o.Timeout = time.Millisecond },
		"--model single": func(o *Options) { o.Engine.Model, o.Threads = engine.Single, Own },
		"--window":       func(o *Options) { o.Engine.Window = -1 },
	} {
		o := Options{Speed: 1, Repeat: 1, Timeout: time.Second}
		same(t, "the defaults", o.Check(), nil)
		if change(&o); o.Check() == nil || !strings.Contains(o.Check().Error(), want) {
			t.Errorf("want an error about %s, got %v", want, o.Check())
		}
	}
}
