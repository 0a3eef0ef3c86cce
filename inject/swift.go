package inject

import (
	"errors"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// NewPlan is [FromTraffic] for pairs of a SWIFT log.
func NewPlan(step *mpiuse.Step, pairs []mpiuse.Pair, o Options) (*Plan, error) {
	if o.TickRate <= 0 {
		return nil, errors.New("a plan needs the tick rate of the log")
	}
	p := &Plan{}
	for i, pair := range pairs {
		if ref := pair.Send; o.process(ref.Rank) == o.Process {
			p.Posts = append(p.Posts, Post{ref, int32(i), true, o.paced(o.time(ref.Rank, step.At(ref).Posted))})
		}
		if ref := pair.Recv; o.process(ref.Rank) == o.Process {
			p.Posts = append(p.Posts, Post{ref, int32(i), false, o.paced(o.time(ref.Rank, step.At(ref).Posted))})
		}
	}
	var holds []traffic.Event
	for _, h := range step.Holds {
		if int(h.Rank) < len(step.Requests) {
			holds = append(holds, traffic.Event{Rank: h.Rank, Start: o.time(h.Rank, h.From), End: o.time(h.Rank, h.To)})
		}
	}
	var m traffic.Message
	return p.complete(func(post Post) *traffic.Message {
		pair, r := pairs[post.Pair], step.At(post.Ref)
		m.Src, m.Dst, m.Size, m.Tag, m.Subtype = pair.Send.Rank, pair.Recv.Rank, r.Size, r.Tag, r.Subtype
		if o.Pace == Causal {
			m.Send, m.Recv = o.end(step, pair.Send), o.end(step, pair.Recv)
		}
		return &m
	}, holds, func(i uint16) string { return step.Subtypes[i].Name }, &o)
}

func (o *Options) end(step *mpiuse.Step, ref mpiuse.Ref) traffic.End {
	return traffic.End{Posted: o.time(ref.Rank, step.At(ref).Posted), Done: o.time(ref.Rank, step.At(ref).Done)}
}

// time converts a rank's ticks to nanoseconds since the origin.
func (o *Options) time(rank int32, t mpiuse.Ticks) traffic.Time {
	if t == mpiuse.Never {
		return traffic.Never
	}
	ticks := float64(t - o.Origin)
	if o.Offsets != nil {
		ticks += float64(o.Offsets[rank])
	}
	return traffic.Time(min(max(0, ticks*1e9/o.TickRate), float64(traffic.Never/2)))
}

// A Filter picks messages. It keeps or drops both ends together.
type Filter struct {
	// Subtypes are the names to keep, in any letter case. Empty keeps all.
	Subtypes []string
	// From and To bound the logged time of the send's post. A To of 0 is no bound.
	From, To mpiuse.Ticks
}

// Apply returns the pairs that pass, in the memory of pairs.
func (f Filter) Apply(step *mpiuse.Step, pairs []mpiuse.Pair) ([]mpiuse.Pair, error) {
	keep, err := f.keeps(step)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pairs, func(p mpiuse.Pair) bool { return !keep(p.Send) }), nil
}

// Lone returns the requests without a partner that pass, in the memory of lone.
func (f Filter) Lone(step *mpiuse.Step, lone []mpiuse.Ref) ([]mpiuse.Ref, error) {
	keep, err := f.keeps(step)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(lone, func(r mpiuse.Ref) bool { return !keep(r) }), nil
}

func (f Filter) keeps(step *mpiuse.Step) (func(mpiuse.Ref) bool, error) {
	keeps, err := traffic.Filter{Subtypes: f.Subtypes, From: traffic.Time(f.From), To: traffic.Time(f.To)}.Keeps(step.Number, align.Describe(step).Subtypes)
	return func(r mpiuse.Ref) bool { return keeps(step.At(r).Subtype, traffic.Time(step.At(r).Posted)) }, err
}
