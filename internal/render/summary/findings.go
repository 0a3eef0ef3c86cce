package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/words"
)

// findings gives each cause a headline with its ranks, and then, while the room
// lasts, the evidence and advice for its worst rank that the verdict left out.
func findings(r *analysis.Report, room int) (out lines) {
	groups := byCause(r)
	groups = groups[:max(0, min(len(groups), (room+1)/2))]
	details, spare := make([]string, len(groups)), room-len(groups)
	// Half a sentence helps nobody, so each goes in whole or not at all.
	add := func(i int, sentence string) {
		longer := details[i] + " " + sentence
		if more := len(detail(longer)) - len(detail(details[i])); more <= spare && !said(r, sentence) {
			details[i], spare = longer, spare-more
		}
	}
	for i, group := range groups {
		if add(i, group[0].Evidence); !group[0].Cause.Late() {
			add(i, group[0].Advice)
		}
	}
	if i := slices.IndexFunc(groups, func(g []finding.Finding) bool { return g[0].Cause.Late() }); i >= 0 && details[i] != "" {
		add(i, groups[i][0].Advice) // Late senders and receivers get much the same advice.
	}
	name := "Findings"
	for i, group := range groups {
		out, name = slices.Concat(out, wrap(label(name), headline(r, group), 1), detail(details[i])), ""
	}
	return out
}

func said(r *analysis.Report, sentence string) bool {
	return sentence == "" || slices.Contains(r.Said, sentence)
}

func detail(text string) lines {
	if text == "" {
		return nil
	}
	return wrap(label("")+"  ", text, height)
}

// byCause groups the findings. A replay's late posts came with its log, so they
// follow what the replay itself found.
func byCause(r *analysis.Report) (groups [][]finding.Finding) {
	for _, last := range []bool{false, true} {
		for _, f := range r.Findings {
			if last != (r.Evidence.Scheduled && f.Cause.Late()) {
				continue
			}
			i := slices.IndexFunc(groups, func(g []finding.Finding) bool { return g[0].Cause == f.Cause })
			if i < 0 {
				i, groups = len(groups), append(groups, nil)
			}
			groups[i] = append(groups[i], f)
		}
	}
	return groups
}

// headline writes "late-sender: rank 1 50 ms, rank 0 3 ms, and 5 more ranks".
func headline(r *analysis.Report, group []finding.Finding) string {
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
		if f.Warmup {
			part += " (warm-up)"
		} else if len(r.Passes) > 1 && !f.Cause.Late() {
			part += fmt.Sprintf(" (%d of %d passes)", f.Passes, len(r.Passes))
		}
		parts = append(parts, part)
	}
	if more := len(group) - named; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	name := string(group[0].Cause)
	if r.Evidence.Scheduled && group[0].Cause.Late() {
		name += " (as logged)"
	}
	return name + ": " + strings.Join(parts, ", ")
}

// examples bounds the worst stalls, and the ranks that wait.
const examples = 3

func worstStalls(r *analysis.Report) (out lines) {
	name := "Worst"
	for _, s := range r.Worst[:min(len(r.Worst), examples)] {
		length, when := r.Unit.Format(s.Stall), "at "+r.Unit.Format(s.Ready)
		if s.Unfinished {
			length = "over " + length
		}
		if len(r.Passes) > 1 || s.Pass > 0 {
			when += " in " + prose.PassName(r, s.Pass)
		}
		text := fmt.Sprintf("%s: %s, %s, ready %s", length, s.Envelope, humanize.Bytes(uint64(s.Size)), when)
		if r.Evidence.CallTimes {
			text += ", " + string(s.Cause)
		}
		out, name = append(out, wrap(label(name), text, 1)...), ""
	}
	return out
}

// waiting says who waits for whom, a line for each rank that is waited for.
func waiting(r *analysis.Report) (out lines) {
	type awaited struct {
		analysis.Waiting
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
		open := slices.DeleteFunc([]string{words.Count(p.Receives, "receive"), words.Count(p.Sends, "send")},
			func(count string) bool { return count[0] == '0' })
		text := fmt.Sprintf("%s for rank %d: %s, for up to %s", prose.RanksWait(p.waiters), p.Peer,
			strings.Join(open, " and "), r.Unit.Format(p.Longest))
		out, name = append(out, wrap(label(name), text, 1)...), ""
	}
	return out
}
