//go:build linux && cgo

package mpi

// #cgo noescape shim_send
// #cgo nocallback shim_send
// #cgo noescape shim_recv
// #cgo nocallback shim_recv
// #cgo noescape shim_probe
// #cgo nocallback shim_probe
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// A World is this process's place in the job.
type World struct {
	Library
	Rank, Size int
	MaxTag     int32
}

// Init starts MPI. The calling goroutine must stay locked to its thread until it calls Finalize.
func (l Library) Init(level ThreadLevel) (*World, error) {
	var got, rank, size, maxTag C.int
	levels := abis[l.Family].threadLevels
	if err := check("MPI_Init_thread", C.shim_init(C.int(levels[level]), &got, &rank, &size, &maxTag)); err != nil {
		return nil, err
	}
	if int(got) < levels[level] {
		return nil, fmt.Errorf("%s grants thread level %d, not %d; use --model single, or an MPI built with MPI_THREAD_MULTIPLE",
			l.Version, got, levels[level])
	}
	return &World{Library: l, Rank: int(rank), Size: int(size), MaxTag: int32(maxTag)}, nil
}

// Finalize ends MPI. The process must then end by [Exit].
func (*World) Finalize() error {
	exit = func(code int) { C.exit(C.int(code)) }
	return check("MPI_Finalize", C.shim_finalize())
}

// Linger makes MPI_Finalize of MPICH's kin begin with a barrier and a pause. A recording counts neither.
func (*World) Linger() error { return check("MPI_Comm_set_attr", C.shim_linger()) }

// Abort asks the launcher to end every process of the job.
func (*World) Abort(code int) { C.shim_abort(C.int(code)) }

// A Comm is a duplicate of MPI_COMM_WORLD.
type Comm struct{ handle C.handle }

// Dup makes a communicator. Every process must call it.
func (*World) Dup() (Comm, error) {
	var c Comm
	err := check("MPI_Comm_dup", C.shim_dup(&c.handle))
	return c, err
}

func address(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

// Send is MPI_Send, for under 2 GiB.
func (c Comm) Send(data []byte, peer, tag int) error {
	return check("MPI_Send", C.shim_send(c.handle, address(data), C.int(len(data)), C.int(peer), C.int(tag)))
}

// Recv is MPI_Recv.
func (c Comm) Recv(data []byte, peer, tag int) error {
	return check("MPI_Recv", C.shim_recv(c.handle, address(data), C.int(len(data)), C.int(peer), C.int(tag)))
}

// Sendrecv is MPI_Sendrecv, with buffers of one length.
func (c Comm) Sendrecv(out, in []byte, peer, tag int) error {
	return check("MPI_Sendrecv", C.shim_sendrecv(c.handle, address(out), address(in), C.int(len(in)), C.int(peer), C.int(tag)))
}

// AnySource makes Probe accept any peer.
const AnySource = -1

// Probe is MPI_Iprobe. The length is negative when no message waits.
func (c Comm) Probe(peer, tag int) (source, length int, err error) {
	from, n := C.int(peer), C.int64_t(-1)
	err = check("MPI_Iprobe", C.shim_probe(c.handle, &from, C.int(tag), &n))
	return int(from), int(n), err
}

// An Unseen is an empty receive that takes up a place in the match queue, unseen by a profiler.
// It is not persistent: with those, Intel MPI 2021.17 hangs or crashes under I_MPI_ASYNC_PROGRESS.
type Unseen struct{ request C.handle }

// Irecv starts such a receive.
func (c Comm) Irecv(peer, tag int) (Unseen, error) {
	var u Unseen
	err := check("MPI_Irecv", C.shim_irecv(c.handle, C.int(peer), C.int(tag), &u.request))
	return u, err
}

// Wait waits for the receive's message.
func (u Unseen) Wait() error { return check("MPI_Wait", C.shim_wait(&u.request)) }
