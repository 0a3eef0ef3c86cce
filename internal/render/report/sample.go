package report

import (
	"fmt"
	"math/rand/v2"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// A sample is the messages that a page holds: the worst for certain, and a random
// share of the rest, each of which stands for weight messages.
type sample struct {
	rows    []int // as Pass.At numbers them, in order
	certain []bool
	weight  float64
	worst   int // how many of the longest stalls are certain
}

// choose keeps about limit messages, or all if they fit.
func choose(v *view.View, limit int, groups map[string]*summary) sample {
	n := len(v.Pass.Messages) + len(v.Pass.Lone)
	s := sample{certain: make([]bool, n), weight: 1}
	if n <= limit {
		for i := range n {
			s.rows, s.certain[i] = append(s.rows, i), true
		}
		return s
	}
	s.worst = s.keepTop(v, limit/4, v.Stall)
	s.keepTop(v, limit/24, func(m *traffic.Message) traffic.Time { return view.Send.Stall(v.Step, m) })
	s.keepTop(v, limit/24, (*traffic.Message).LateSender)
	s.keepTop(v, limit/24, (*traffic.Message).LateReceiver)
	s.keepTop(v, limit/12, func(m *traffic.Message) traffic.Time {
		if !view.Open(m) {
			return traffic.Never
		}
		return 1 + v.End - min(m.Send.Posted, m.Recv.Posted)
	})
	for _, group := range groups { // Each single filter must show its own worst stall.
		s.certain[group.worstRow] = true
	}
	s.fill(limit)
	return s
}

// keepTop keeps the k messages with the highest positive scores other than Never,
// and returns how many there were.
func (s *sample) keepTop(v *view.View, k int, score func(*traffic.Message) traffic.Time) int {
	type scored struct {
		score traffic.Time
		row   int
	}
	var best []scored
	var cut traffic.Time
	trim := func() {
		if best = longest(best, k, func(b scored) traffic.Time { return b.score }); len(best) == k {
			cut = best[k-1].score
		}
	}
	for i, m := range v.Pass.All() {
		if t := score(m); t > cut && t != traffic.Never {
			if best = append(best, scored{t, i}); len(best) == 4*k {
				trim()
			}
		}
	}
	trim()
	for _, b := range best {
		s.certain[b.row] = true
	}
	return len(best)
}

// fill draws from the other messages, each with the same chance. The seed is fixed,
// so that the same input gives the same page.
func (s *sample) fill(limit int) {
	rest := 0
	for _, certain := range s.certain {
		if !certain {
			rest++
		}
	}
	wanted := min(rest, max(limit/4, limit-(len(s.certain)-rest)))
	s.weight = max(1, float64(rest)/float64(max(1, wanted)))
	random := rand.New(rand.NewPCG(1, 1))
	for i, certain := range s.certain {
		if certain {
			s.rows = append(s.rows, i)
			continue
		}
		if random.IntN(rest) < wanted {
			s.rows, wanted = append(s.rows, i), wanted-1
		}
		rest--
	}
}

// describe tells the reader what the page leaves out, if anything.
func (s *sample) describe() string {
	if len(s.rows) == len(s.certain) {
		return ""
	}
	return fmt.Sprintf("This page holds %s of %s messages: the %s longest stalls, the worst of each rank, subtype and size, "+
		"the longest waits of other kinds, and 1 in %s of the rest, chosen at random. "+
		"With at most one filter, the figures and the histogram count every message. Whatever is marked ≈ is estimated from the sample.",
		humanize.Comma(int64(len(s.rows))), humanize.Comma(int64(len(s.certain))),
		humanize.Comma(int64(s.worst)), humanize.CommafWithDigits(s.weight, 1))
}
