package mpiuse

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/envelope"
	"github.com/mpistalls/mpistalls/internal/source/parallel"
)

// A Builder joins the rows of one step into requests. It takes any subset of
// the rows that Scan gives which keeps each completion with its post, in any
// order. The zero value is ready to use.
type Builder struct {
	ranks []building
	// open finds nearly every open request. The completions that it cannot place
	// wait in late for Finish.
	open table
	late []Row
}

type building struct {
	requests []Request
	// entered is how many requests have been offered to the table. They wait for
	// a completion to come, so a log of posts alone needs no table.
	entered int
}

func (b *Builder) rank(rank int32) *building {
	if more := int(rank) + 1 - len(b.ranks); more > 0 {
		b.ranks = append(b.ranks, make([]building, more)...)
	}
	return &b.ranks[rank]
}

// expect makes room for n requests, since growing would briefly need twice the memory.
func (b *Builder) expect(rank int32, n int) {
	if r := b.rank(rank); n > cap(r.requests) {
		r.requests = make([]Request, 0, n)
	}
}

// An identity is what a completion says of its post.
type identity struct {
	posted   Ticks
	envelope uint64
	send     bool
}

func (q *Request) identity() identity {
	return identity{q.Posted, envelope.Key(q.Peer, q.Subtype, q.Tag), q.Send}
}

func (r *Row) identity() identity {
	return identity{r.Stic - r.Dtic, envelope.Key(r.Peer, r.Subtype, r.Tag), r.Send}
}

func (id identity) key(rank int32) uint64 {
	return envelope.Mix(uint64(id.posted)<<1|bit(id.send), id.envelope) + uint64(rank)
}

// Add takes one row, and does not keep r.
func (b *Builder) Add(r *Row) {
	rank := b.rank(r.Rank)
	if r.Post {
		if n := len(rank.requests); n == cap(rank.requests) {
			// append would take many small steps, each leaving a copy behind.
			rank.requests = append(make([]Request, 0, 2*n+4), rank.requests...)
		}
		rank.requests = append(rank.requests, Request{
			Posted: r.Stic, Done: Never, Size: r.Size, Peer: r.Peer, Tag: r.Tag,
			File: r.File, Line: r.Line, Subtype: r.Subtype, Send: r.Send,
		})
		return
	}
	for ; rank.entered < len(rank.requests); rank.entered++ {
		b.open.add(rank.requests[rank.entered].identity().key(r.Rank), int32(rank.entered+1))
	}
	if id := r.identity(); b.open.used > 0 && r.Dtic >= 0 {
		slot := b.open.find(id.key(r.Rank))
		if i := int(b.open.slots[slot].value) - 1; i >= 0 && i < len(rank.requests) {
			if q := &rank.requests[i]; q.identity() == id && q.Size == r.Size && q.Done == Never {
				q.Done = r.Stic
				b.open.remove(slot)
				return
			}
		}
	}
	b.late = append(b.late, *r)
}

// Finish returns header, as Scan gave it, with the requests filled in. It leaves
// header as it was, and the Builder empty.
func (b *Builder) Finish(header *Step) (*Step, error) {
	s := *header
	s.Requests = make([][]Request, max(len(header.Requests), len(b.ranks)))
	for i, r := range b.ranks {
		if len(r.requests) > 0 {
			s.Requests[i] = r.requests
		}
	}
	late := b.late
	*b = Builder{}
	parallel.For(len(s.Requests), 1, func(rank int) { sortByPost(s.Requests[rank]) })
	if err := s.complete(late); err != nil {
		return nil, err
	}
	return &s, nil
}

// sortByPost sorts stably. Logs are nearly in order, which insertion suits
// best; it gives way when they turn out not to be.
func sortByPost(qs []Request) {
	budget := 16 * len(qs)
	for i := 1; i < len(qs) && budget >= 0; i++ {
		if qs[i].Posted >= qs[i-1].Posted {
			continue
		}
		q, j := qs[i], i
		for ; j > 0 && qs[j-1].Posted > q.Posted; j-- {
			qs[j] = qs[j-1]
		}
		qs[j] = q
		budget -= i - j
	}
	if budget < 0 {
		slices.SortStableFunc(qs, func(a, b Request) int { return cmp.Compare(a.Posted, b.Posted) })
	}
}
