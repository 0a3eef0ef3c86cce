package inject_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/transport"
)

func TestPace(t *testing.T) {
	// Rank 0 sends, and rank 1 answers 200 after it has received. The log took 400 over the first message.
	step := logOf(2,
		message{src: 0, dst: 1, sent: 1000, posted: 100, received: 1400},
		message{src: 1, dst: 0, sent: 1600, posted: 1100, received: 1700})
	for _, c := range []struct {
		name string
		inject.Options
		holds []mpiuse.Hold
		want  []int64 // of rank 1
	}{
		{"log", inject.Options{Pace: inject.Log}, nil, []int64{100, 1600}},
		{"twice as fast", inject.Options{Pace: inject.Log, Speed: 2}, nil, []int64{50, 800}},
		{"slow ticks", inject.Options{Pace: inject.Log, TickRate: 1e8}, nil, []int64{1000, 16000}},
		{"origin and offsets", inject.Options{Pace: inject.Log, Origin: 500, Offsets: []int64{0, 30}}, nil, []int64{0, 1130}},
		{"asap", inject.Options{Pace: inject.ASAP}, nil, []int64{0, 0}},
		{"causal", inject.Options{Pace: inject.Causal}, nil, []int64{100, 1200}},
		{"causal, twice as fast", inject.Options{Pace: inject.Causal, Speed: 2}, nil, []int64{50, 600}},
		{"a hold shortens the gap", inject.Options{Pace: inject.Causal}, []mpiuse.Hold{{Rank: 1, From: 1300, To: 1450}}, []int64{100, 1150}},
		{"holds that overlap count once", inject.Options{Pace: inject.Causal},
			[]mpiuse.Hold{{Rank: 1, From: 1480, To: 1520}, {Rank: 1, From: 1450, To: 1500}, {Rank: 1, From: 1460, To: 1470}}, []int64{100, 1130}},
		{"the sender's hold moves the answer", inject.Options{Pace: inject.Causal}, []mpiuse.Hold{{From: 200, To: 900}, {Rank: 7, To: 900}}, []int64{100, 500}},
		{"log pace keeps holds", inject.Options{Pace: inject.Log}, []mpiuse.Hold{{Rank: 1, To: 1500}}, []int64{100, 1600}},
	} {
		step.Holds = c.holds
		if got := (&job{Options: c.Options}).run(t, step)[1].postTimes(); !slices.Equal(got, c.want) {
			t.Errorf("%s: rank 1 posted at %v, want %v", c.name, got, c.want)
		}
	}
}

func TestSlowCalls(t *testing.T) {
	step := logOf(1,
		message{sent: 0, posted: 1 * ms, received: mpiuse.Never},
		message{sent: 20 * ms, posted: 21 * ms, received: mpiuse.Never})
	for pace, want := range map[inject.Pace][]int64{
		inject.Log:    {0, 3 * ms, 20 * ms, 23 * ms},                      // catches up
		inject.Causal: {0, 4*ms - 20_000, 26*ms - 40_000, 30*ms - 60_000}, // keeps the gaps, less the cost of an ordinary call
	} {
		if got := (&job{Options: inject.Options{Pace: pace}, callCost: 3 * ms}).run(t, step)[0].postTimes(); !slices.Equal(got, want) {
			t.Errorf("%s: posted at %v, want %v", pace, got, want)
		}
	}
}

func TestPostIsBounded(t *testing.T) {
	step := logOf(1, make([]message, 50)...)
	plan, err := inject.NewPlan(step, match(t, step), inject.Options{Pace: inject.ASAP, TickRate: 1})
	must(t, err)
	in := plan.Injectors(1, nil)[0]
	in.Prepare(transport.NewLoopback(plan.Requests).Port(0), make([]transport.Record, 100))
	in.Start(start)
	for _, c := range []struct{ now, limit, want int }{{start - 1, 9, 0}, {start, 3, 3}, {start, 999, inject.Burst}, {start, 999, 97 - inject.Burst}} {
		if in.Finished() {
			t.Fatal("finished with posts left")
		}
		if ids, err := in.Post(int64(c.now), c.limit); err != nil || len(ids) != c.want {
			t.Fatalf("%+v: %d posts, %v", c, len(ids), err)
		}
	}
	if !in.Finished() || in.Due() != transport.Never {
		t.Error("not finished after the last post")
	}
}

