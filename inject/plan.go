// Package inject turns a step's messages into the posts of one process, and
// makes them at the right times.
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

	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

// Pace says when a post is due.
type Pace = traffic.Pace

// The paces.
const (
	Log  = traffic.PaceLog  // at its logged time
	ASAP = traffic.PaceASAP // at once
	// Causal keeps the gaps between a rank's posts and completed receives, as
	// computing, and waits where a message has not come by then. See [Prompt].
	Causal = traffic.PaceCausal
)

// longest bounds a schedule, so that no sum of times overflows.
const longest = 365 * 24 * time.Hour

// Options shape a plan. All processes of a job must agree on all but Process.
type Options struct {
	Process int32
	// Placement gives the process of each logged rank. With nil, each rank is its own.
	Placement []int32
	Pace      Pace
	Speed     float64 // 2 halves every gap; 0 means 1
	// SyncLimit is the largest send that uses Issend. With 0, none does. Below
	// 0, each message says for itself.
	SyncLimit int64
	// MaxTag is MPI_TAG_UB, or 0 for no limit.
	MaxTag int32

	// The rest is for [NewPlan], which reads ticks.
	TickRate float64 // Hz
	// Origin is the logged time at which the replay starts, and Offsets, if not
	// nil, are added to each rank's times to put them on one clock.
	Origin  mpiuse.Ticks
	Offsets []int64
}

// A Plan is what one process posts in a pass. Its slices are indexed by ID, in
// the order of the log.
type Plan struct {
	Requests []transport.Request
	Posts    []Post
	Pace     Pace
	// For causal pace, by rank: the completed receives in the order that they were noticed,
	// and the time known to be lost inside MPI or without a core.
	receives map[int32][]receive
	lost     map[int32]interval.Set
	prompt   int64 // Prompt, at the plan's speed
}

// A Post ties a request to its message.
type Post struct {
	Ref  mpiuse.Ref // its rank, and its place among that rank's posts
	Pair int32      // indexes the messages or pairs that the plan was made from
	Send bool
	// At is its logged time, in nanoseconds since the origin, at the plan's speed.
	At int64
}

// FromTraffic plans the ends of a pass's messages that belong to one process.
// Their times are nanoseconds since the start of the replay. The pass's events
// are time that was not the program's own, so causal pace leaves them out.
func FromTraffic(pass *traffic.Pass, subtypes []string, o Options) (*Plan, error) {
	p := &Plan{Posts: make([]Post, 0, len(pass.Messages))}
	for i := range pass.Messages {
		m := &pass.Messages[i]
		if o.process(m.Src) == o.Process {
			p.Posts = append(p.Posts, Post{mpiuse.Ref{Rank: m.Src, Index: m.SendOrder}, int32(i), true, o.paced(m.Send.Posted)})
		}
		if o.process(m.Dst) == o.Process {
			p.Posts = append(p.Posts, Post{mpiuse.Ref{Rank: m.Dst, Index: m.RecvOrder}, int32(i), false, o.paced(m.Recv.Posted)})
		}
	}
	return p.complete(func(post Post) *traffic.Message { return &pass.Messages[post.Pair] }, pass.Events, func(i uint16) string { return subtypes[i] }, &o)
}

// A messageOf gives the message of a post, until it is called again.
type messageOf func(Post) *traffic.Message

// complete makes a plan from its posts.
func (p *Plan) complete(message messageOf, events []traffic.Event, subtype func(uint16) string, o *Options) (*Plan, error) {
	slices.SortFunc(p.Posts, func(a, b Post) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Or(cmp.Compare(a.Ref.Rank, b.Ref.Rank), cmp.Compare(a.Ref.Index, b.Ref.Index), cmp.Compare(a.Pair, b.Pair))
	})
	if n := len(p.Posts); n > 0 && o.Pace != ASAP && p.Posts[n-1].At >= int64(longest) {
		return nil, errors.New("the step would last over a year; check the tick rate and the speed")
	}
	p.Pace, p.Requests = o.Pace, make([]transport.Request, len(p.Posts))
	for id, post := range p.Posts {
		p.Requests[id] = o.request(message(post), post.Send)
	}
	if o.Pace == Causal {
		p.findCauses(message, events, o)
	}
	if err := p.fitTags(message, subtype, o); err != nil {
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

// paced converts a time of the traffic to the schedule's.
func (o *Options) paced(t traffic.Time) int64 {
	return int64(min(max(0, float64(t)/cmp.Or(o.Speed, 1)), float64(longest)))
}

func (o *Options) request(m *traffic.Message, send bool) transport.Request {
	r := transport.Request{Size: m.Size, Peer: o.process(m.Dst), Tag: m.Tag, Comm: m.Subtype, Op: transport.Isend}
	switch {
	case !send:
		r.Peer, r.Op = o.process(m.Src), transport.Irecv
	case o.SyncLimit > 0 && m.Size <= o.SyncLimit, o.SyncLimit < 0 && m.Sync:
		r.Op = transport.Issend
	}
	return r
}
