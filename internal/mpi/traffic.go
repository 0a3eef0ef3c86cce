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
	table, err := outside[C.struct_request](len(requests))
	if err != nil {
		return nil, err
	}
	types := newTypes(w.Family)
	for id, r := range requests {
		if err := types.add(r.Size); err != nil {
			return nil, err
		}
		table[id] = C.struct_request{
			comm: comms[r.Comm].handle, _type: C.handle(types.of(r.Size)), count: C.int(count(r.Size)),
			buffer: C.uintptr_t(uintptr(address(buffer(transport.ID(id))))),
			peer:   C.int(r.Peer), tag: C.int(r.Tag), op: C.int(r.Op),
		}
	}
	return &Traffic{requests: requests, table: C.uintptr_t(at(table, 0))}, nil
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
