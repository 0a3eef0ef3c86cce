package reduce

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// recorded is what an operation of a recording has beyond its message. There an
// operation may also be a request with no partner, or one member's part in a
// collective. That goes from the member to the root, so no cut of ranks keeps it without.
type recorded struct {
	group      int32 // the parts of a collective share one, and go together
	ends       [2]request
	longestGap traffic.Time // of the computing before each of its calls
	// pinned marks what the run hung in. Without a part of that it would still hang, for another reason.
	pinned bool
}

// A request is one end of an operation. A blocking collective has minus the number of its call as ID.
type request struct {
	rank int32
	id   traffic.RequestID
}

// A recording holds each rank's calls, with its threads merged.
type recording struct {
	full  *traffic.Step
	calls [][]traffic.Call
	gaps  [][]traffic.Time // before each call

	from, to   traffic.Time
	left       []traffic.Time // when each rank last left MPI
	operations candidate
	meetings   map[[2]int64]int32 // the group of each collective, by communicator and number
	held       int
}

// readRecording takes the operations that began in [from, to). Those that never
// ended are kept only for a hang.
func readRecording(full *traffic.Step, from, to traffic.Time, hang bool) (*recording, error) {
	p := full.Program
	r := &recording{full: full, from: from, to: to, meetings: map[[2]int64]int32{},
		calls: make([][]traffic.Call, len(p.Ranks)), gaps: make([][]traffic.Time, len(p.Ranks))}
	for _, rank := range p.Ranks {
		r.left = append(r.left, max(from, rank.Start))
	}
	left, err := traffic.NewWalk(p).Run(r)
	switch {
	case err != nil:
		return nil, err
	case r.held > traffic.MostHeld:
		return nil, fmt.Errorf("the recording has over %d calls; pick a part of it with --step, or --from and --to", traffic.MostHeld)
	}
	r.addLeftover(left, hang)
	if len(r.operations) == 0 {
		return nil, errors.New("no message or collective is left to reduce; check the recording, --step, --from and --to")
	}
	if hang && r.operations.pinned() == nil && slices.ContainsFunc(p.Ranks, func(r traffic.Rank) bool { return r.Threads > 1 }) {
		return nil, errors.New("this run did not hang, and merging its threads might make it; record a run that hangs, with --timeout")
	}
	first := map[int32]traffic.Time{}
	for _, m := range r.operations {
		first[m.group] = min(cmp.Or(first[m.group], traffic.Never), m.Ready())
	}
	slices.SortStableFunc(r.operations, func(a, b operation) int {
		return cmp.Or(cmp.Compare(first[a.group], first[b.group]), cmp.Compare(a.group, b.group))
	})
	return r, nil
}

func (r *recording) Exit(t *traffic.Thread) {
	if t.Call.Function.Class() != traffic.Timed { // The time of a call that is not repeated stays in the gap.
		r.left[t.Rank] = max(r.left[t.Rank], t.Call.Exit)
	}
}

func (r *recording) Enter(t *traffic.Thread) {
	// Later calls may complete what began in time.
	c := t.Call
	if c.Enter < r.from || c.Enter >= r.to && len(c.Done) == 0 || c.Function.Class() == traffic.Timed && len(c.Done) == 0 && c.Exit != traffic.Never {
		return
	}
	if r.held++; r.held > traffic.MostHeld {
		return
	}
	r.calls[t.Rank], r.gaps[t.Rank] = append(r.calls[t.Rank], c.Clone()), append(r.gaps[t.Rank], max(0, c.Enter-r.left[t.Rank]))
	r.left[t.Rank] = max(r.left[t.Rank], c.Enter)
	for _, op := range t.Posted {
		if op.Meeting != nil && c.Enter < r.to {
			r.addPart(op.Meeting, request{op.Rank, cmp.Or(op.ID, -traffic.RequestID(len(r.calls[t.Rank])))}, op.Peer, op.Size, c.Enter)
		}
	}
}

func (r *recording) addPart(m *traffic.Meeting, part request, root int32, size int64, at traffic.Time) {
	key := [2]int64{int64(m.Comm), m.Number}
	if _, known := r.meetings[key]; !known {
		r.meetings[key] = int32(len(r.operations))
	}
	if root < 0 {
		root = part.rank
	}
	end := traffic.End{Posted: at, Done: traffic.Never}
	r.operations = append(r.operations, operation{
		traffic.Message{Send: end, Recv: end, Src: part.rank, Dst: root, Size: size, Tag: traffic.None, Subtype: uint16(m.First.Site)},
		recorded{group: r.meetings[key], ends: [2]request{part, part}, longestGap: traffic.Never}})
}

// Message takes a pair, or a request with no partner. Its call site stands for its subtype.
func (r *recording) Message(send, receive *traffic.Op) {
	if send == nil { // A size limit dropped it.
		return
	}
	r.add(traffic.MessageOf(send, receive), send, receive)
}

func (r *recording) add(m traffic.Message, send, receive *traffic.Op) {
	m.Send.Posted, m.Recv.Posted, m.Subtype = send.Posted, receive.Posted, uint16(send.Site)
	if m.Src < 0 {
		m.Src = m.Dst
	}
	if min(send.Posted, receive.Posted) >= r.from && m.Ready() < r.to && !send.Unrecorded && !receive.Unrecorded {
		r.operations = append(r.operations, operation{m, recorded{group: int32(len(r.operations)),
			ends: [2]request{{send.Rank, send.ID}, {receive.Rank, receive.ID}}, longestGap: traffic.Never}})
	}
}

