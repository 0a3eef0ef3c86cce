package result

import (
	"errors"
	"fmt"

	"github.com/mpistalls/mpistalls/internal/result/journal"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
	"github.com/mpistalls/mpistalls/transport"
)

// pair rebuilds the logged step from the journals and matches it again.
func (r *replay) pair() error {
	r.logged = &mpiuse.Step{Number: r.Step, Requests: make([][]mpiuse.Request, r.Ranks), Files: []string{"the records"}}
	for i, name := range r.Subtypes {
		r.logged.Subtypes = append(r.logged.Subtypes, mpiuse.Subtype{Name: name, Number: i})
	}
	ids := make([][]transport.ID, r.Ranks) // parallel to logged.Requests, for ranks with a journal
	counts, err := r.countRequests()
	if err != nil {
		return err
	}
	for rank, n := range counts {
		r.logged.Requests[rank], ids[rank] = make([]mpiuse.Request, 0, n), make([]transport.ID, 0, n)
	}
	r.ends = make([][]end, len(r.journals))
	for process, f := range r.journals {
		if f == nil {
			continue
		}
		r.ends[process] = make([]end, len(f.Entries))
		for id, e := range f.Entries {
			r.restore(e)
			ids[e.Rank] = append(ids[e.Rank], transport.ID(id))
		}
	}
	pairs, lone, err := mpiuse.Match(r.logged)
	if err != nil {
		return err
	} else if len(lone) > 0 {
		return errors.New("the processes disagree about their messages")
	}

	r.messages = make([]traffic.Message, len(pairs))
	never := traffic.End{Posted: traffic.Never, Done: traffic.Never}
	for i, pair := range pairs {
		send := r.logged.At(pair.Send)
		r.messages[i] = traffic.Message{Send: never, Recv: never, Size: send.Size,
			Src: pair.Send.Rank, Dst: pair.Recv.Rank, Tag: send.Tag, Subtype: send.Subtype}
		for side, ref := range [2]mpiuse.Ref{pair.Send, pair.Recv} {
			if process := r.owners[ref.Rank]; r.journals[process] != nil {
				id := ids[ref.Rank][ref.Index]
				r.ends[process][id] = end{int32(i), side == 0}
				r.messages[i].Sync = r.messages[i].Sync || r.journals[process].Entries[id].Op == transport.Issend
			}
		}
	}
	return nil
}

// countRequests checks every entry, and returns how many each rank has.
func (r *replay) countRequests() ([]int, error) {
	counts := make([]int, r.Ranks)
	for process, f := range r.journals {
		if f == nil {
			continue
		}
		for id, e := range f.Entries {
			if !r.plausible(process, e) {
				return nil, fmt.Errorf("request %d of process %d is impossible", id, process)
			}
			counts[e.Rank]++
		}
	}
	return counts, nil
}

func (r *replay) plausible(process int, e journal.Entry) bool {
	inRange := func(rank int32) bool { return rank >= 0 && int(rank) < r.Ranks }
	ticks := func(t int64) bool { return t >= -int64(mpiuse.MaxTicks) && t <= int64(mpiuse.MaxTicks) }
	return inRange(e.Rank) && inRange(e.Peer) && r.owners[e.Rank] == process && int(e.Subtype) < len(r.Subtypes) &&
		e.Op <= transport.Issend && e.Size >= 0 && e.Size <= mpiuse.MaxSize && ticks(e.Posted) && (ticks(e.Done) || e.Done == int64(mpiuse.Never))
}

// restore adds a request to the logged step, and stands in for its partner if that left no journal.
func (r *replay) restore(e journal.Entry) {
	request := mpiuse.Request{Posted: mpiuse.Ticks(e.Posted), Done: mpiuse.Ticks(e.Done),
		Size: e.Size, Peer: e.Peer, Tag: e.Tag, Subtype: e.Subtype, Send: e.Op != transport.Irecv}
	r.logged.Requests[e.Rank] = append(r.logged.Requests[e.Rank], request)
	if r.journals[r.owners[e.Peer]] == nil {
		request.Peer, request.Send, request.Done = e.Rank, !request.Send, mpiuse.Never
		r.logged.Requests[e.Peer] = append(r.logged.Requests[e.Peer], request)
	}
}
