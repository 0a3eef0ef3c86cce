package result

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/internal/source/envelope"
	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

// A request is a trace file's entry. Where a rank left no trace file, its partners'
// entries stand in for its own.
type request struct{ process, id int32 }

// manyEntries take so much memory that reading them again for each pass is the lesser cost.
const manyEntries = 200_000

// pair matches the trace files' entries. Its messages are in the order of their sends, by rank.
func (r *replay) pair() error {
	sends, recvs, err := r.requestsBySender()
	if err != nil {
		return err
	}
	firsts := make([]int32, len(sends))
	for src := range sends {
		if len(recvs[src]) != len(sends[src]) {
			return errDisagree
		}
		firsts[src], r.messages = r.messages, r.messages+int32(len(sends[src]))
	}
	var disagree atomic.Bool
	parallel.Each(len(sends), func(src int, queues *envelope.Queues) {
		keys := queues.Keys(len(recvs[src]))
		for i, recv := range recvs[src] {
			keys[i] = r.key(recv)
		}
		queues.Fill()
		for n, send := range sends[src] {
			i := queues.Take(r.key(send))
			if i < 0 || r.entry(send).Size != r.entry(recvs[src][i]).Size {
				disagree.Store(true)
				return
			}
			for _, q := range [2]request{send, recvs[src][i]} {
				r.ends[q.process][q.id] = endOf(firsts[src]+int32(n), r.entry(q).Op != transport.Irecv)
			}
		}
	})
	if disagree.Load() {
		return errDisagree
	}
	for _, f := range r.traces {
		if f != nil && 2*r.messages > manyEntries {
			f.Entries = nil
		}
	}
	return nil
}

var errDisagree = errors.New("the processes disagree about their messages")

func (r *replay) entry(q request) *tracefile.Entry { return &r.traces[q.process].Entries[q.id] }

func destination(e *tracefile.Entry) int32 {
	if e.Op == transport.Irecv {
		return e.Rank
	}
	return e.Peer
}

func (r *replay) key(q request) uint64 {
	e := r.entry(q)
	return envelope.Key(destination(e), e.Subtype, e.Tag)
}

// requestsBySender checks every entry, and lists both ends of each rank's messages in posting order.
func (r *replay) requestsBySender() (sends, recvs [][]request, err error) {
	sends, recvs = make([][]request, r.Ranks), make([][]request, r.Ranks)
	r.ends = make([][]end, len(r.traces))
	for process, f := range r.traces {
		if f == nil {
			continue
		}
		r.ends[process] = make([]end, len(f.Entries))
		for id := range f.Entries {
			e := &f.Entries[id]
			if !r.plausible(process, e) {
				return nil, nil, fmt.Errorf("request %d of process %d is impossible", id, process)
			}
			own, other := &sends[e.Rank], &recvs[e.Rank]
			if e.Op == transport.Irecv {
				own, other = &recvs[e.Peer], &sends[e.Peer]
			}
			if *own == nil {
				*own = make([]request, 0, len(f.Entries)/r.Ranks) // what an even pattern needs
			}
			*own = append(*own, request{int32(process), int32(id)})
			if r.traces[r.owners[e.Peer]] == nil {
				*other = append(*other, request{int32(process), int32(id)})
			}
		}
	}
	return sends, recvs, nil
}

func (r *replay) plausible(process int, e *tracefile.Entry) bool {
	inRange := func(rank int32) bool { return rank >= 0 && int(rank) < r.Ranks }
	ticks := func(t int64) bool { return t >= -int64(traffic.MaxTime) && t <= int64(traffic.MaxTime) }
	return inRange(e.Rank) && inRange(e.Peer) && r.owners[e.Rank] == process && int(e.Subtype) < len(r.Subtypes) && e.Tag >= 0 &&
		e.Op <= transport.Issend && e.Size >= 0 && e.Size <= traffic.MaxSize && ticks(e.Posted) && (ticks(e.Done) || e.Done == int64(traffic.Never))
}

// describe returns the messages, and calls each with every end that has an entry.
// Their times are Never until it sets them.
func (r *replay) describe(each func(e *tracefile.Entry, m *traffic.Message, own, other *traffic.End)) ([]traffic.Message, error) {
	messages := slices.Repeat([]traffic.Message{{Send: traffic.NoEnd, Recv: traffic.NoEnd}}, int(r.messages))
	posts := make([]int32, r.Ranks)
	for process, ends := range r.ends {
		if len(ends) == 0 {
			continue
		}
		err := r.traces[process].EachEntry(func(first int, entries []tracefile.Entry) error {
			for id, at := range ends[first:][:len(entries)] {
				e, m := &entries[id], &messages[at.message()]
				if !r.plausible(process, e) {
					return errDisagree // the file has changed since it was opened
				}
				m.Src, m.Dst, m.Size, m.Tag, m.Subtype = e.Rank+e.Peer-destination(e), destination(e), e.Size, e.Tag, e.Subtype
				own, other, order, otherOrder := &m.Recv, &m.Send, &m.RecvOrder, &m.SendOrder
				if at.send() {
					own, other, order, otherOrder = other, own, otherOrder, order
				}
				*order, posts[e.Rank] = posts[e.Rank], posts[e.Rank]+1
				if r.traces[r.owners[e.Peer]] == nil {
					*otherOrder, posts[e.Peer] = posts[e.Peer], posts[e.Peer]+1
				}
				each(e, m, own, other)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// original returns the step as its log had it. An end that left no trace file is
// taken to have been posted with its partner.
func (r *replay) original() (*traffic.Step, error) {
	messages, err := r.describe(func(e *tracefile.Entry, _ *traffic.Message, own, other *traffic.End) {
		if *own = (traffic.End{Posted: traffic.Time(e.Posted), Done: traffic.Time(e.Done)}); other.Posted == traffic.Never {
			other.Posted = own.Posted
		}
	})
	if err != nil {
		return nil, err
	}
	step := &traffic.Step{Number: r.Step, Ranks: r.Ranks, Subtypes: r.Subtypes}
	align.Adopt(step, &traffic.Pass{Messages: messages, Stop: traffic.Never}, r.TickRate)
	return step, nil
}
