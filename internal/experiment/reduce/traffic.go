package reduce

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
)

// A message is a send with its receive, so that no cut can part them.
type message struct {
	send, recv end
	size       int64
	tag        int32
	subtype    uint16
}

func (m message) ready() mpiuse.Ticks { return max(m.send.posted, m.recv.posted) }

type end struct {
	posted, done mpiuse.Ticks
	rank         int32 // in the full log
	index        int32 // in its rank's posting order
}

func (e end) moved(by mpiuse.Ticks) end {
	e.posted += by
	if e.done != mpiuse.Never {
		e.done += by
	}
	return e
}

// A candidate is a log, ordered by when both ends are posted. It is never
// changed in place.
type candidate []message

// newTraffic puts all ranks on one clock, once, because a few messages would no
// longer say how the clocks differed.
func newTraffic(s *mpiuse.Step, pairs []mpiuse.Pair) candidate {
	offsets, _ := align.Offsets(len(s.Requests), align.Bounds(s, pairs))
	endOf := func(ref mpiuse.Ref) end {
		r := s.At(ref)
		return end{r.Posted, r.Done, ref.Rank, ref.Index}.moved(mpiuse.Ticks(offsets[ref.Rank]))
	}
	t := make(candidate, len(pairs))
	for i, p := range pairs {
		r := s.At(p.Send)
		t[i] = message{send: endOf(p.Send), recv: endOf(p.Recv), size: r.Size, tag: r.Tag, subtype: r.Subtype}
	}
	slices.SortStableFunc(t, func(a, b message) int { return cmp.Compare(a.ready(), b.ready()) })
	return t
}

// ranks lists the ranks in use, by their numbers in the full log.
func (t candidate) ranks() []int32 {
	all := make([]int32, 0, 2*len(t))
	for _, m := range t {
		all = append(all, m.send.rank, m.recv.rank)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// origin is the time of the first post.
func (t candidate) origin() mpiuse.Ticks {
	origin := mpiuse.Never
	for _, m := range t {
		origin = min(origin, m.send.posted, m.recv.posted)
	}
	return origin
}

// span runs from the first post to the last.
func (t candidate) span() mpiuse.Ticks { return t[len(t)-1].ready() - t.origin() }

// step makes the log, with dense ranks and its first post at 0. Each rank keeps
// its posting order, so MPI pairs the requests as it did in the full log.
func (t candidate) step(full *mpiuse.Step) *mpiuse.Step {
	type ordered struct {
		mpiuse.Request
		index int32
	}
	ranks, origin := t.ranks(), t.origin()
	byRank := make([][]ordered, len(ranks))
	add := func(m message, own, other end, send bool) {
		rank, _ := slices.BinarySearch(ranks, own.rank)
		peer, _ := slices.BinarySearch(ranks, other.rank)
		own = own.moved(-origin)
		r := mpiuse.Request{Posted: own.posted, Done: own.done, Size: m.size, Peer: int32(peer), Tag: m.tag, Subtype: m.subtype, Send: send}
		byRank[rank] = append(byRank[rank], ordered{r, own.index})
	}
	for _, m := range t {
		add(m, m.send, m.recv, true)
		add(m, m.recv, m.send, false)
	}
	s := &mpiuse.Step{Number: full.Number, Subtypes: full.Subtypes, Files: []string{LogFile}, Requests: make([][]mpiuse.Request, len(ranks))}
	for rank, requests := range byRank {
		slices.SortFunc(requests, func(a, b ordered) int { return cmp.Compare(a.index, b.index) })
		for _, r := range requests {
			s.Requests[rank] = append(s.Requests[rank], r.Request)
		}
	}
	return s
}

// digest identifies a candidate.
func (t candidate) digest() string {
	h := sha256.New()
	var b []byte
	for _, m := range t {
		b = b[:0]
		for _, v := range [...]int64{int64(m.send.posted), int64(m.send.rank), int64(m.send.index),
			int64(m.recv.posted), int64(m.recv.rank), int64(m.recv.index), m.size, int64(m.tag), int64(m.subtype)} {
			b = binary.AppendVarint(b, v)
		}
		h.Write(b)
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}

// where returns the messages that keep accepts.
func (t candidate) where(keep func(i int, m *message) bool) candidate {
	var kept candidate
	for i := range t {
		if keep(i, &t[i]) {
			kept = append(kept, t[i])
		}
	}
	return kept
}

// resized gives each message the size that to returns for its present one.
func (t candidate) resized(to func(size int64) int64) candidate {
	t = slices.Clone(t)
	for i := range t {
		t[i].size = to(t[i].size)
	}
	return t
}

// tightened shortens to limit each longer gap in which no rank posts or
// completes anything. All events keep their order.
func (t candidate) tightened(limit mpiuse.Ticks) candidate {
	t = slices.Clone(t)
	var times []*mpiuse.Ticks
	for i := range t {
		times = append(times, &t[i].send.posted, &t[i].recv.posted, &t[i].send.done, &t[i].recv.done)
	}
	times = slices.DeleteFunc(times, func(p *mpiuse.Ticks) bool { return *p == mpiuse.Never })
	slices.SortFunc(times, func(a, b *mpiuse.Ticks) int { return cmp.Compare(*a, *b) })
	previous, removed := *times[0], mpiuse.Ticks(0)
	for _, p := range times {
		removed += max(0, *p-previous-limit)
		previous = *p
		*p -= removed
	}
	return t
}
