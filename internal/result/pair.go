package result

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/internal/result/tracefile"
	"github.com/mpistalls/mpistalls/internal/source/align"
	"github.com/mpistalls/mpistalls/internal/source/envelope"
	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

// A request is a trace file's entry. Where a rank left no trace file, its partners'
// entries stand in for its own.
type request struct {
	process, id int32
	order       int32 // among the posts of its rank
}

// pair matches the trace files' entries. Its messages are in the order of their sends, by rank.
func (r *replay) pair() error {
	sends, recvs, err := r.requestsBySender()
	if err != nil {
		return err
	}
	total := 0
	for _, s := range sends {
		total += len(s)
	}
	r.messages = make([]traffic.Message, 0, total)
	var queues envelope.Queues
	for src := range sends {
		queues.Fill(len(recvs[src]), func(i int) uint64 { return r.key(recvs[src][i]) })
		for _, send := range sends[src] {
			i := queues.Take(r.key(send))
			if i < 0 || r.entry(send).Size != r.entry(recvs[src][i]).Size {
				return errDisagree
			}
			r.addMessage(int32(src), send, recvs[src][i])
		}
		if len(recvs[src]) != len(sends[src]) {
			return errDisagree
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

func (r *replay) addMessage(src int32, send, recv request) {
	for _, q := range [2]request{send, recv} {
		r.ends[q.process][q.id] = end{int32(len(r.messages)), r.entry(q).Op != transport.Irecv}
	}
	e := r.entry(send)
	r.messages = append(r.messages, traffic.Message{Send: traffic.NoEnd, Recv: traffic.NoEnd, Size: e.Size, Src: src, Dst: destination(e),
		Tag: e.Tag, Subtype: e.Subtype, Sync: e.Op == transport.Issend, SendOrder: send.order, RecvOrder: recv.order})
}

// requestsBySender checks every entry, and lists both ends of each rank's messages in posting order.
func (r *replay) requestsBySender() (sends, recvs [][]request, err error) {
	sends, recvs = make([][]request, r.Ranks), make([][]request, r.Ranks)
	posts := make([]int32, r.Ranks)
	r.ends = make([][]end, len(r.traces))
	for process, f := range r.traces {
		if f == nil {
			continue
		}
		r.ends[process] = make([]end, len(f.Entries))
		for id, e := range f.Entries {
			if !r.plausible(process, e) {
				return nil, nil, fmt.Errorf("request %d of process %d is impossible", id, process)
			}
			own, other := &sends[e.Rank], &recvs[e.Rank]
			if e.Op == transport.Irecv {
				own, other = &recvs[e.Peer], &sends[e.Peer]
			}
			*own = append(*own, request{int32(process), int32(id), posts[e.Rank]})
			posts[e.Rank]++
			if r.traces[r.owners[e.Peer]] == nil {
				*other = append(*other, request{int32(process), int32(id), posts[e.Peer]})
				posts[e.Peer]++
			}
		}
	}
	return sends, recvs, nil
}

func (r *replay) plausible(process int, e tracefile.Entry) bool {
	inRange := func(rank int32) bool { return rank >= 0 && int(rank) < r.Ranks }
	ticks := func(t int64) bool { return t >= -int64(traffic.MaxTime) && t <= int64(traffic.MaxTime) }
	return inRange(e.Rank) && inRange(e.Peer) && r.owners[e.Rank] == process && int(e.Subtype) < len(r.Subtypes) && e.Tag >= 0 &&
		e.Op <= transport.Issend && e.Size >= 0 && e.Size <= traffic.MaxSize && ticks(e.Posted) && (ticks(e.Done) || e.Done == int64(traffic.Never))
}

// original returns the step as its log had it. An end that left no trace file is
// taken to have been posted with its partner.
func (r *replay) original() (*traffic.Step, error) {
	raw := &traffic.Pass{Messages: slices.Clone(r.messages), Stop: traffic.Never}
	for process, ends := range r.ends {
		for id, at := range ends {
			e, m := &r.traces[process].Entries[id], &raw.Messages[at.message]
			own, other := &m.Recv, &m.Send
			if m.Sync = false; at.send {
				own, other = other, own
			}
			if *own = (traffic.End{Posted: traffic.Time(e.Posted), Done: traffic.Time(e.Done)}); other.Posted == traffic.Never {
				other.Posted = own.Posted
			}
		}
	}
	step := &traffic.Step{Number: r.Step, Ranks: r.Ranks, Subtypes: r.Subtypes}
	align.Adopt(step, raw, r.TickRate)
	return step, nil
}
