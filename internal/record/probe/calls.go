package probe

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A View places one process in its program. The zero View changes nothing.
type View struct {
	Sites []int32 // an index into Program.Sites for each of Process.Sites
	// A time t becomes (t - Origin) * (1 + Drift).
	Origin traffic.Time
	Drift  float64
}

func (v *View) time(t int64) traffic.Time {
	since := traffic.Time(t) - v.Origin
	if v.Drift == 0 {
		return since
	}
	return since + traffic.Time(float64(since)*v.Drift)
}

func (v *View) site(site int32) int32 {
	if int(site) < len(v.Sites) {
		return v.Sites[site]
	}
	return site
}

// ErrCut is wrapped by the error that follows the last whole call of a stream that ends too early.
var ErrCut = errors.New("the records are cut short")

// Calls decodes one thread's segments, as ReadSegment returned them, one after another.
func (p *Process) Calls(r io.Reader, view View) iter.Seq2[*traffic.Call, error] {
	return func(yield func(*traffic.Call, error) bool) {
		d := decoder{process: p, view: view, yield: yield, start: math.MinInt64}
		if p.Start != traffic.Never {
			d.start = view.time(int64(p.Start))
		}
		// Shorter lists would share a cache line with those of other threads' decoders.
		d.call.Posted, d.call.Done = make([]traffic.Request, 0, 2), make([]traffic.Completion, 0, 2)
		d.reset()
		for number := 1; !d.stopped; number++ {
			err := d.segment(r)
			if err == io.EOF { //nolint:errorlint // only the bare one is a clean end
				return
			} else if errors.Is(err, io.ErrUnexpectedEOF) {
				err = ErrCut
			}
			if err != nil && !d.stopped {
				yield(nil, fmt.Errorf("segment %d: %w", number, err))
				return
			}
		}
	}
}

// A decoder builds one Call at a time from a segment's items.
type decoder struct {
	process *Process
	view    View
	yield   func(*traffic.Call, error) bool
	stopped bool         // by the reader
	start   traffic.Time // earlier calls are the set-up of a replay

	data []byte
	at   int
	err  error
	// Deltas count from these. Times are still the process's.
	time, referred, nextID int64

	call   traffic.Call
	inside bool
	done   []traffic.RequestID
	slots  [slots]slot
}

func (d *decoder) segment(r io.Reader) error {
	h, data, err := readHeader(r, d.data)
	if err != nil {
		return err
	} else if d.inside || h.Time < d.time {
		return errors.New("it does not follow the one before")
	}
	d.data, err = readBody(r, &h, data)
	clear(d.slots[:])
	d.at, d.time, d.referred, d.nextID = headerSize, h.Time, h.NextID, h.NextID
	for d.at < len(d.data) && d.err == nil && !d.stopped {
		d.item()
	}
	if err == nil && d.err == nil {
		d.finish(&h)
	}
	if err == nil && d.err != nil {
		return fmt.Errorf("damaged at byte %d: %w", min(d.at, len(d.data)), d.err)
	}
	return err
}

// finish adds what had not reached the stream: a call in progress, or the open run and the test after it.
func (d *decoder) finish(h *header) {
	if d.inside {
		d.emitOpen()
		return
	}
	if h.TestedAt > h.Used { // read from a live thread, which had moved on
		d.reset()
		return
	}
	if h.Run.Enter > d.time && h.Run.Parts > 0 {
		d.emitRun(&h.Run)
	}
	if test := &h.Test; test.Enter > d.time {
		d.call.Awaited, d.call.Sought = d.call.Awaited[:0], d.call.Sought[:0]
		d.enter(uint64(test.Site), uint64(test.Enter-d.time))
		if test.Request != 0 {
			d.call.Awaited = append(d.call.Awaited, traffic.RequestID(test.Request))
		}
		if test.Comm >= 0 && test.Comm < int64(len(d.process.comms)) {
			c := &d.process.comms[test.Comm]
			d.call.Sought = append(d.call.Sought, traffic.Request{Kind: traffic.Probe, Comm: c.index, Peer: c.worldRank(int32(test.Peer)), Tag: int32(test.Tag)})
		}
		d.emitOpen()
	}
	d.reset()
}

func (d *decoder) reset() {
	c := &d.call
	c.Comm, c.Made, c.Root, c.Level, c.Operator = traffic.None, traffic.None, traffic.None, 0, traffic.Predefined
	c.Bytes, c.Received, c.Count, c.Inside = 0, 0, 1, 0
	c.Starved, c.StarvedBefore, c.SleptBefore, c.Worked = 0, 0, 0, 0
	c.BytesTo, c.ReceivedFrom = c.BytesTo[:0], c.ReceivedFrom[:0]
	c.Posted, c.Done, c.Awaited, c.Sought = c.Posted[:0], c.Done[:0], c.Awaited[:0], c.Sought[:0]
}

func (d *decoder) emit() {
	if d.err == nil && !d.stopped && d.call.Enter >= d.start {
		d.stopped = !d.yield(&d.call, nil)
	}
}

func (d *decoder) emitOpen() {
	d.call.Exit, d.inside = traffic.Never, true
	d.emit()
}

func (d *decoder) advance(by uint64) {
	if by > uint64(maxTime-d.time) {
		d.fail("a time is out of range")
		return
	}
	d.time += int64(by)
}

func (d *decoder) place(site uint64) {
	if site >= uint64(len(d.process.Sites)) {
		d.fail("a site is not in the process's file")
		return
	}
	d.call.Function, d.call.Site = d.process.Sites[site].Function, d.view.site(int32(site))
}

func (d *decoder) enter(site, gap uint64) {
	if d.inside {
		d.fail("a call begins inside another")
	}
	d.advance(gap)
	d.place(site)
	d.call.Enter, d.inside = d.view.time(d.time), true
}

func (d *decoder) exit(duration uint64) {
	if !d.inside {
		d.fail("a call ends that had not begun")
	}
	c := &d.call
	d.advance(duration)
	c.Exit, d.inside = d.view.time(d.time), false
	c.Inside = c.Exit - c.Enter
	if len(c.Posted) > len(c.Done) && c.Function.Class() == traffic.Blocking {
		d.completeAsPosted()
	}
	if len(c.Awaited) > 0 && len(c.Done) > 0 {
		d.dropCompleted()
	}
	d.emit()
	d.reset()
}

// completeAsPosted ends a blocking call's first requests: the stream names only a last one that differed.
func (d *decoder) completeAsPosted() {
	c := &d.call
	named := len(c.Done)
	for i := range len(c.Posted) - named {
		c.Done = append(c.Done, traffic.Completion{})
		r, done := &c.Posted[i], &c.Done[len(c.Done)-1] // filled in place: copying a struct just built is slow
		if done.ID = r.ID; r.Kind == traffic.Receive || r.Kind == traffic.Probe {
			done.Peer, done.Tag, done.Size = r.Peer, r.Tag, r.Size
		}
	}
	if named > 0 {
		slices.Reverse(c.Done)
	}
}

func (d *decoder) dropCompleted() {
	c := &d.call
	if len(c.Done) >= len(c.Awaited) {
		c.Awaited = c.Awaited[:0]
		return
	}
	d.done = d.done[:0]
	for i := range c.Done {
		d.done = append(d.done, c.Done[i].ID)
	}
	slices.Sort(d.done)
	c.Awaited = slices.DeleteFunc(c.Awaited, func(id traffic.RequestID) bool {
		_, found := slices.BinarySearch(d.done, id)
		return found
	})
}