func TestAnyLogReplays(t *testing.T) {
	for _, pace := range []inject.Pace{inject.Causal, inject.Log, inject.ASAP} {
		t.Run(string(pace), rapid.MakeCheck(func(t *rapid.T) {
			ranks := rapid.IntRange(1, 4).Draw(t, "ranks")
			j := &job{injectors: rapid.IntRange(1, 3).Draw(t, "injectors"), window: rapid.IntRange(0, 3).Draw(t, "window")}
			j.Pace, j.Speed = pace, rapid.SampledFrom([]float64{1, 0.3, 5000}).Draw(t, "speed")
			j.MaxTag = rapid.SampledFrom([]int32{0, 32767}).Draw(t, "max tag")
			j.Origin = mpiuse.Ticks(rapid.IntRange(0, 4000).Draw(t, "origin"))
			j.Offsets = rapid.SliceOfN(rapid.Int64Range(0, 5000), ranks, ranks).Draw(t, "offsets")
			if rapid.Bool().Draw(t, "fold") {
				j.Placement = rapid.SliceOfN(rapid.Int32Range(0, int32(ranks-1)/2), ranks, ranks).Draw(t, "placement")
			}
			for _, p := range j.run(t, tangledLog(t, ranks)) {
				checkRequests(t, p)
				checkOrder(t, p)
			}
		}))
	}
}

func checkRequests(t *rapid.T, p *process) {
	j := p.job
	if j.window > 0 && p.peak > j.window {
		t.Fatalf("%d sends were in flight in a window of %d", p.peak, j.window)
	}
	for id, r := range p.Requests {
		switch record, logged := p.records[id], p.view.At(p.Posts[id].Ref); {
		case !logged.Send && record.Length != logged.Size:
			t.Fatalf("receive %d got message %d, not %d", id, record.Length, logged.Size)
		case record.Enter < record.Due || j.Pace == inject.Log && record.Due != start+p.Posts[id].At:
			t.Fatalf("request %d, logged at %d, has %+v", id, p.Posts[id].At, record)
		case j.MaxTag > 0 && r.Tag > j.MaxTag, j.MaxTag == 0 && j.Placement == nil && r.Tag != logged.Tag:
			t.Fatalf("tag %d became %d", logged.Tag, r.Tag)
		}
	}
}

// checkOrder holds each envelope to one logged envelope, one injector and the log's order.
func checkOrder(t *rapid.T, p *process) {
	last, lastOfRank := map[transport.Request]transport.ID{}, map[int32]int32{}
	for _, id := range p.order {
		envelope, ref := p.Requests[id], p.Posts[id].Ref
		envelope.Size = 0
		if before, ok := last[envelope]; ok {
			earlier := p.Posts[before].Ref
			a, b := p.view.At(earlier), p.view.At(ref)
			if earlier.Rank != ref.Rank || a.Peer != b.Peer || a.Tag != b.Tag || earlier.Index > ref.Index || p.poster[before] != p.poster[id] {
				t.Fatalf("%+v took %+v from injector %d, then %+v from %d", envelope, earlier, p.poster[before], ref, p.poster[id])
			}
		}
		if p.job.injectors == 1 && p.job.window == 0 && ref.Index < lastOfRank[ref.Rank] {
			t.Fatalf("%+v was posted after request %d of its rank", ref, lastOfRank[ref.Rank])
		}
		last[envelope], lastOfRank[ref.Rank] = id, ref.Index
	}
}

func TestWindowAndInjectorsAreUsed(t *testing.T) {
	var messages []message
	for tag := range int32(40) {
		messages = append(messages, message{dst: 1, tag: tag, posted: 1000})
	}
	for window, want := range map[int]int{0: 40, 5: 5} {
		p := (&job{Options: inject.Options{Pace: inject.Log}, window: window, injectors: 3}).run(t, logOf(2, messages...))[0]
		if used := slices.Compact(slices.Sorted(slices.Values(p.poster))); p.peak != want || len(used) != 3 {
			t.Errorf("window %d: %d sends in flight, from injectors %v", window, p.peak, used)
		}
	}
}
