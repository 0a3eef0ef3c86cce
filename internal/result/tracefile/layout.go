// Package tracefile is the file in which one process of a replay keeps its
// records. A guard process saves them after a hang or SIGKILL.
//
// The file is these structures as they lie in memory on a little-endian machine:
// a Header, an Entry for each request, and then for each pass a PassHeader, a
// transport.Record for each request, and the pass's Events. Each of the
// header, the entries and the passes is padded to a multiple of 64 bytes.
// Changing any of them makes a new format version.
package tracefile

import (
	"bytes"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/mpistalls/mpistalls/transport"
)

var magic = [8]byte{'m', 'p', 'i', 's', 't', 'a', 'l', '1'}

// Name is the file name of a process's trace file.
func Name(process int) string { return fmt.Sprintf("process-%d.rec", process) }

// MaxThreads is the most threads that one process can record.
const MaxThreads = 64

// A Header says whose file this is and how the process fared.
type Header struct {
	Magic    [8]byte
	Launch   [16]byte
	Process  int64
	Requests int64
	Passes   int64 // begun
	State    State
	Seen     int64 // the watchdog's last sign of life
	Stuck    int64 // how long a thread had been inside MPI when the process gave up
	Phase    [56]byte
	Error    [384]byte
	Control  Thread // the main thread, outside a pass
	Threads  [MaxThreads]Thread
}

// LastSeen is the process's latest sign of life.
func (h *Header) LastSeen() int64 {
	seen := max(h.Seen, h.Control.Seen)
	for i := range h.Threads {
		seen = max(seen, h.Threads[i].Seen)
	}
	return seen
}

// Progress counts all that the process has done so far.
func (h *Header) Progress() int64 {
	progress := atomic.LoadInt64(&h.Control.Progress)
	for i := range h.Threads {
		progress += atomic.LoadInt64(&h.Threads[i].Progress)
	}
	return progress
}

// State says how a process ended.
type State int64

// A process that is still Running when its file is read was killed or stopped.
const (
	Running State = iota
	Finished
	Hung
	Interrupted
	Failed
)

// A Thread is a cache line that one thread keeps up to date, for the watchdog
// and for whoever finds the file after the process has died.
type Thread struct {
	Seen     int64 // its latest reading of the clock
	Progress int64 // its posts and completions so far
	NextDue  int64 // when its next post is due
	Inside   int64 // the EventKind of the MPI call that it is in, or 0
	// Interim is 1 in the Control of a header that was saved while its process ran on.
	Interim int64
	_       [3]int64
}

// An Entry is a request as the log had it.
type Entry struct {
	Posted, Done    int64 // in the log's ticks
	Size            int64
	Rank, Peer, Tag int32
	Subtype         uint16
	Op              transport.Op
	_               byte
}

// A PassHeader leads the records of one pass.
type PassHeader struct {
	Start       int64 // the time that the schedule counts from; 0 until then
	Finished    int64 // 1 once every request has completed
	Warmup      int64
	Events      int64
	Corrupted   int64 // all wrong payloads, of which the first few are listed
	_           [3]int64
	Corruptions [16]Corruption
	Counters    [16]int64 // indexed by Counter
}

// A Corruption is a receive with a wrong byte or length.
type Corruption struct{ Request, Offset, Length int64 }

// A Counter is a figure kept for each pass.
type Counter int

// The counters. Those from PeakSendQueue on are maxima, the others totals.
const (
	EventsDropped Counter = iota
	RunQueueTime
	Steals
	Sleeps
	Moves
	Resizes
	PeakSendQueue
	PeakRecvQueue
	PeakTaskQueue
	PeakPostedQueue
	PeakUnexpectedQueue
	PeakTimeInMPI // of one thread
)

// CounterNames is indexed by Counter.
var CounterNames = []string{"events-dropped", "run-queue-ns", "steals", "sleeps", "moves", "resizes",
	"peak-send-queue", "peak-recv-queue", "peak-task-queue", "peak-mpi-posted-queue", "peak-mpi-unexpected-queue", "peak-mpi-ns"}

// An Event is the stored form of traffic.Event.
type Event struct {
	Start, End      int64
	Queued, Blocked int64
	Request, Value  int32
	Thread          int32
	Kind            EventKind
}

// EventKind is the stored form of traffic.EventKind. Zero is an unused slot.
type EventKind int32

// The kinds of Event.
const (
	PostCall EventKind = iota + 1
	TestCall
	Gap
	SendsUnpolled
	RecvsUnpolled
	Compute
	MoveToSend
	MoveToRecv
	Resize
)

// A Pass is the memory of one pass.
type Pass struct {
	*PassHeader
	Records []transport.Record
	Room    []Event // the first PassHeader.Events are in use
}

// Add stores an event and returns its slot, or nil if there is no room. Any
// thread may call it. The last quarter of the room is kept for long events.
func (p *Pass) Add(e Event) *Event {
	const long = 1_000_000 // the default threshold of a stall
	room := int64(len(p.Room))
	if e.End-e.Start < long {
		room -= room / 4
	}
	for n := atomic.LoadInt64(&p.Events); n < room; n = atomic.LoadInt64(&p.Events) {
		if atomic.CompareAndSwapInt64(&p.Events, n, n+1) {
			p.Room[n] = e
			return &p.Room[n]
		}
	}
	p.Count(EventsDropped, 1)
	return nil
}

// Count adds to a counter. Any thread may call it.
func (p *Pass) Count(c Counter, n int64) { atomic.AddInt64(&p.Counters[c], n) }

// Raise lifts a counter to at least n. Any thread may call it.
func (p *Pass) Raise(c Counter, n int64) {
	for old := atomic.LoadInt64(&p.Counters[c]); old < n; old = atomic.LoadInt64(&p.Counters[c]) {
		atomic.CompareAndSwapInt64(&p.Counters[c], old, n)
	}
}

// Text returns the string in a fixed field.
func Text(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

// SetText fills a fixed field, cutting the text to fit.
func SetText(field []byte, text string) { clear(field[copy(field, text):]) }

func sizeOf[T any](n int64) int64 { return n * int64(unsafe.Sizeof(*new(T))) }

func pad(n int64) int64 { return (n + 63) &^ 63 }

func firstPass(requests int64) int64 { return pad(sizeOf[Header](1)) + pad(sizeOf[Entry](requests)) }

func passSize(requests, events int64) int64 {
	return pad(sizeOf[PassHeader](1) + sizeOf[transport.Record](requests) + sizeOf[Event](events))
}

// carve takes n values off the front of memory, which must be 8-byte aligned.
func carve[T any](memory *[]byte, n int64) []T {
	own := (*memory)[:sizeOf[T](n)]
	*memory = (*memory)[len(own):]
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&own[0])), n)
}

func carvePass(memory []byte, requests, events int64) *Pass {
	header := &carve[PassHeader](&memory, 1)[0]
	records := carve[transport.Record](&memory, requests)
	return &Pass{header, records, carve[Event](&memory, events)}
}
