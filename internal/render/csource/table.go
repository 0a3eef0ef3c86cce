package csource

import (
	"fmt"
	"io"
	"slices"
	"strconv"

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
	at         int64
	rank, pair int32
	match      int32  // indexes rows
	subtype    uint16 // indexes names
	op         transport.Op
}

var calls = [...]string{transport.Irecv: "  IRECV,", transport.Isend: "  ISEND,", transport.Issend: " ISSEND,"}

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
		t.rows[id] = row{Message: &messages[post.Pair], at: post.At, rank: post.Ref.Rank, pair: post.Pair, op: plan.Requests[id].Op}
	}
	slices.SortStableFunc(t.rows, func(a, b row) int { return int(a.rank - b.rank) })
	t.number(s.Subtypes)
	return t, nil
}

// number gives each row its subtype and the row of its other end.
func (t *table) number(subtypes []string) {
	used := make([]bool, len(subtypes))
	sums := make([]int32, len(t.rows)/2) // of the two rows of each pair
	for i, r := range t.rows {
		used[r.Subtype] = true
		sums[r.pair] += int32(i)
	}
	dense := make([]uint16, len(subtypes))
	for i, subtype := range subtypes {
		if used[i] {
			dense[i] = uint16(len(t.names))
			t.names = append(t.names, subtype)
		}
	}
	for i := range t.rows {
		r := &t.rows[i]
		r.subtype, r.match = dense[r.Subtype], sums[r.pair]-int32(i)
	}
}

// write leaves errors to the buffer that w is.
func (t *table) write(w io.Writer) {
	fmt.Fprintln(w, "static const struct row table[ROWS] = {")
	fmt.Fprintln(w, "  /* rank    call  peer  subtype        tag       bytes      time (ns)    match */")
	var line []byte
	for _, r := range t.rows { // Fprintf would take longer than all the rest.
		line = append(column(append(line[:0], "  {"...), 5, int64(r.rank)), calls[r.op]...)
		line = column(column(column(line, 4, int64(r.Src+r.Dst-r.rank)), 7, int64(r.subtype)), 9, int64(r.Tag))
		line = column(column(column(line, 10, r.Size), 13, r.at), 7, int64(r.match))
		_, _ = w.Write(append(line[:len(line)-1], " },\n"...))
	}
	fmt.Fprintln(w, "};")
}

func column(line []byte, width int, n int64) []byte {
	digits := strconv.AppendInt(make([]byte, 0, 20), n, 10)
	return append(append(append(line, "              "[:1+max(0, width-len(digits))]...), digits...), ',')
}
