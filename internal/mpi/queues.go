//go:build linux && cgo

package mpi

// #cgo noescape shim_pvar_read
// #cgo nocallback shim_pvar_read
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"unsafe"
)

// Queues reads the lengths of MPI's match queues through MPI_T.
type Queues struct {
	posted, unexpected []C.uintptr_t
	values             []C.uint32_t // one for each peer
}

// WatchQueues returns nil if the library does not tell the lengths. Of the
// libraries tested, only Open MPI's ob1 does.
func (w *World) WatchQueues(comms []Comm) *Queues {
	// Open MPI lists ob1's variables under any PML, and reading them there would follow another's pointers.
	if !selectedPML("ob1") || C.shim_pvar_start() != 0 {
		return nil
	}
	q := &Queues{}
	for _, c := range comms {
		posted, ok := q.open("pml_ob1_posted_recvq_length", c)
		unexpected, ok2 := q.open("pml_ob1_unexpected_msgq_length", c)
		if !ok || !ok2 {
			return nil
		}
		q.posted, q.unexpected = append(q.posted, posted), append(q.unexpected, unexpected)
	}
	return q
}

func (q *Queues) open(name string, c Comm) (C.uintptr_t, bool) {
	s := C.CString(name)
	defer C.free(unsafe.Pointer(s))
	var variable C.uintptr_t
	var count C.int
	if C.shim_pvar_open(s, c.handle, &variable, &count) != 0 || count < 1 {
		return 0, false
	}
	q.values = make([]C.uint32_t, max(int(count), len(q.values)))
	return variable, true
}

// Longest returns the longest queue of each kind, over all communicators and
// peers. One thread at a time may call it. It does not allocate.
func (q *Queues) Longest() (posted, unexpected int64) {
	return q.longest(q.posted), q.longest(q.unexpected)
}

func (q *Queues) longest(variables []C.uintptr_t) (most int64) {
	for _, v := range variables {
		if C.shim_pvar_read(v, &q.values[0]) == 0 {
			for _, n := range q.values {
				most = max(most, int64(n))
			}
		}
	}
	return most
}
