// Package inorder repeats a program's MPI calls in their order, with the time
// that it spent between them. [Compile] turns one rank of a recording into a
// [Script], and an [Executor] makes a script's calls over real MPI.
package inorder

import (
	"math/bits"
	"unsafe"

	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Script is what one process does. The zero value is empty.
type Script struct {
	Threads [][]Step
	// Actions holds each distinct action once, since programs repeat themselves.
	Actions []Action
	mpi.Needs
	// Used gives the bytes that are read or written at each offset of the buffers.
	Used map[int64]int64

	needs [][]need // by thread, in the order of its steps
	moved int64    // bytes, by all steps
	// unordered says that its threads take no turns, and keep only their needs.
	unordered bool
	actions   map[Action]int32
	lists     map[string]mpi.List
	spare     [64][]int64 // offsets of buffers, by the logarithm of their size
}

// A Step is some computing, and then an action.
type Step struct {
	Gap traffic.Time
	// Slept is the part of Gap in which the program left its core to others.
	Slept traffic.Time
	// Starved is the part of Gap in which the program had no core. A thread that has lost
	// its own core leaves out as much, so that a busy machine does not count twice.
	Starved int32
	Action  int32 // indexes Script.Actions
	// Where threads call MPI at once, Enter and Exit number the entries and
	// returns of all of them from 1, and the steps keep that order. Gap then
	// counts from the one before Enter. 0 is unordered.
	Enter, Exit int32
}

// An Action is one MPI call, or a way to test the requests in its list Give.
type Action struct {
	mpi.Call
	For  traffic.Time // of a Sweep or Defer
	Site int32        // indexes Program.Sites, or is traffic.None
	Kind Kind
}

// Kind says what an action does. The three that test also probe, if their Function is MPI_Iprobe.
type Kind uint8

// The kinds of action.
const (
	Nothing Kind = iota
	Make         // makes the call
	Sweep        // tests each once, and then goes on for For; with Never, until one succeeds
	Await        // tests each until it succeeds, where the program could have gone on without it
	Defer        // tests each until For has passed, and leaves the rest to be completed in passing
	Stamp        // reads the clock
)

// Add appends a step to a thread, and returns its place there.
func (s *Script) Add(thread int, gap traffic.Time, a Action) int {
	for len(s.Threads) <= thread {
		s.Threads = append(s.Threads, nil)
	}
	s.Threads[thread] = append(s.Threads[thread], Step{Gap: gap, Action: s.number(a)})
	return len(s.Threads[thread]) - 1
}

func (s *Script) number(a Action) int32 {
	n, known := s.actions[a]
	if !known {
		if s.actions == nil {
			s.actions = map[Action]int32{}
		}
		n, s.Actions = int32(len(s.Actions)), append(s.Actions, a)
		s.actions[a] = n
	}
	return n
}

// List stores numbers for a call. The empty list is 0.
func (s *Script) List(items ...int32) mpi.List {
	if s.lists == nil {
		s.lists = map[string]mpi.List{"": 0}
	}
	if s.Lists == nil {
		s.Lists = []int32{0}
	}
	l, known := s.lists[text(items)]
	if !known {
		l, s.Lists = mpi.List(len(s.Lists)), append(append(s.Lists, int32(len(items))), items...)
		s.lists[text(l.Items(s.Lists))] = l
	}
	return l
}

// text gives numbers that no longer change the form of a map's key, without a copy.
func text(items []int32) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(items))), 4*len(items))
}

func sizeClass(size int64) int {
	const cacheLine = 64
	return bits.Len64(uint64(max(size, cacheLine) - 1))
}

// Buffer returns the offset of a buffer that no other has until it is released.
// It reuses the latest of that size, as a program's own buffers are reused.
func (s *Script) Buffer(size int64) (offset int64) {
	const page = 4096
	class := sizeClass(size)
	if spare := s.spare[class]; len(spare) > 0 {
		offset, s.spare[class] = spare[len(spare)-1], spare[:len(spare)-1]
		return offset
	}
	align := min(int64(1)<<class, page)
	offset = (s.Memory + align - 1) / align * align
	s.Memory = offset + 1<<class
	return offset
}

// Release frees a buffer of a size, of which some bytes were used.
func (s *Script) Release(offset, size, used int64) {
	if s.Used == nil {
		s.Used = map[int64]int64{}
	}
	if used = min(used, size); used > s.Used[offset] {
		s.Used[offset] = used
	}
	s.moved += used
	s.spare[sizeClass(size)] = append(s.spare[sizeClass(size)], offset)
}

// Bytes is about the memory that running the script will take on top of the script.
func (s *Script) Bytes() (total int64) {
	for _, used := range s.Used {
		total += used
	}
	return total + 4*int64(len(s.Lists))
}
