//go:build linux && cgo

package mpi

// #cgo nocallback shim_post
// #cgo nocallback shim_test
// #cgo noescape shim_testsome
// #cgo nocallback shim_testsome
// #include "shim.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/transport"
)

// The shim's arrays must hold a whole batch.
const _ = uint(C.MAX_BATCH - transport.MaxBatch)

// Traffic is the [transport.Port] of real MPI. It has no state of a thread's
// own, so all threads share it. Its table lives until the process ends.
type Traffic struct {
	requests []transport.Request
	table    C.uintptr_t
}

// NewTraffic prepares the arguments of every post. comms is indexed by subtype.
// MPI keeps each buffer after the call returns, so none may be Go memory.
func (w *World) NewTraffic(requests []transport.Request, comms []Comm, buffer func(transport.ID) []byte) (*Traffic, error) {
	memory, err := unix.Mmap(-1, 0, max(1, len(requests))*C.sizeof_struct_request,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mapping the request table: %w", err)
	}
	table := unsafe.Slice((*C.struct_request)(address(memory)), len(requests))
	ofBytes := abis[w.Family].constants[bytesType].handle()
	longTypes := map[int64]C.handle{}
	for id, r := range requests {
		count, datatype := C.int(r.Size), ofBytes
		if r.Size > math.MaxInt32 {
			if longTypes[r.Size] == 0 {
				var made C.handle
				if err := check("MPI_Type_create_struct", C.shim_long_type(C.int64_t(r.Size), &made)); err != nil {
					return nil, err
				}
				longTypes[r.Size] = made
			}
			count, datatype = 1, longTypes[r.Size]
		}
		table[id] = C.struct_request{
			comm: comms[r.Comm].handle, _type: datatype, count: count,
			buffer: C.uintptr_t(uintptr(address(buffer(transport.ID(id))))),
			peer:   C.int(r.Peer), tag: C.int(r.Tag), op: C.int(r.Op),
		}
	}
	return &Traffic{requests: requests, table: C.uintptr_t(uintptr(address(memory)))}, nil
}

// Now reads the clock.
func (*Traffic) Now() int64 { return Now() }

// Post makes a request's Irecv, Isend or Issend.
func (t *Traffic) Post(id transport.ID) (transport.Call, error) {
	c := C.shim_post(t.table, C.int32_t(id))
	if c.err != 0 {
		return times(c), failure(t.requests[id].Op.String(), c)
	}
	return times(c), nil
}

// Test is MPI_Test.
func (t *Traffic) Test(id transport.ID) (transport.Call, int64, error) {
	c := C.shim_test(t.table, C.int32_t(id))
	if c.err != 0 {
		return times(c), 0, failure("MPI_Test", c)
	}
	return times(c), int64(c.length), nil
}

// Testsome is MPI_Testsome.
func (t *Traffic) Testsome(ids []transport.ID, lengths []int64) (transport.Call, error) {
	c := C.shim_testsome(t.table, C.int(len(ids)), (*C.int32_t)(&ids[0]), (*C.int64_t)(&lengths[0]))
	if c.err != 0 {
		return times(c), failure("MPI_Testsome", c)
	}
	return times(c), nil
}

func times(c C.struct_call) transport.Call {
	return transport.Call{Enter: int64(c.enter), Return: int64(c.leave)}
}

func failure(call string, c C.struct_call) error {
	e, _ := errors.AsType[*Error](check(call, c.err))
	e.Request = int32(c.culprit)
	return e
}
