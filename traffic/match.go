package traffic

import (
	"cmp"
	"slices"
)

// A Visitor follows a Walk. The walk reuses every Op and Meeting, so a visitor
// copies what it keeps.
type Visitor interface {
	// Enter comes after the call's requests were posted, and Exit after they were completed.
	Enter(t *Thread)
	Exit(t *Thread)
	// Message comes once both ends are done, or else at the end of the records.
	// The send is nil if a size limit dropped it.
	Message(send, receive *Op)
}

// A Thread is one thread's place in a Walk.
type Thread struct {
	Rank, Index int32
	// Call is the call that the thread is in, or enters next. Next follows it.
	// At the end of the records, Call is the last call and Next is nil.
	Call, Next *Call
	Inside     bool
	Finished   bool
	// Posted and Done are the requests that Call started and completed.
	// A blocking collective is a request too, with no ID.
	Posted, Done []*Op

	feed *feed
}

// A Walk goes through all calls of a program in the order of time, and matches
// them as MPI did. Its memory follows the open requests, not the length of the run.
type Walk struct {
	Threads [][]*Thread // by rank

	program    *Program
	visitor    Visitor
	ranks      []openRequests
	lines      map[envelope]*line
	tidyAt     int // the number of lines at which the empty ones go
	groups     []*group
	left       Leftover
	spare      []*Op
	spareLines []*line
	posts      int64
}

// NewWalk prepares a walk that can be run once.
func NewWalk(p *Program) *Walk {
	w := &Walk{program: p, Threads: make([][]*Thread, len(p.Ranks)), ranks: make([]openRequests, len(p.Ranks)),
		lines: map[envelope]*line{}, tidyAt: fewLines, spare: newOps(), groups: make([]*group, len(p.Comms))}
	for rank, r := range p.Ranks {
		for index := range r.Threads {
			w.Threads[rank] = append(w.Threads[rank], &Thread{Rank: int32(rank), Index: int32(index), Posted: newOps(), Done: newOps()})
		}
	}
	return w
}

// newOps makes a list that fills a cache line. A shorter one may share its line
// with what a reader uses on another core, which then slows both.
func newOps() []*Op { return make([]*Op, 0, 8) }

// A turn is a thread's next entry or exit. Its key is twice the time, plus 1 for
// an exit, so that a send is posted before a receive ends at the same instant.
type turn struct {
	key    int64
	thread *Thread
}

// Run shows every call to the visitor, and returns what never ended.
func (w *Walk) Run(v Visitor) (*Leftover, error) {
	w.visitor = v
	threads := slices.Concat(w.Threads...)
	defer startFeeds(w.program, threads)()
	w.restoreDropped()
	var turns []turn
	for _, t := range threads {
		if t.Next = t.feed.next(); t.advance() {
			turns = append(turns, turn{2 * int64(t.Call.Enter), t})
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.key, b.key) })
	for len(turns) > 0 {
		if key, more := w.take(turns[0].thread); more {
			turns[0].key = key
		} else if err := turns[0].thread.feed.err; err != nil {
			return nil, err
		} else {
			turns[0], turns = turns[len(turns)-1], turns[:len(turns)-1]
		}
		sink(turns)
	}
	for _, t := range threads {
		if t.feed.err != nil {
			return nil, t.feed.err
		}
	}
	return w.leftover(), nil
}

// take gives a thread its turn, and returns the key of its next one.
func (w *Walk) take(t *Thread) (key int64, more bool) {
	if !t.Inside {
		t.Inside = true
		w.enter(t)
		w.visitor.Enter(t)
		return 2*int64(t.Call.Exit) + 1, t.Call.Exit != Never
	}
	t.Inside = false
	w.exit(t)
	w.visitor.Exit(t)
	for _, op := range t.Done {
		w.settle(op)
	}
	t.Posted, t.Done = t.Posted[:0], t.Done[:0]
	more = t.advance()
	return 2 * int64(t.Call.Enter), more
}

func (t *Thread) advance() bool {
	if t.Next == nil {
		t.Finished = true
		return false
	}
	t.Call = t.Next
	t.Next = t.feed.next()
	return true
}

// sink restores a binary heap whose top has changed.
func sink(heap []turn) {
	for i := 0; ; {
		child := 2*i + 1
		if child+1 < len(heap) && heap[child+1].key < heap[child].key {
			child++
		}
		if child >= len(heap) || heap[i].key <= heap[child].key {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
		i = child
	}
}

func (w *Walk) enter(t *Thread) {
	c := t.Call
	started := false // a non-blocking collective
	for i := range c.Posted {
		op := w.newOp(t, &c.Posted[i])
		t.Posted = append(t.Posted, op)
		w.ranks[t.Rank].add(op)
		if op.Kind == Collective {
			started = true
			w.arrive(op)
		} else {
			w.queue(op)
		}
	}
	if c.Function.Class().Together() && !started && c.Comm != None {
		op := w.newOp(t, &Request{Kind: Collective, Function: c.Function.Blocking(), Comm: c.Comm, Peer: c.Root, Size: c.Bytes})
		t.Posted = append(t.Posted, op)
		w.arrive(op)
	}
}

func (w *Walk) exit(t *Thread) {
	c := t.Call
	if n := len(t.Posted); n > 0 && t.Posted[n-1].ID == 0 && t.Posted[n-1].Kind == Collective {
		t.Posted[n-1].Done = c.Exit
		t.Done = append(t.Done, t.Posted[n-1])
	}
	for i := range c.Done {
		if op := w.ranks[t.Rank].remove(c.Done[i].ID); op != nil {
			w.complete(op, &c.Done[i], c.Exit)
			t.Done = append(t.Done, op)
		}
	}
}

// Open returns a rank's open request, or nil.
func (w *Walk) Open(rank int32, id RequestID) *Op { return w.ranks[rank].find(id) }

// openRequests finds a rank's requests by ID. Most are short-lived and numbered
// in order, so they never reach the map.
type openRequests struct {
	recent    [256]*Op
	older     map[RequestID]*Op
	wildcards []*Op     // open receives whose envelope is not known yet, in posting order
	postponed []*line   // whose pairs wait for a wildcard
	retry     bool      // a wildcard or a cancel has changed what is postponed
	cached    [16]*line // that lead to this rank
}

func (o *openRequests) add(op *Op) {
	slot := &o.recent[uint8(op.ID)]
	if *slot != nil {
		if o.older == nil {
			o.older = map[RequestID]*Op{}
		}
		o.older[(*slot).ID] = *slot
	}
	*slot = op
}

func (o *openRequests) find(id RequestID) *Op {
	if op := o.recent[uint8(id)]; op != nil && op.ID == id {
		return op
	}
	return o.older[id]
}

func (o *openRequests) remove(id RequestID) *Op {
	if op := o.recent[uint8(id)]; op != nil && op.ID == id {
		o.recent[uint8(id)] = nil
		return op
	}
	op := o.older[id]
	delete(o.older, id)
	return op
}
