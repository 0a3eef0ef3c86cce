package analysis

import (
	"cmp"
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

// waiting lists who waits for whom, by rank and then peer.
func (t *indexed) waiting(end traffic.Time) []Waiting {
	found := make([][]Waiting, t.step.Ranks)
	eachRank(t, func(rank int, _ *struct{}) {
		byPeer := map[int32]*Waiting{}
		open := func(own, other traffic.End, peer int32, sends, receives int64) {
			if own.Posted == traffic.Never || own.Done != traffic.Never {
				return
			}
			w := byPeer[peer]
			if w == nil {
				w = &Waiting{Rank: rank, Peer: int(peer)}
				byPeer[peer] = w
			}
			w.Sends, w.Receives, w.Longest = w.Sends+sends, w.Receives+receives, max(w.Longest, end-own.Posted)
			if other.Posted == traffic.Never {
				w.Unposted++
			}
		}
		for _, i := range t.sends[rank] {
			m := t.message(i)
			open(m.Send, m.Recv, m.Dst, 1, 0)
		}
		for _, i := range t.receives[rank] {
			m := t.message(i)
			open(m.Recv, m.Send, m.Src, 0, 1)
		}
		for _, w := range byPeer {
			found[rank] = append(found[rank], *w)
		}
		slices.SortFunc(found[rank], func(a, b Waiting) int { return cmp.Compare(a.Peer, b.Peer) })
	})
	return slices.Concat(found...)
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

func (t *indexed) suspects(waiting []Waiting) []suspect {
	all := make([]suspect, t.step.Ranks)
	for r := range all {
		all[r].rank = r
	}
	for _, r := range t.step.Silent {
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

// failures names the ranks to look at when requests are open or records missing.
func (t *indexed) failures(waiting []Waiting, end traffic.Time) (found []finding.Finding) {
	if len(waiting)+len(t.step.Silent)+len(t.step.Cut) == 0 {
		return nil
	}
	if len(t.step.Cut) > 0 && !t.step.Dump {
		waiting = nil // Their completions, and their partners' posts, may be in what was cut off.
	}
	suspects := t.suspects(waiting)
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
	for _, s := range suspects {
		if cut := slices.Contains(t.step.Cut, s.rank); cut || s.silent && s.unposted == 0 {
			found = append(found, finding.Finding{Cause: finding.Incomplete, Rank: s.rank,
				Facts: finding.MissingRecords{Cut: cut, Messages: len(t.sends[s.rank]) + len(t.receives[s.rank])}})
		}
	}
	return found
}