// nearMisses is how many unreceived sends are kept beside a receive that hung, since one may be its partner by mistake.
const nearMisses = 3

// addLeftover pins what the threads were stuck in, or else drops all that never ended.
func (r *recording) addLeftover(left *traffic.Leftover, hang bool) {
	stuck, waiting := map[request]bool{}, map[int32]int{}
	for _, t := range slices.Concat(left.Threads...) {
		if t.Call == nil || !t.Inside && len(t.Call.Awaited) == 0 {
			continue
		}
		waiting[t.Rank] = nearMisses
		for _, id := range t.Call.Awaited {
			stuck[request{t.Rank, id}] = true
		}
		for _, op := range t.Posted {
			stuck[request{t.Rank, op.ID}] = op.ID != 0
		}
	}
	for _, op := range left.Unmatched {
		switch {
		case !hang:
		case op.Sends():
			r.add(traffic.MessageOf(op, nil), op, op)
			if waiting[op.Peer]--; waiting[op.Peer] >= 0 {
				stuck[request{op.Rank, op.ID}] = true
			}
		default:
			r.add(traffic.MessageOf(nil, op), op, op)
		}
	}
	groups := map[int32]bool{}
	for _, m := range left.Incomplete {
		group, known := r.meetings[[2]int64{int64(m.Comm), m.Number}]
		for _, a := range m.Arrivals {
			if known && a.Rank >= 0 && a.Entered == traffic.Never { // The missing member must stay one.
				r.addPart(m, request{rank: a.Rank}, traffic.None, 0, m.First.Entered)
			}
		}
		groups[group] = groups[group] || known
	}
	parts := map[int32]int{}
	for i := range r.operations {
		m := &r.operations[i]
		m.pinned, parts[m.group] = stuck[m.ends[0]] || stuck[m.ends[1]] || groups[m.group], parts[m.group]+1
	}
	for key, group := range r.meetings { // Some members of these began outside the window.
		if comm := r.full.Program.Comms[key[0]]; parts[group] == len(comm.Members)+len(comm.Remote) {
			delete(parts, group)
		} else {
			parts[group] = -1
		}
	}
	r.operations = r.operations.where(func(_ int, m *operation) bool { return (hang || !m.pinned) && parts[m.group] >= 0 })
}

// step makes the program that has only the candidate's calls, each with the gap before it.
func (r *recording) step(c candidate) *traffic.Step {
	kept, ranks, full := map[request]*operation{}, c.ranks(), r.full.Program
	for i := range c {
		kept[c[i].ends[0]], kept[c[i].ends[1]] = &c[i], &c[i]
	}
	inUse := func(members []int32) (left []int32) {
		for _, member := range members {
			if at, found := slices.BinarySearch(ranks, member); found {
				left = append(left, int32(at))
			}
		}
		return left
	}
	p, calls := &traffic.Program{Sites: full.Sites}, make([][]traffic.Call, len(ranks))
	for _, comm := range full.Comms {
		p.Comms = append(p.Comms, traffic.Comm{Members: inUse(slices.Concat(comm.Members, comm.Remote))})
	}
	for at, rank := range ranks {
		var now, carried traffic.Time
		for i, call := range r.calls[rank] {
			gap := carried + r.gaps[rank][i]
			call, m := narrow(call, ranks, kept[request{rank, -traffic.RequestID(i + 1)}], func(id traffic.RequestID) *operation { return kept[request{rank, id}] })
			if carried = 0; m == nil && call.Function.Class() == traffic.Testing && len(r.calls[rank][i].Done) == 0 {
				carried = gap // A test that failed did not end the work before it.
			} else if m != nil {
				now += min(gap, m.longestGap)
				if call.Enter = now; call.Exit != traffic.Never {
					call.Exit = now
				}
				calls[at] = append(calls[at], call)
			}
		}
		p.Ranks = append(p.Ranks, traffic.Rank{Threads: 1, End: now, Ending: full.Ranks[rank].Ending})
	}
	p.Calls = traffic.CallsOf(calls)
	return &traffic.Step{Ranks: len(ranks), Unit: traffic.Nanoseconds, Program: p}
}

// narrow leaves a call only the requests that find knows, as their operations now are. It returns one of
// those, or nil if nothing is left of the call. own is the call's part in a blocking collective.
func narrow(c traffic.Call, ranks []int32, own *operation, find func(traffic.RequestID) *operation) (traffic.Call, *operation) {
	posted, done, awaited := c.Posted, c.Done, c.Awaited
	if c.Posted, c.Done, c.Awaited, c.Sought, c.Root = nil, nil, nil, nil, dense(ranks, c.Root); own != nil {
		c.Bytes = own.Size
	}
	for _, request := range posted {
		if m := find(request.ID); m != nil {
			request.Peer, request.Size, request.Tag = dense(ranks, request.Peer), m.Size, m.Tag
			c.Posted, own = append(c.Posted, request), m
		}
	}
	for _, completion := range done {
		if m := find(completion.ID); m != nil {
			completion.Peer, completion.Size, completion.Tag = dense(ranks, m.Src), m.Size, m.Tag
			c.Done, own = append(c.Done, completion), m
		}
	}
	for _, id := range awaited {
		if m := find(id); m != nil {
			c.Awaited, own = append(c.Awaited, id), m
		}
	}
	return c, own
}
