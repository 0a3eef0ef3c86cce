package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/words"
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

// A hangTest is one way for a rank to be the root of a hang.
type hangTest struct {
	fits     func(s suspect) bool
	evidence func(s suspect) string
	advice   string // with the rank as %d
	onlyOne  bool   // the ranks that fit share one fault
}

// hangTests go from the strongest evidence to the weakest. The first that any
// rank meets explains the hang: the other ranks merely wait.
var hangTests = []hangTest{{
	fits:     func(s suspect) bool { return s.silent && s.unposted > 0 },
	evidence: func(s suspect) string { return fmt.Sprintf("Rank %d left no record, and %s.", s.rank, s.awaited()) },
	advice:   "Check whether rank %d was stopped, killed or stuck: see its node, its output and its stack.",
}, {
	fits: func(s suspect) bool { return !s.blocked && s.unposted > 0 },
	evidence: func(s suspect) string {
		return fmt.Sprintf("Rank %d is waiting for no post itself, yet %s that it never matched.", s.rank, s.awaited())
	},
	advice: "Look at rank %d's stack and task dump for what keeps it from posting.",
}, {
	fits: func(s suspect) bool { return s.stuck > 0 },
	evidence: func(s suspect) string {
		return fmt.Sprintf("Rank %d has %s open although the other end is posted.", s.rank, words.Count(s.stuck, "request"))
	},
	advice: "Either rank %d stopped polling or MPI stopped making progress: replay the step to tell which.",
}, {
	fits: func(s suspect) bool { return s.unposted > 0 },
	evidence: func(s suspect) string {
		return fmt.Sprintf("The ranks wait for each other's posts in a cycle, and most of all for rank %d: %s.", s.rank, s.awaited())
	},
	advice:  "Compare rank %d's open requests with its peers' task dumps: this looks like a deadlock in the task graph.",
	onlyOne: true,
}}

func (s suspect) awaited() string {
	verb := "wait"
	if len(s.waiters) == 1 {
		verb = "waits"
	}
	return fmt.Sprintf("%s %s for it with %s", words.Numbered("rank", s.waiters), verb, words.Count(s.unposted, "request"))
}

const giveEveryRank = "Give the files of every rank for this step, or their folder."

// failures names the ranks to look at when a log has open requests or missing ranks.
func (t *indexed) failures(waiting []Waiting, end traffic.Time) (findings []finding.Finding) {
	if len(waiting) == 0 && len(t.step.Silent) == 0 {
		return nil
	}
	suspects := t.suspects(waiting)
	for _, test := range hangTests {
		for _, s := range suspects {
			if !test.fits(s) || test.onlyOne && len(findings) > 0 {
				continue
			}
			findings = append(findings, finding.Finding{Cause: finding.Hang, Rank: s.rank, Time: s.longest,
				When:     interval.Set{{Start: end - s.longest, End: end}},
				Evidence: test.evidence(s), Advice: fmt.Sprintf(test.advice, s.rank)})
		}
		if len(findings) > 0 {
			break
		}
	}
	advice := giveEveryRank
	if t.step.Overwritten {
		advice = "A restart overwrote those records, so pick another --step, and move the logs aside before the next restart."
	}
	for _, s := range suspects {
		if s.silent && s.unposted == 0 {
			findings = append(findings, finding.Finding{Cause: finding.Incomplete, Rank: s.rank,
				Evidence: fmt.Sprintf("Rank %d left no record, although other ranks exchanged %s with it.",
					s.rank, words.Count(len(t.sends[s.rank])+len(t.receives[s.rank]), "message")),
				Advice: advice})
		}
	}
	return findings
}
