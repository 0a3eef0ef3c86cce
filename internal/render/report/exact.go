package report

import (
	"strconv"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// sizeLimits are the upper ends of the size filter's classes. One more class
// holds the rest. 4 KiB is SWIFT's default limit for Issend.
var sizeLimits = []int64{64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20}

// maxExactRanks is the most ranks that get exact figures of their own.
const maxExactRanks = 4096

// groups numbers the choices of the page's filters, taken one at a time: all
// messages, then each size class, subtype and rank.
type groups struct{ subtypes, ranks int }

func newGroups(s *traffic.Step) groups {
	if s.Ranks > maxExactRanks {
		return groups{subtypes: len(s.Subtypes)}
	}
	return groups{len(s.Subtypes), s.Ranks}
}

func (g groups) names() []string {
	names := []string{"all"}
	for i, n := range []int{len(sizeLimits) + 1, g.subtypes, g.ranks} {
		for j := range n {
			names = append(names, []string{"size", "subtype", "rank"}[i]+strconv.Itoa(j))
		}
	}
	return names
}

// A member is what puts a message in its groups. Two bytes each hold its size class, subtype and ranks.
type member = traffic.Time

func memberOf(m *traffic.Message) (class member) {
	for _, limit := range sizeLimits {
		class += member(uint64(limit-m.Size) >> 63) // with no branch, which random sizes would defeat
	}
	return class<<48 | member(m.Subtype)<<32 | member(uint16(m.Src))<<16 | member(uint16(m.Dst))
}

// of returns the groups that hold m, in buffer.
func (g groups) of(m member, buffer *[5]int) []int {
	subtypes, src, dst := 1+len(sizeLimits)+1, int(uint16(m>>16)), int(uint16(m))
	ranks := subtypes + g.subtypes
	*buffer = [5]int{0, 1 + int(m>>48), subtypes + int(uint16(m>>32)), ranks + src, ranks + dst}
	switch {
	case g.ranks == 0:
		return buffer[:3]
	case src == dst:
		return buffer[:4]
	}
	return buffer[:]
}

// A summary holds the figures of every message of a group, so that they are true
// whatever rows the page holds. summarise in page/model.js fills the same fields.
type summary struct {
	Messages  int   `json:"messages"`
	Bytes     int64 `json:"bytes"`
	Lone      int   `json:"lone"`
	Stranded  int   `json:"stranded"` // lone receives that never completed
	Delivered int   `json:"delivered"`
	Stalled   int   `json:"stalled"`
	// Transit holds the percentiles.
	Transit [len(percentiles)]traffic.Time `json:"transit"`
	Worst   traffic.Time                   `json:"worst"`
	// Bins counts the stalls by view.Bin, and Zero those that have no bin.
	Bins map[int]int `json:"bins"`
	Zero int         `json:"zero"`

	seen       int
	worstRow   int          // as Pass.At numbers them
	worstStall traffic.Time // of that row, or -1 if it has none
}

var percentiles = [...]int{50, 90, 99, 100}

func summarise(v *view.View) map[string]*summary {
	g := newGroups(v.Step)
	names := g.names()
	all := make([]summary, len(names))
	deliveries := make([]interval.Point, 0, len(v.Pass.Messages)) // each transit, with its member
	var buffer [5]int
	for i, m := range v.Pass.All() {
		stall, bin, own := view.Recv.Stall(v.Step, m), 0, memberOf(m)
		if stall != traffic.Never {
			deliveries, bin = append(deliveries, interval.Point{At: m.Transit(), Value: own}), view.Bin(max(1, stall), v.Report.Threshold)
		}
		least := stall // A failed pass bounds the stall of what it left on its way.
		if stall == traffic.Never {
			if least = v.Stall(m); least == traffic.Never {
				least = -1
			}
		}
		for _, group := range g.of(own, &buffer) {
			s := &all[group]
			if s.Messages+s.Lone == 0 || least > s.worstStall {
				s.worstRow, s.worstStall, s.Worst = i, least, max(0, least)
			}
			if least > v.Report.Threshold {
				s.Stalled++
			}
			if i >= len(v.Pass.Messages) {
				s.addLone(m)
			} else {
				s.add(m.Size, stall, bin)
			}
		}
	}
	// One sort serves the percentiles of every group.
	interval.SortPoints(deliveries)
	for _, d := range deliveries {
		for _, group := range g.of(d.Value, &buffer) {
			all[group].rank(d.At)
		}
	}
	named := map[string]*summary{}
	for i, name := range names {
		if i == 0 || all[i].Messages+all[i].Lone > 0 {
			named[name] = &all[i]
		}
	}
	return named
}

func (s *summary) addLone(m *traffic.Message) {
	s.Lone++
	if m.Recv.Posted != traffic.Never && m.Recv.Done == traffic.Never {
		s.Stranded++
	}
}

func (s *summary) add(size int64, stall traffic.Time, bin int) {
	s.Messages++
	s.Bytes += size
	if stall == traffic.Never {
		return
	}
	s.Delivered++
	if stall == 0 {
		s.Zero++
		return
	}
	if s.Bins == nil {
		s.Bins = map[int]int{}
	}
	s.Bins[bin]++
}

// rank takes the group's transits in rising order.
func (s *summary) rank(transit traffic.Time) {
	for i, percent := range percentiles {
		if s.seen == analysis.NearestRank(s.Delivered, percent) {
			s.Transit[i] = transit
		}
	}
	s.seen++
}
