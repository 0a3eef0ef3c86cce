package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/finding"
	"github.com/mpistalls/mpistalls/internal/stall"
)

// findings gives each cause a headline with its ranks, and then, while the room
// lasts, the evidence and advice for its worst rank that the verdict left out.
func findings(r *stall.Report, room int) (out lines) {
	groups := byCause(r.Findings)
	if len(groups) == 0 || room < 1 {
		return nil
	}
	shown := groups[:min(len(groups), max(1, (room+1)/2))]
	spare := room - len(shown)
	for i, group := range shown {
		name := ""
		if i == 0 {
			name = "Findings"
		}
		out = append(out, wrap(label(name), headline(r, group), 1)...)
		var detail []string
		if f := group[0]; !strings.Contains(r.Verdict, f.Evidence) {
			detail = append(detail, f.Evidence)
		}
		if f := group[0]; !strings.Contains(r.Verdict, f.Advice) {
			detail = append(detail, f.Advice)
		}
		// Half a sentence helps nobody, so the advice and then the evidence give way whole.
		for ; len(detail) > 0; detail = detail[:len(detail)-1] {
			if text := wrap(label("")+"  ", strings.Join(detail, " "), height); len(text) <= spare {
				out, spare = append(out, text...), spare-len(text)
				break
			}
		}
	}
	return out
}

func byCause(findings []finding.Finding) (groups [][]finding.Finding) {
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(g []finding.Finding) bool { return g[0].Cause == f.Cause })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

// headline writes "late-sender: rank 1 50 ms, rank 0 3 ms, and 5 more ranks".
func headline(r *stall.Report, group []finding.Finding) string {
	named := 3
	if len(r.Passes) > 1 {
		named = 2
	}
	var parts []string
	for _, f := range group[:min(len(group), named)] {
		part := fmt.Sprintf("rank %d", f.Rank)
		if f.Time > 0 {
			part = r.Unit.Format(f.Time) + " on " + part
		}
		if len(r.Passes) > 1 {
			part += fmt.Sprintf(" (%d of %d passes)", f.Passes, len(r.Passes))
		}
		parts = append(parts, part)
	}
	if more := len(group) - named; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	return string(group[0].Cause) + ": " + strings.Join(parts, ", ")
}

// examples bounds the worst stalls, and the ranks that wait.
const examples = 3

func worstStalls(r *stall.Report) (out lines) {
	name := "Worst"
	for _, s := range r.Worst[:min(len(r.Worst), examples)] {
		length, when := r.Unit.Format(s.Stall), "at "+r.Unit.Format(s.Ready)
		if s.Unfinished {
			length = "over " + length
		}
		if len(r.Passes) > 1 {
			when += fmt.Sprintf(" in pass %d", s.Pass)
		}
		text := fmt.Sprintf("%s: %s, %s, ready %s", length, s.Envelope, humanize.Bytes(uint64(s.Size)), when)
		if r.Replay != nil {
			text += ", " + string(s.Cause)
		}
		out, name = append(out, wrap(label(name), text, 1)...), ""
	}
	return out
}

// waiting says who waits for whom, a line for each rank that is waited for.
func waiting(r *stall.Report) (out lines) {
	type awaited struct {
		stall.Waiting
		waiters []int
	}
	peers := make([]awaited, r.Ranks)
	for _, w := range r.Waiting {
		p := &peers[w.Peer]
		p.Peer, p.waiters = w.Peer, append(p.waiters, w.Rank)
		p.Sends, p.Receives, p.Longest = p.Sends+w.Sends, p.Receives+w.Receives, max(p.Longest, w.Longest)
	}
	peers = slices.DeleteFunc(peers, func(p awaited) bool { return len(p.waiters) == 0 })
	slices.SortStableFunc(peers, func(a, b awaited) int { return cmp.Compare(b.Sends+b.Receives, a.Sends+a.Receives) })
	name := "Open"
	for i, p := range peers {
		if i > examples {
			return append(out, label("")+fmt.Sprintf("and for %d more; --json lists them all", len(peers)-i))
		}
		verb := "wait"
		if len(p.waiters) == 1 {
			verb = "waits"
		}
		text := fmt.Sprintf("%s %s for rank %d: %s and %s, for up to %s", stall.RankList(p.waiters), verb, p.Peer,
			stall.Count(p.Receives, "receive"), stall.Count(p.Sends, "send"), r.Unit.Format(p.Longest))
		out, name = append(out, wrap(label(name), text, 1)...), ""
	}
	return out
}
