package payload

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/transport"
)

// window is the real memory behind each side of an arena that reuses it.
const window = 64 << 20

// An Arena holds a buffer for every request, outside the Go heap.
type Arena struct {
	memory   []byte
	offsets  []int64
	requests []transport.Request
}

// layout puts the sends first and the receives after them, each on a cache line of its own.
func layout(requests []transport.Request) (offsets []int64, sends, total int64) {
	const absurd = 1 << 60 // where the sum stops, so that it cannot overflow
	offsets = make([]int64, len(requests))
	for _, receives := range []bool{false, true} {
		for id, r := range requests {
			if (r.Op == transport.Irecv) == receives {
				offsets[id], total = total, min(absurd, total+(min(r.Size, absurd)+63)&^63)
			}
		}
		if total = (total + 1<<16) &^ (1<<16 - 1); !receives { // a whole number of the largest pages
			sends = total
		}
	}
	return offsets, sends, total
}

// Need is the memory that an arena for the requests takes.
func Need(requests []transport.Request, reuse bool) int64 {
	_, sends, total := layout(requests)
	if pageTables := total / 512; reuse {
		return min(sends, window) + min(total-sends, window) + pageTables
	}
	return total
}

// NewArena maps the buffers. With reuse they keep distinct addresses, as MPI
// demands of pending receives, but share their pages, so their content means nothing.
func NewArena(requests []transport.Request, reuse bool) (*Arena, error) {
	offsets, sends, total := layout(requests)
	flags := unix.MAP_PRIVATE | unix.MAP_ANON
	if reuse {
		flags |= unix.MAP_NORESERVE
	}
	// Hosts differ in whether large arrays get huge pages unasked, and a single-copy
	// transfer pays for each page. Asking makes results comparable. A huge page
	// that would stay over a third empty is not asked for.
	const huge = 2 << 20
	memory, err := unix.Mmap(-1, 0, int(total+2*huge), unix.PROT_READ|unix.PROT_WRITE, flags)
	if err == nil {
		memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%huge:]
		_ = unix.Madvise(memory[:(total+huge/3)/huge*huge], unix.MADV_HUGEPAGE)
		memory = memory[:total]
	}
	if err == nil && reuse {
		err = errors.Join(alias(memory[:sends]), alias(memory[sends:]))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot map %d bytes of message buffers: %w; replay a part of the step", total, err)
	}
	return &Arena{memory, offsets, requests}, nil
}

// alias covers memory with mappings of one window.
func alias(memory []byte) error {
	fd, err := unix.MemfdCreate("mpistalls-buffers", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	err = unix.Ftruncate(fd, int64(min(len(memory), window)))
	for at := 0; at < len(memory) && err == nil; at += window {
		_, err = unix.MmapPtr(fd, 0, unsafe.Pointer(&memory[at]), uintptr(min(len(memory)-at, window)),
			unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED|unix.MAP_POPULATE)
	}
	return errors.Join(err, unix.Close(fd))
}

// Buffer returns a request's buffer.
func (a *Arena) Buffer(id transport.ID) []byte {
	return a.memory[a.offsets[id]:][:a.requests[id].Size]
}

// Settle follows the filling of the buffers. The kernel moves a page to its active
// list when it is pinned for the second time, which would fall into the first timed pass.
func (a *Arena) Settle() {
	for range 2 {
		_ = unix.Madvise(a.memory, unix.MADV_POPULATE_READ)
	}
}

// Release gives the buffers' memory back. No request may be pending.
func (a *Arena) Release() { _ = unix.Madvise(a.memory, unix.MADV_DONTNEED) }
