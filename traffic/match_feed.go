package traffic

import (
	"math"
	"sync"
)

const (
	// callsAhead is the number of calls that all threads' batches hold together.
	// It keeps them in the processor's cache.
	callsAhead            = 16384
	leastBatch, mostBatch = 32, 2048
	batchesForEachThread  = 4 // the walk holds two at a seam, and the reader fills the others
	requestsThatEndABatch = 16384
)

// A batch is a stretch of one thread's calls, with the storage for their slices.
// Copying it from one core to another costs more than decoding it, so most calls travel as briefs.
type batch struct {
	briefs   []brief
	calls    []Call    // those that are not plain
	posts    []Request // of the plain ones
	ends     []Completion
	requests []Request
	done     []Completion
	awaited  []RequestID
	counts   []int64
	err      error
}

// A brief is all of a plain call but its requests.
type brief struct {
	enter, exit Time
	site        int32
	function    Function
	posts, ends int8 // posts is negative if the call is not plain
}

// plain reports whether a brief holds all of the call.
func (c *Call) plain() bool {
	return c.Count == 1 && c.Inside == c.Exit-c.Enter && c.Comm == None && c.Made == None && c.Root == None && c.Level == 0 &&
		c.Bytes|c.Received == 0 && c.Worked|c.Starved|c.StarvedBefore|c.SleptBefore == 0 && len(c.Posted)|len(c.Done) <= math.MaxInt8 &&
		len(c.Awaited)|len(c.Sought)|len(c.BytesTo)|len(c.ReceivedFrom) == 0
}

// A feed decodes one thread's calls on a goroutine of its own.
type feed struct {
	full, empty       chan *batch
	current, previous *batch
	briefs            []brief // what is left of current
	calls             []Call
	posts             []Request
	ends              []Completion
	plain             [2]Call // the latest two, written out
	turn              int
	err               error
}

// startFeeds returns the function that ends their goroutines.
func startFeeds(p *Program, threads []*Thread) (stop func()) {
	size := min(max(callsAhead/max(1, len(threads)), leastBatch), mostBatch)
	stopped := make(chan struct{})
	var readers sync.WaitGroup
	for _, t := range threads {
		f := &feed{full: make(chan *batch, batchesForEachThread), empty: make(chan *batch, batchesForEachThread), current: &batch{}}
		for range batchesForEachThread - 2 {
			f.empty <- &batch{}
		}
		for i := range f.plain {
			f.plain[i] = Call{Comm: None, Made: None, Root: None, Count: 1}
		}
		t.feed = f
		readers.Go(func() { f.read(p, t, size, stopped) })
	}
	return func() {
		close(stopped)
		readers.Wait()
	}
}

func (f *feed) read(p *Program, t *Thread, size int, stopped <-chan struct{}) {
	defer close(f.full)
	b := &batch{}
	for c, err := range p.Calls(int(t.Rank), int(t.Index)) {
		if b.err = err; err != nil {
			break
		}
		if b.add(c); len(b.briefs) < size && len(b.posts)+len(b.requests)+len(b.awaited)+len(b.counts) < requestsThatEndABatch {
			continue
		}
		f.full <- b
		select {
		case b = <-f.empty:
			*b = batch{briefs: b.briefs[:0], calls: b.calls[:0], posts: b.posts[:0], ends: b.ends[:0],
				requests: b.requests[:0], done: b.done[:0], awaited: b.awaited[:0], counts: b.counts[:0]}
		case <-stopped:
			return
		}
	}
	f.full <- b
}

func (b *batch) add(c *Call) {
	if c.plain() {
		b.briefs = append(b.briefs, brief{c.Enter, c.Exit, c.Site, c.Function, int8(len(c.Posted)), int8(len(c.Done))})
		b.posts, b.ends = append(b.posts, c.Posted...), append(b.ends, c.Done...)
		return
	}
	b.briefs, b.calls = append(b.briefs, brief{posts: -1}), append(b.calls, *c)
	kept := &b.calls[len(b.calls)-1]
	keep(&b.requests, &kept.Posted)
	keep(&b.done, &kept.Done)
	keep(&b.awaited, &kept.Awaited)
	keep(&b.requests, &kept.Sought)
	keep(&b.counts, &kept.BytesTo)
	keep(&b.counts, &kept.ReceivedFrom)
}

// keep moves a list into the store.
func keep[T any](store, list *[]T) {
	if len(*list) > 0 {
		from := len(*store)
		*store = append(*store, *list...)
		*list = (*store)[from:]
	}
}

// next returns nil at the end. The call that it returned before stays valid.
func (f *feed) next() *Call {
	if f.previous != nil {
		f.empty <- f.previous
		f.previous = nil
	}
	if len(f.briefs) == 0 {
		if f.err = f.current.err; f.err != nil {
			return nil
		}
		b := <-f.full
		if b == nil {
			return nil
		}
		if len(b.briefs) == 0 {
			f.err = b.err
			return nil
		}
		f.previous, f.current = f.current, b
		f.briefs, f.calls, f.posts, f.ends = b.briefs, b.calls, b.posts, b.ends
	}
	next := &f.briefs[0]
	if f.briefs = f.briefs[1:]; next.posts < 0 {
		c := &f.calls[0]
		f.calls = f.calls[1:]
		return c
	}
	f.turn++
	c := &f.plain[f.turn&1]
	c.Enter, c.Exit, c.Inside, c.Site, c.Function = next.enter, next.exit, next.exit-next.enter, next.site, next.function
	c.Posted, f.posts = f.posts[:next.posts], f.posts[next.posts:]
	c.Done, f.ends = f.ends[:next.ends], f.ends[next.ends:]
	return c
}
