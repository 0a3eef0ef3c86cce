// Package synth makes up logs in SWIFT's format: plain patterns of traffic, and
// copies of a real step at another scale. It works one rank at a time, so its
// memory does not grow with the job.
package synth

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/mpiuse"
)

// MaxRequests bounds the requests of one rank in one step, which are all in memory.
const MaxRequests = 20_000_000

// Options shape a log.
type Options struct {
	Ranks    int
	Messages int           // that each sending rank sends in a step
	Size     Sizes         // the zero value is the pattern's own default
	Gap      time.Duration // between the posts of a rank
	Seed     uint64
}

func (o Options) check() error {
	switch {
	case o.Ranks < 2 || o.Ranks > mpiuse.MaxRanks:
		return fmt.Errorf("--ranks is %d; expected 2 to %d", o.Ranks, mpiuse.MaxRanks)
	case o.Messages < 0 || o.Messages > MaxRequests:
		return fmt.Errorf("--messages is %d; expected 1 to %d", o.Messages, MaxRequests)
	case o.Gap < 0 || o.Gap > time.Minute:
		return fmt.Errorf("--gap is %v; expected 0 to 1m", o.Gap)
	}
	return nil
}

func checkLoad(requests int, span float64) error {
	if requests > MaxRequests {
		return fmt.Errorf("one rank would have %d requests, past the limit of %d; lower --messages or --ranks", requests, MaxRequests)
	}
	if span > float64(mpiuse.MaxTicks) {
		return fmt.Errorf("the step would last more than the limit of %g ticks; lower --messages, --gap or --size", float64(mpiuse.MaxTicks))
	}
	return nil
}

// A Log is traffic that is ready to be written.
type Log struct {
	// TickRate is in Hz. It is 1e9, unless the log copies one whose rate is unknown.
	TickRate float64

	ranks    int
	first    int // the number of the first step
	subtypes []mpiuse.Subtype
	// begin returns a function that appends a rank's requests in a step, in any order.
	begin func(step int) func(requests []mpiuse.Request, rank int) []mpiuse.Request
}

// Ranks counts the idle ranks too.
func (l *Log) Ranks() int { return l.ranks }

// each passes use every rank's requests in posting order. They are valid during the call.
func (l *Log) each(step int, use func(rank int, requests []mpiuse.Request) error) error {
	var requests []mpiuse.Request
	fill := l.begin(step)
	for rank := range l.ranks {
		requests = fill(requests[:0], rank)
		slices.SortFunc(requests, func(a, b mpiuse.Request) int {
			if a.Posted != b.Posted {
				return cmp.Compare(a.Posted, b.Posted)
			}
			if a.Send == b.Send {
				return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Peer, b.Peer))
			}
			if a.Send {
				return 1
			}
			return -1
		})
		if err := use(rank, requests); err != nil {
			return err
		}
	}
	return nil
}

// Write writes steps as one concatenated log. It calls progress, if not nil,
// after each rank of each step.
func (l *Log) Write(w io.Writer, steps int, progress func()) error {
	out := mpiuse.NewWriter(w, l.ranks, l.TickRate)
	out.Synthetic = true
	for step := l.first; step < l.first+steps; step++ {
		err := l.each(step, func(rank int, requests []mpiuse.Request) error {
			if progress != nil {
				defer progress()
			}
			return out.WriteRank(step, rank, requests, l.subtypes)
		})
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// transit is the time in nanoseconds of a made-up message: 1 µs, then 10 GB/s.
func transit(size int64) mpiuse.Ticks { return mpiuse.Ticks(1000 + size/10) }

// hash is a random number that both ends of a message can work out alone.
func hash(seed uint64, values ...int) uint64 {
	for _, v := range values {
		seed = (seed^uint64(v))*0x9e3779b97f4a7c15 + 1
		seed = (seed ^ seed>>30) * 0xbf58476d1ce4e5b9
		seed ^= seed >> 27
	}
	return seed * 0x94d049bb133111eb
}
