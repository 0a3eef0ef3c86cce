package inject

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/transport"
)

// A channel is the traffic from one process to another on one communicator.
// Both ends hold all of its messages, so they renumber it alike without a word.
type channel struct {
	from, to int32
	subtype  uint16
}

// An envelope is what tells a logged message from the others on its channel.
type envelope struct{ src, dst, tag int32 }

func (a envelope) compare(b envelope) int {
	return cmp.Or(cmp.Compare(a.src, b.src), cmp.Compare(a.dst, b.dst), cmp.Compare(a.tag, b.tag))
}

// fitTags renumbers, without collisions, each channel that has a tag above the
// library's limit or that carries several pairs of folded ranks. Every other
// channel keeps the log's tags.
func (p *Plan) fitTags(message messageOf, subtype func(uint16) string, o *Options) error {
	locate := func(post Post) (channel, envelope) {
		m := message(post)
		return channel{o.process(m.Src), o.process(m.Dst), m.Subtype}, envelope{m.Src, m.Dst, m.Tag}
	}
	unfit := func(tag int32) bool { return tag < 0 || o.MaxTag > 0 && tag > o.MaxTag }
	if o.Placement == nil && !slices.ContainsFunc(p.Requests, func(r transport.Request) bool { return unfit(r.Tag) }) {
		return nil
	}

	channels := map[channel][]envelope{}
	for _, post := range p.Posts {
		c, e := locate(post)
		channels[c] = append(channels[c], e)
	}
	for c, all := range channels {
		slices.SortFunc(all, envelope.compare)
		all = slices.Compact(all)
		first, last := all[0], all[len(all)-1]
		switch {
		case first.src == last.src && first.dst == last.dst && !unfit(first.tag) && !unfit(last.tag):
			delete(channels, c)
		case o.MaxTag > 0 && len(all)-1 > int(o.MaxTag):
			return fmt.Errorf("subtype %q needs %d tags from process %d to %d, but this MPI has %d; replay a part of the step",
				subtype(c.subtype), len(all), c.from, c.to, int64(o.MaxTag)+1)
		default:
			channels[c] = all
		}
	}
	for id, post := range p.Posts {
		if c, e := locate(post); channels[c] != nil {
			tag, _ := slices.BinarySearchFunc(channels[c], e, envelope.compare)
			p.Requests[id].Tag = int32(tag)
		}
	}
	return nil
}
