//go:build linux && cgo

package suite

import (
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/traffic"
)

// A trial is one process's part in a row. It has no steps for a bystander.
type trial struct {
	row bench.Row
	// once is repeated, and holds two stamps where this process has the clock.
	before, once, after steps
	// per is how many messages lie between the stamps, one after another.
	per int64
}

// repeat runs a trial n times after some untimed ones, and returns the stamps.
func (c *caller) repeat(t *trial, warm, n int) []int64 {
	if len(t.once) == 0 {
		return nil
	}
	stamps := make([]int64, 2*max(n, 1))
	for i := range stamps { // No page may be touched for the first time while timing.
		stamps[i] = 1
	}
	once := c.batched(t.once)
	c.run(t.before, nil)
	for range warm {
		once(stamps[:0])
	}
	stamps = stamps[:0]
	for range n {
		stamps = once(stamps)
	}
	c.run(t.after, nil)
	return stamps
}

func (t *trial) samples(stamps []int64) []traffic.Time {
	samples := make([]traffic.Time, len(stamps)/2)
	for i := range samples {
		samples[i] = traffic.Time((stamps[2*i+1] - stamps[2*i] + t.per/2) / t.per)
	}
	return samples
}

// A tempo is how often a trial is run in a pass.
type tempo struct {
	Warm, Count int
	Each        time.Duration
}

// tempo runs a trial until it knows how often it fits into a time. slowest gives
// all of its processes the same figure: the largest of theirs.
func (c *caller) tempo(t *trial, fill time.Duration, slowest func(traffic.Time) traffic.Time) tempo {
	// The second pilot takes about this long. Past mostSamples, more would only cost memory.
	const pilot, mostPilots, mostSamples = time.Millisecond, 100, 200_000
	quickest := func(warm, n int) time.Duration {
		var each traffic.Time
		if stamps := c.repeat(t, warm, n); len(stamps) > 0 {
			// A collective's stamps leave out the barrier before it, so count from one end to the next.
			each = traffic.Time(stamps[len(stamps)-1] - stamps[0])
			for i := 3; i < len(stamps); i += 2 {
				each = min(each, traffic.Time(stamps[i]-stamps[i-2]))
			}
		}
		return time.Duration(max(1, slowest(each)))
	}
	each := quickest(0, 2)
	if each < fill {
		each = quickest(1, min(mostPilots, 3+int(pilot/each)))
	}
	count := int(min(mostSamples, max(1, fill/each)))
	if each > fill { // So long a transfer warms up by itself.
		return tempo{0, count, each}
	}
	return tempo{max(1, count/10), count, each}
}

const passes = bench.Passes

// measure runs the trials of a test, which get slower from one to the next. Process 0 gets
// their rows, in which combine has made one series of samples from those of all ranks.
func (p *process) measure(trials []trial, combine func([][]traffic.Time) []traffic.Time) (test bench.Test) {
	// The rows end with the first of which one sample takes this many times a row's share.
	const tooSlow = 2
	var tempos []tempo
	var planned time.Duration
	for i := range trials {
		t := p.tempo(&trials[i], p.Time/passes, p.slowest)
		tempos, planned = append(tempos, t), planned+time.Duration(t.Warm+t.Count)*t.Each
		if t.Each > tooSlow*max(p.Time, DefaultTime) && len(p.Sizes) == 0 && i+1 < len(trials) {
			trials, test.Cut = trials[:i+1], true
			break
		}
	}
	taken := make([][passes][]traffic.Time, len(trials))
	for pass := range passes {
		p.dog.expect(2 * planned) // A pilot finds the quickest, and not the usual.
		for i := range trials {
			taken[i][pass] = trials[i].samples(p.repeat(&trials[i], tempos[i].Warm, tempos[i].Count))
		}
		p.net.Barrier()
	}
	for i, t := range trials {
		p.dog.expect(0)
		if all := control.Gather(p.net, taken[i]); all != nil {
			var combined [passes][]traffic.Time
			for pass := range combined {
				var byRank [][]traffic.Time
				for _, own := range all {
					byRank = append(byRank, own[pass])
				}
				combined[pass] = combine(byRank)
			}
			t.row.SetTimes(combined[:]...)
			test.Rows = append(test.Rows, t.row)
		}
	}
	return test
}

// slowest gives every process the largest of their times.
func (p *process) slowest(own traffic.Time) traffic.Time {
	longest := control.Broadcast(p.net, slices.Max(append(control.Gather(p.net, own), 0)))
	p.dog.expect(time.Duration(8 * longest)) // The next size takes longer.
	return longest
}

// pooled takes the samples of all ranks as they are.
func pooled(byRank [][]traffic.Time) []traffic.Time { return slices.Concat(byRank...) }

// lastToFinish takes the slowest rank's time of each repeat.
func lastToFinish(byRank [][]traffic.Time) []traffic.Time {
	worst := slices.MaxFunc(byRank, func(a, b []traffic.Time) int { return len(a) - len(b) })
	for _, own := range byRank {
		for i, t := range own {
			worst[i] = max(worst[i], t)
		}
	}
	return worst
}
