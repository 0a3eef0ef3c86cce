// Package inject turns a logged step into the posts of one process, and makes
// them at the right times.
//
// A [Plan] needs only the requests that its own ranks make or receive, so the
// memory of a process does not follow the size of the job.
package inject

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/transport"
)

// Pace says when a post is due.
type Pace string

// The paces.
const (
	Log  Pace = "log"  // at its logged time
	ASAP Pace = "asap" // at once
	// Causal waits for the receives that had completed before the post in the
	// log, and then keeps the logged gap.
	Causal Pace = "causal"
)

// longest bounds a schedule, so that no sum of times overflows.
const longest = 365 * 24 * time.Hour

// Options shape a plan. All processes of a job must agree on all but Process.
type Options struct {
	Process int32
	// Placement gives the process of each logged rank. With nil, each rank is its own.
	Placement []int32
	Pace      Pace
	TickRate  float64 // Hz
	Speed     float64 // 2 halves every gap; 0 means 1
	// Origin is the logged time at which the replay starts, and Offsets, if not
	// nil, are added to each rank's times to put them on one clock.
	Origin  mpiuse.Ticks
	Offsets []int64
	// SyncLimit is the largest send that uses Issend. With 0, none does.
	SyncLimit int64
	// MaxTag is MPI_TAG_UB, or 0 for no limit.
	MaxTag int32
}

// A Plan is what one process posts in a pass. Its slices are indexed by ID, in
// the order of the log.
type Plan struct {
	Requests []transport.Request
	Posts    []Post
	Pace     Pace
	holds    map[int32][]hold
}

// A Post ties a request to the log.
type Post struct {
	Ref  mpiuse.Ref
	Pair int32 // indexes the pairs that the plan was made from
	// At is its logged time, in nanoseconds since the origin, at the plan's speed.
	At int64
	// known is the time from which posts depend on this receive, or Never.
	known int64
}

// NewPlan plans the ends of pairs that belong to one process.
func NewPlan(step *mpiuse.Step, pairs []mpiuse.Pair, o Options) (*Plan, error) {
	if o.TickRate <= 0 {
		return nil, errors.New("a plan needs the tick rate of the log")
	}
	p := &Plan{Pace: o.Pace, holds: o.holds(step)}
	for i, pair := range pairs {
		for _, ref := range [2]mpiuse.Ref{pair.Send, pair.Recv} {
			if o.process(ref.Rank) == o.Process {
				p.Posts = append(p.Posts, o.post(step, pair, int32(i), ref))
			}
		}
	}
	slices.SortFunc(p.Posts, func(a, b Post) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Ref.Rank, b.Ref.Rank), cmp.Compare(a.Ref.Index, b.Ref.Index))
	})
	if n := len(p.Posts); n > 0 && o.Pace != ASAP && p.Posts[n-1].At >= int64(longest) {
		return nil, errors.New("the step would last over a year; check the tick rate and the speed")
	}
	p.Requests = make([]transport.Request, len(p.Posts))
	for id, post := range p.Posts {
		p.Requests[id] = o.request(step.At(post.Ref))
	}
	if err := p.fitTags(step, pairs, o); err != nil {
		return nil, fmt.Errorf("process %d: %w", o.Process, err)
	}
	return p, nil
}

func (o *Options) process(rank int32) int32 {
	if o.Placement == nil {
		return rank
	}
	return o.Placement[rank]
}

// at converts a rank's logged time to the schedule's.
func (o *Options) at(rank int32, t mpiuse.Ticks) int64 {
	ticks := float64(t - o.Origin)
	if o.Offsets != nil {
		ticks += float64(o.Offsets[rank])
	}
	return int64(min(max(0, ticks*1e9/o.TickRate/cmp.Or(o.Speed, 1)), float64(longest)))
}

func (o *Options) post(step *mpiuse.Step, pair mpiuse.Pair, index int32, ref mpiuse.Ref) Post {
	r := step.At(ref)
	post := Post{Ref: ref, Pair: index, At: o.at(ref.Rank, r.Posted), known: transport.Never}
	if !r.Send && r.Done != mpiuse.Never {
		// A post may depend only on a message whose two ends were posted strictly
		// before it. Every wait then points back in time, and no cycle can form,
		// whatever the log's clocks or rows claim.
		sent := o.at(pair.Send.Rank, step.At(pair.Send).Posted)
		post.known = max(o.at(ref.Rank, r.Done), sent+1, post.At+1)
	}
	return post
}

func (o *Options) request(r *mpiuse.Request) transport.Request {
	op := transport.Irecv
	if r.Send {
		op = transport.Isend
		if o.SyncLimit > 0 && r.Size <= o.SyncLimit {
			op = transport.Issend
		}
	}
	return transport.Request{Size: r.Size, Peer: o.process(r.Peer), Tag: r.Tag, Comm: r.Subtype, Op: op}
}
