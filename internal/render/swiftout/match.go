package swiftout

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

// Match writes what SWIFT's tools/match_mpireports.py does: for each message, the
// row of its send's post and then that of its receive's completion. Unlike the
// script, it keeps the messages whose envelopes repeat.
func Match(w io.Writer, logs *mpiuse.Logs, step int) error {
	var builder mpiuse.Builder
	var rows matchRows
	header, err := logs.Scan(step, func(r *mpiuse.Row) error {
		builder.Add(r)
		rows.add(r)
		return nil
	})
	if err != nil {
		return err
	}
	s, err := builder.Finish(header)
	if err != nil {
		return err
	}
	return rows.write(w, s)
}

// MatchPass is Match for the rows that Write would write.
func MatchPass(w io.Writer, step *traffic.Step, p *traffic.Pass) error {
	s := FromPass(step, p)
	var rows matchRows
	for rank, requests := range s.Requests {
		for r := range mpiuse.Rows(s.Number, rank, requests) {
			rows.add(r)
		}
	}
	return rows.write(w, s)
}

// matchRows holds, by rank, the rows that the output is made of.
type matchRows []struct{ sent, received []mpiuse.Row }

func (m *matchRows) add(r *mpiuse.Row) {
	if more := int(r.Rank) + 1 - len(*m); more > 0 {
		*m = append(*m, make(matchRows, more)...)
	}
	switch rank := &(*m)[r.Rank]; {
	case r.Send && r.Post:
		rank.sent = append(rank.sent, *r)
	case !r.Send && !r.Post:
		rank.received = append(rank.received, *r)
	}
}

func (m matchRows) write(w io.Writer, s *mpiuse.Step) error {
	pairs, _, err := mpiuse.Match(s)
	if err != nil {
		return err
	}
	for _, rank := range m {
		// This puts the sends in the order of their requests.
		slices.SortStableFunc(rank.sent, func(a, b mpiuse.Row) int { return cmp.Compare(a.Stic, b.Stic) })
		slices.SortStableFunc(rank.received, byCompletion)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	for rank, rows := range m {
		sent := rows.sent
		for i, q := range s.Requests[rank] {
			if !q.Send {
				continue
			}
			var recv *mpiuse.Row
			if len(pairs) > 0 && pairs[0].Send == (mpiuse.Ref{Rank: int32(rank), Index: int32(i)}) {
				recv, pairs = m.completion(s, pairs[0].Recv), pairs[1:]
			}
			if _, err := out.Write(appendLine(out.AvailableBuffer(), &sent[0], recv, s.Subtypes[q.Subtype])); err != nil {
				return err
			}
			sent = sent[1:]
		}
	}
	return out.Flush()
}

func byCompletion(a, b mpiuse.Row) int {
	if a.Stic != b.Stic {
		return cmp.Compare(a.Stic, b.Stic)
	}
	return cmp.Or(cmp.Compare(a.Peer, b.Peer), cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Subtype, b.Subtype),
		cmp.Compare(b.Dtic, a.Dtic), cmp.Compare(b.Size, a.Size))
}

// completion returns the row that completed a receive, or nil.
func (m matchRows) completion(s *mpiuse.Step, recv mpiuse.Ref) *mpiuse.Row {
	q := s.At(recv)
	if q.Done == mpiuse.Never {
		return nil
	}
	// A row that gives no dtic or size sorts just after the one sought.
	want := mpiuse.Row{Stic: q.Done, Dtic: q.Done - q.Posted, Size: q.Size, Peer: q.Peer, Tag: q.Tag, Subtype: q.Subtype}
	rows := m[recv.Rank].received
	i, _ := slices.BinarySearchFunc(rows, want, byCompletion)
	return &rows[min(i, len(rows)-1)]
}

func appendLine(b []byte, send, recv *mpiuse.Row, subtype mpiuse.Subtype) []byte {
	if recv == nil {
		return fmt.Appendf(b, "# ERROR: missing recv key:  %d/%d/%s/%d/%d\n", send.Peer, send.Rank, subtype.Name, send.Tag, send.Size)
	}
	b = append(mpiuse.AppendRow(b, send, subtype), ' ')
	return append(mpiuse.AppendRow(b, recv, subtype), '\n')
}
