package csource

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/transport"
)

// A table has a row for each request, rank by rank, in posting order.
type table struct {
	rows  []row
	names []string // of the subtypes in use
}

type row struct {
	*mpiuse.Request
	inject.Post
	op             transport.Op
	subtype, match int // index names and rows
}

var calls = map[transport.Op]string{transport.Irecv: "IRECV", transport.Isend: "ISEND", transport.Issend: "ISSEND"}

// newTable takes its calls and times from the plan that a replay would follow.
func newTable(s *mpiuse.Step, pairs []mpiuse.Pair, o Options) (*table, error) {
	offsets, _ := align.Offsets(len(s.Requests), align.Bounds(s, pairs))
	origin := mpiuse.Never
	for rank, requests := range s.Requests {
		if len(requests) > 0 {
			origin = min(origin, requests[0].Posted+mpiuse.Ticks(offsets[rank]))
		}
	}
	plan, err := inject.NewPlan(s, pairs, inject.Options{
		Placement: make([]int32, len(s.Requests)), // one plan for all ranks
		Pace:      inject.Pace(o.Pace), TickRate: o.TickRate, SyncLimit: o.SyncLimit, Origin: origin, Offsets: offsets,
	})
	if err != nil {
		return nil, err
	}
	t := &table{rows: make([]row, len(plan.Posts))}
	for id, post := range plan.Posts {
		t.rows[id] = row{Request: s.At(post.Ref), Post: post, op: plan.Requests[id].Op}
	}
	slices.SortStableFunc(t.rows, func(a, b row) int { return cmp.Compare(a.Ref.Rank, b.Ref.Rank) })
	t.number(s.Subtypes)
	return t, nil
}

// number gives each row its subtype and the row of its other end.
func (t *table) number(subtypes []mpiuse.Subtype) {
	used := make([]bool, len(subtypes))
	sums := make([]int, len(t.rows)/2) // of the two rows of each pair
	for i, r := range t.rows {
		used[r.Subtype] = true
		sums[r.Pair] += i
	}
	dense := make([]int, len(subtypes))
	for i, subtype := range subtypes {
		if used[i] {
			dense[i] = len(t.names)
			t.names = append(t.names, subtype.Name)
		}
	}
	for i := range t.rows {
		r := &t.rows[i]
		r.subtype, r.match = dense[r.Subtype], sums[r.Pair]-i
	}
}

// write leaves errors to the buffer that w is.
func (t *table) write(w io.Writer) {
	fmt.Fprintln(w, "static const struct row table[ROWS] = {")
	fmt.Fprintln(w, "  /* rank    call  peer  subtype        tag       bytes      time (ns)    match */")
	for _, r := range t.rows {
		fmt.Fprintf(w, "  { %5d, %6s, %4d, %7d, %9d, %10d, %13d, %7d },\n",
			r.Ref.Rank, calls[r.op], r.Peer, r.subtype, r.Tag, r.Size, r.At, r.match)
	}
	fmt.Fprintln(w, "};")
}
