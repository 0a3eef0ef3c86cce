package csource

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

// A table has a row for each request, rank by rank, in posting order.
type table struct {
	rows  []row
	names []string // of the subtypes in use
}

type row struct {
	*traffic.Message
	inject.Post
	op             transport.Op
	subtype, match int // index names and rows
}

var calls = map[transport.Op]string{transport.Irecv: "IRECV", transport.Isend: "ISEND", transport.Issend: "ISSEND"}

// newTable takes its calls and order from the plan that a replay would follow.
// Its times count from the first post.
func newTable(s *traffic.Step, messages []traffic.Message, o Options) (*table, error) {
	origin := traffic.Never
	for i := range messages {
		origin = min(origin, messages[i].Send.Posted, messages[i].Recv.Posted)
	}
	messages = slices.Clone(messages)
	for i := range messages {
		for _, e := range [2]*traffic.End{&messages[i].Send, &messages[i].Recv} {
			e.Posted -= origin
		}
	}
	plan, err := inject.FromTraffic(&traffic.Pass{Messages: messages}, s.Subtypes,
		inject.Options{Placement: make([]int32, s.Ranks) /* one plan for all ranks */, Pace: inject.Pace(o.Pace), SyncLimit: o.SyncLimit})
	if err != nil {
		return nil, err
	}
	t := &table{rows: make([]row, len(plan.Posts))}
	for id, post := range plan.Posts {
		t.rows[id] = row{Message: &messages[post.Pair], Post: post, op: plan.Requests[id].Op}
	}
	slices.SortStableFunc(t.rows, func(a, b row) int { return cmp.Compare(a.Ref.Rank, b.Ref.Rank) })
	t.number(s.Subtypes)
	return t, nil
}

// number gives each row its subtype and the row of its other end.
func (t *table) number(subtypes []string) {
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
			t.names = append(t.names, subtype)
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
			r.Ref.Rank, calls[r.op], r.Src+r.Dst-r.Ref.Rank, r.subtype, r.Tag, r.Size, r.At, r.match)
	}
	fmt.Fprintln(w, "};")
}
