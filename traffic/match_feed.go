package traffic

import "sync"

const (
	// callsAhead is the number of calls that all threads' batches hold together.
	// It keeps them in the processor's cache.
	callsAhead            = 8192
	leastBatch, mostBatch = 32, 1024
	batchesForEachThread  = 4 // the walk holds two at a seam, and the reader fills the others
	requestsThatEndABatch = 16384
)

// A batch is a stretch of one thread's calls, with the storage for their slices.
type batch struct {
	calls    []Call
	requests []Request
	done     []Completion
	awaited  []RequestID
	counts   []int64
	err      error
}

// A feed decodes one thread's calls on a goroutine of its own.
type feed struct {
	full, empty       chan *batch
	current, previous *batch
	at                int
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
		if b.add(c); len(b.calls) < size && len(b.requests)+len(b.awaited)+len(b.counts) < requestsThatEndABatch {
			continue
		}
		f.full <- b
		select {
		case b = <-f.empty:
			*b = batch{calls: b.calls[:0], requests: b.requests[:0], done: b.done[:0], awaited: b.awaited[:0], counts: b.counts[:0]}
		case <-stopped:
			return
		}
	}
	f.full <- b
}

func (b *batch) add(c *Call) {
	b.calls = append(b.calls, *c)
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
	if f.at == len(f.current.calls) {
		if f.err = f.current.err; f.err != nil {
			return nil
		}
		b := <-f.full
		if b == nil {
			return nil
		}
		if len(b.calls) == 0 {
			f.err = b.err
			return nil
		}
		f.previous, f.current, f.at = f.current, b, 0
	}
	f.at++
	return &f.current.calls[f.at-1]
}
