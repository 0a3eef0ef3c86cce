package mpiuse

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
)

// Write writes a step as one concatenated log. Comment lines state the rank
// count, the holds and, if it is above 0, the tick rate in Hz; Open reads them back.
func Write(w io.Writer, s *Step, tickRate float64) error {
	out := NewWriter(w, len(s.Requests), tickRate)
	out.holds = s.Holds
	for rank, requests := range s.Requests {
		if err := out.WriteRank(s.Number, rank, requests, s.Subtypes); err != nil {
			return err
		}
	}
	return out.Flush()
}

// A Writer writes a concatenated log one rank at a time, so that no whole step
// need be in memory.
type Writer struct {
	// Synthetic, if set before the first rank, becomes that of the Run that Open finds.
	Synthetic bool

	w        *bufio.Writer
	ranks    int
	tickRate float64
	holds    []Hold
	started  bool
}

// NewWriter starts the log of a run. The tick rate is in Hz, or 0 if unknown.
func NewWriter(w io.Writer, ranks int, tickRate float64) *Writer {
	return &Writer{w: bufio.NewWriterSize(w, 64<<10), ranks: ranks, tickRate: tickRate}
}

// Flush must follow the last rank.
func (w *Writer) Flush() error { return w.w.Flush() }

// WriteRank writes what SWIFT would for one rank and step, given the requests in
// posting order. Like SWIFT, it writes nothing for an idle rank.
func (w *Writer) WriteRank(step, rank int, requests []Request, subtypes []Subtype) error {
	if len(requests) == 0 {
		return nil
	}
	fmt.Fprintln(w.w, "#", header)
	if !w.started {
		w.started = true
		w.preamble(step)
	}
	for r := range Rows(step, rank, requests) {
		if _, err := w.w.Write(append(AppendRow(w.w.AvailableBuffer(), r, subtypes[r.Subtype]), '\n')); err != nil {
			return err
		}
	}
	var largest, sum float64
	for i := range requests {
		mb := float64(requests[i].Size) / (1 << 20)
		largest, sum = max(largest, mb), sum+mb
	}
	_, err := fmt.Fprintf(w.w, "##\n## %s: %d\n## Maximum request size: %.4f (MB)\n## Sum of all requests: %.4f (MB)\n## Mean of all requests: %.4f (MB)\n##\n",
		keyRequests, len(requests), largest, sum, sum/float64(len(requests)))
	return err
}

func (w *Writer) preamble(step int) {
	if w.tickRate > 0 {
		fmt.Fprintf(w.w, "## %s: %s Hz\n", keyTickRate, strconv.FormatFloat(w.tickRate, 'f', -1, 64))
	}
	fmt.Fprintf(w.w, "## %s: %d\n", keyRanks, w.ranks)
	if w.Synthetic {
		fmt.Fprintf(w.w, "## %s: yes\n", keySynthetic)
	}
	for _, h := range w.holds {
		fmt.Fprintf(w.w, "## %s: %d %d %d %d\n", keyHold, step, h.Rank, h.From, h.To)
	}
}

// The task types of today's SWIFT.
const (
	itypeSend = 23
	itypeRecv = 24
)

// Rows yields in time order the rows of one rank's requests, which are in posting
// order. A row's Line is the index of its request, and is valid until the next.
func Rows(step, rank int, requests []Request) iter.Seq[*Row] {
	type ending struct {
		at    Ticks
		index int
	}
	return func(yield func(*Row) bool) {
		endings := make([]ending, 0, len(requests))
		for i := range requests {
			if q := &requests[i]; q.Done != Never {
				endings = append(endings, ending{max(q.Done, q.Posted), i})
			}
		}
		slices.SortFunc(endings, func(a, b ending) int { return cmp.Or(cmp.Compare(a.at, b.at), a.index-b.index) })
		r := Row{Step: int32(step), Rank: int32(rank)}
		for next := 0; next < len(requests) || len(endings) > 0; {
			r.Post = next < len(requests) && (len(endings) == 0 || requests[next].Posted <= endings[0].at)
			if r.Post {
				r.Line, r.Stic = int32(next), requests[next].Posted
				r.Sum += requests[next].Size
				next++
			} else {
				r.Line, r.Stic = int32(endings[0].index), endings[0].at
				r.Sum -= requests[r.Line].Size
				endings = endings[1:]
			}
			q := &requests[r.Line]
			r.Etic, r.Dtic, r.IType = r.Stic, r.Stic-q.Posted, itypeRecv
			r.Size, r.Peer, r.Tag, r.Subtype, r.Send = q.Size, q.Peer, q.Tag, q.Subtype, q.Send
			if q.Send {
				r.IType = itypeSend
			}
			if !yield(&r) {
				return
			}
		}
	}
}

// AppendRow appends the 14 columns of a row, with no newline.
func AppendRow(b []byte, r *Row, subtype Subtype) []byte {
	numbers := func(vs ...int64) {
		for _, v := range vs {
			b = append(strconv.AppendInt(b, v, 10), ' ')
		}
	}
	size, kind := -r.Size, "recv "
	if r.Post {
		size = r.Size
	}
	if r.Send {
		kind = "send "
	}
	numbers(int64(r.Stic), int64(r.Etic), int64(r.Dtic), int64(r.Step), int64(r.Rank), int64(r.Peer))
	b = append(b, kind...)
	numbers(int64(r.IType))
	b = append(append(b, subtype.Name...), ' ')
	numbers(int64(subtype.Number), int64(bit(r.Post)), int64(r.Tag), size)
	return strconv.AppendInt(b, r.Sum, 10)
}
