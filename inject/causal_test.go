package inject_test

import (
	"slices"
	"testing"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
)

const ms = 1_000_000

func TestCausalPaceKeepsComputingAndWaitsAnew(t *testing.T) {
	// Rank 1 posts its receive at 0, and rank 0 sends at 10 ms. Rank 1 answers 1 ms after it has seen the message.
	for _, c := range []struct {
		name     string
		noticed  mpiuse.Ticks
		transit  int64
		holds    []mpiuse.Hold
		answered int64
	}{
		{"it computed on after the arrival", 40 * ms, 0, nil, 41 * ms},
		{"computing hides a slower link", 40 * ms, 20 * ms, nil, 41 * ms},
		{"but not one that outlasts it", 40 * ms, 50 * ms, nil, 61 * ms},
		{"it waited, and the link is faster", 10*ms + inject.Prompt, 0, nil, 11 * ms},
		{"it waited, and the link is slower", 10*ms + inject.Prompt, 5 * ms, nil, 16 * ms},
		{"it waited for a sender that MPI held up", 10*ms + 100, 0, []mpiuse.Hold{{From: 2 * ms, To: 9 * ms}}, 4 * ms},
		{"MPI held the sender up inside the send", 40 * ms, 0, []mpiuse.Hold{{From: 10 * ms, To: 40 * ms}}, 11 * ms},
		{"MPI held it up in a test", 40 * ms, 0, []mpiuse.Hold{{Rank: 1, From: 5 * ms, To: 40 * ms}}, 11 * ms},
	} {
		step := logOf(2, message{dst: 1, sent: 10 * ms, received: c.noticed}, message{src: 1, sent: c.noticed + ms, received: mpiuse.Never})
		step.Holds = c.holds
		j := &job{Options: inject.Options{Pace: inject.Causal}, transit: func(int64) int64 { return c.transit }}
		if got := j.run(t, step)[1].postTimes(); !slices.Equal(got, []int64{0, c.answered}) {
			t.Errorf("%s: rank 1 posted at %v, want 0 and %d", c.name, got, c.answered)
		}
	}
}

func TestCausalPaceOnRealSteps(t *testing.T) {
	for run, numbers := range map[string][]int{"gravity-2": {2, 6, 14, 16}, "sedov-2": {0, 16, 24}} {
		logs, err := mpiuse.Open([]string{"../testdata/" + run}, mpiuse.Options{})
		must(t, err)
		for _, number := range numbers {
			step, err := logs.Read(number)
			must(t, err)
			o := inject.Options{Pace: inject.Causal, TickRate: logs.Run.TickRate, Origin: mpiuse.Never}
			o.Offsets, _, _ = align.Offsets(2, align.BoundsOf(2, align.Raw(step, match(t, step), nil).Messages))
			var end mpiuse.Ticks
			for rank, own := range step.Requests {
				for _, r := range own {
					offset := mpiuse.Ticks(o.Offsets[rank])
					o.Origin, end = min(o.Origin, r.Posted+offset), max(end, r.Done+offset)
				}
			}
			share := func(j job) float64 {
				j.run(t, step)
				return float64(j.now-start) / (float64(end-o.Origin) * 1e9 / o.TickRate)
			}
			memory := func(size int64) int64 { return 2000 + size/3 }
			if got := share(job{Options: o, transit: memory, callCost: 1000}); got < 0.95 || got > 1.05 {
				t.Errorf("%s step %d took %.2f of its logged span over shared memory", run, number, got)
			}
			if got := share(job{Options: o, transit: func(int64) int64 { return 500 * ms }}); got < 1.5 {
				t.Errorf("%s step %d took only %.2f of its logged span over a slow link", run, number, got)
			}
			if got := share(job{Options: o, transit: memory, callCost: ms}); got < 1.3 {
				t.Errorf("%s step %d took only %.2f of its logged span with slow posts", run, number, got)
			}
		}
	}
}
