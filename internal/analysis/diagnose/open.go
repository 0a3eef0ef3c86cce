package diagnose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/traffic"
)

// Waiting counts the requests that Rank has open with Peer.
type Waiting struct {
	Rank     int   `json:"rank"`
	Peer     int   `json:"peer"`
	Sends    int64 `json:"sends"`
	Receives int64 `json:"receives"`
	// Unposted counts those whose other end has no recorded post.
	Unposted int64 `json:"unposted"`
	// Longest is how long the oldest had been open when the records end.
	Longest traffic.Time `json:"longest"`
}

// Open lists who waits for whom when the records end, by rank and then peer.
func Open(p *traffic.Pass, end traffic.Time) []Waiting {
	byEnds := map[[2]int32]Waiting{}
	open := func(own, other traffic.End, rank, peer int32, sends, receives int64) {
		if own.Posted == traffic.Never || own.Done != traffic.Never {
			return
		}
		w := byEnds[[2]int32{rank, peer}]
		if other.Posted == traffic.Never {
			w.Unposted++
		}
		byEnds[[2]int32{rank, peer}] = Waiting{int(rank), int(peer), w.Sends + sends, w.Receives + receives, w.Unposted, max(w.Longest, end-own.Posted)}
	}
	for i := range len(p.Messages) + len(p.Lone) {
		m := p.At(i)
		open(m.Send, m.Recv, m.Src, m.Dst, 1, 0)
		open(m.Recv, m.Send, m.Dst, m.Src, 0, 1)
	}
	return slices.SortedFunc(maps.Values(byEnds), func(a, b Waiting) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Peer, b.Peer)) })
}

// A suspect is a rank, and what the open requests say of it.
type suspect struct {
	rank     int
	silent   bool
	blocked  bool  // it waits for a post itself
	waiters  []int // the ranks that wait for its posts
	unposted int64 // their requests
	stuck    int64 // its own open requests whose other end is posted
	longest  traffic.Time
}

func (d *diagnosis) suspects(waiting []Waiting) []suspect {
	all := make([]suspect, d.step.Ranks)
	for r := range all {
		all[r].rank = r
	}
	for _, r := range d.step.Silent {
		all[r].silent = true
	}
	for _, w := range waiting {
		own, peer := &all[w.Rank], &all[w.Peer]
		if stuck := w.Sends + w.Receives - w.Unposted; stuck > 0 {
			own.stuck, own.longest = own.stuck+stuck, max(own.longest, w.Longest)
		}
		if w.Unposted > 0 {
			own.blocked = true
			peer.waiters, peer.unposted = append(peer.waiters, w.Rank), peer.unposted+w.Unposted
			peer.longest = max(peer.longest, w.Longest)
		}
	}
	slices.SortStableFunc(all, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(b.unposted, a.unposted), cmp.Compare(b.stuck, a.stuck))
	})
	return all
}

// root returns the strongest reason to take the rank for the root of a hang.
func (s suspect) root() (root finding.Root, found bool) {
	switch {
	case s.unposted > 0 && s.silent:
		return finding.Silent, true
	case s.unposted > 0 && !s.blocked:
		return finding.NotPosting, true
	case s.stuck > 0:
		return finding.Stuck, true
	}
	return finding.Cycle, s.unposted > 0
}

// fromRequests names the ranks to look at when open requests and missing records are all the evidence.
func (d *diagnosis) fromRequests(end traffic.Time) (found []finding.Finding) {
	waiting := d.waiting
	if len(waiting)+len(d.step.Silent)+len(d.step.Cut) == 0 {
		return nil
	}
	if len(d.step.Cut) > 0 && !d.step.Dump {
		waiting = nil // Their completions, and their partners' posts, may be in what was cut off.
	}
	suspects := d.suspects(waiting)
	// The strongest evidence against any rank explains the hang: the others merely wait.
	for root := finding.Silent; root <= finding.Cycle && found == nil; root++ {
		for _, s := range suspects {
			if own, ok := s.root(); ok && own == root && (root != finding.Cycle || found == nil) {
				found = append(found, finding.Finding{Cause: finding.Hang, Rank: s.rank, Time: s.longest,
					When:  interval.Set{{Start: end - s.longest, End: end}},
					Facts: finding.OpenRequests{Root: root, Waiters: s.waiters, Unposted: s.unposted, Stuck: s.stuck}})
			}
		}
	}
	ends := make([]int, d.step.Ranks)
	for i := range len(d.Messages) + len(d.Lone) {
		ends[d.At(i).Src]++
		ends[d.At(i).Dst]++
	}
	for _, s := range suspects {
		if cut := slices.Contains(d.step.Cut, s.rank); cut || s.silent && s.unposted == 0 {
			found = append(found, finding.Finding{Cause: finding.Incomplete, Rank: s.rank,
				Facts: finding.MissingRecords{Cut: cut, Messages: ends[s.rank]}})
		}
	}
	return found
}
