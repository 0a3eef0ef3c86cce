package deadlock

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// positions groups the ranks by call and site, the smallest group first: the odd
// rank out is the one to look at.
func (p program) positions() (groups []finding.Position) {
	type where struct {
		function, site string
		outside        bool
	}
	index := map[where]int{}
	for rank, r := range p.Ranks {
		if r.Ending.State == traffic.Missing {
			continue
		}
		at := p.position(rank)
		key := where{at.Function, at.Site, at.Outside}
		if i, seen := index[key]; seen {
			groups[i].Ranks, groups[i].For = append(groups[i].Ranks, rank), max(groups[i].For, at.For)
		} else {
			index[key], groups = len(groups), append(groups, at)
		}
	}
	slices.SortStableFunc(groups, func(a, b finding.Position) int { return cmp.Compare(len(a.Ranks), len(b.Ranks)) })
	return groups
}

// position speaks for a rank by its blocked thread, or else by the one that called MPI last.
func (p program) position(rank int) finding.Position {
	at := finding.Position{Ranks: []int{rank}, Outside: true}
	t := p.lastThread(rank)
	if t == nil {
		return at
	}
	r := &p.Ranks[rank]
	at.Function, at.Site, at.Outside = t.Call.Function.String(), p.site(t.Call.Site), !p.blocked(t) && !p.finalised(rank)
	since := t.Call.Enter
	if at.Outside {
		since = t.Call.Exit
	}
	at.For = max(0, max(r.End, r.Ending.Seen)-since, r.Ending.Stuck)
	return at
}

func (p program) lastThread(rank int) (last *traffic.Thread) {
	for _, t := range p.left.Threads[rank] {
		if t.Call != nil && (last == nil || p.blocked(t) && !p.blocked(last) || p.blocked(t) == p.blocked(last) && t.Call.Exit > last.Call.Exit) {
			last = t
		}
	}
	return last
}

// blocked reports whether a thread was inside a call, or was still repeating tests that fail.
func (p program) blocked(t *traffic.Thread) bool {
	if t.Call == nil || t.Inside {
		return t.Inside
	}
	failed := t.Call.Function.Class() == traffic.Testing && len(t.Call.Done) == 0
	r := &p.Ranks[t.Rank]
	return failed && r.Ending.Stuck > 0 && r.End-t.Call.Exit < max(settled, r.Ending.Stuck)
}

func (p program) finalised(rank int) bool {
	return p.Ranks[rank].Ending.State == traffic.Finished ||
		slices.ContainsFunc(p.left.Threads[rank], func(t *traffic.Thread) bool {
			return t.Call != nil && t.Call.Function.Class() == traffic.Closing
		})
}

func (p program) site(index int32) string {
	if index == traffic.None {
		return ""
	}
	return p.Sites[index].String()
}

func (p program) operation(op *traffic.Op) finding.Operation {
	o := finding.Operation{Request: op.Request, Rank: int(op.Rank), By: op.By.String(), Site: p.site(op.Site)}
	if op.Comm != traffic.None {
		o.Name = p.Comms[op.Comm].Name
	}
	return o
}
