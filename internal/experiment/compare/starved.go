package compare

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// Other work on the machine can slow every pass of a launch several times over,
// which no spread between its passes reveals. The time that threads spent waiting
// for a core does, and so bounds what the launch would have measured in peace.

// watchStarvation returns a slice that fills as the step's passes are loaded. It
// stays zero for a job with more threads than cores, which starves itself.
func watchStarvation(step *traffic.Step) []traffic.Time {
	starved := make([]traffic.Time, step.Passes+step.Warmups)
	if crowded(*step.Setup()) {
		return starved
	}
	load := step.Pass
	step.Pass = func(i int) (*traffic.Pass, error) {
		p, err := load(i)
		if err != nil {
			return nil, err
		}
		var waits interval.Builder
		for _, e := range p.Events {
			waits.Add(e.End-e.Queued, e.End)
		}
		starved[i] = waits.Set().Length()
		return p, nil
	}
	return starved
}

func crowded(s traffic.Setup) bool { return slices.ContainsFunc(s.Processes, traffic.Process.Crowded) }

// leastLeft keeps a pass that was starved throughout from counting as instant.
const leastLeft = 0.02

func (l *Launch) starved(i int) (time, share float64) {
	if i >= len(l.Starved) {
		return 0, 0
	}
	time = float64(l.Starved[i])
	return time, min(1-leastLeft, time/float64(max(1, l.Passes[i].Span)))
}

// A reading takes a metric's value from one pass of a launch.
type reading func(m Metric, l *Launch, i int) float64

func measured(m Metric, l *Launch, i int) float64 { return float64(m.of(l, i)) }

// unstarved is about the least that the pass would have measured with its cores to itself.
func unstarved(m Metric, l *Launch, i int) float64 {
	v := measured(m, l, i)
	time, share := l.starved(i)
	if m.tail || m.part {
		return max(v-time, v*leastLeft)
	}
	return v * (1 - share)
}

// starvedShare is the part of a typical pass in which a thread waited for a core.
func (s Side) starvedShare() float64 {
	var shares []float64
	for _, l := range s.Finished() {
		for i := range l.Passes {
			_, share := l.starved(i)
			shares = append(shares, share)
		}
	}
	if shares == nil {
		return 0
	}
	return median(shares)
}

// interleaved reports whether two sides were launched in turn. Other work then
// falls on both alike, and a side that is starved more has itself to blame.
func interleaved(a, b Side) bool {
	earlier := func(x, y Launch) int { return x.Setup.Started.Compare(y.Setup.Started) }
	if min(len(a.Launches), len(b.Launches)) < leastLaunches {
		return false
	}
	return earlier(slices.MinFunc(a.Launches, earlier), slices.MaxFunc(b.Launches, earlier)) < 0 &&
		earlier(slices.MinFunc(b.Launches, earlier), slices.MaxFunc(a.Launches, earlier)) < 0
}
