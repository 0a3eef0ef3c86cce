//go:build linux && cgo

package mpi

// #cgo noescape shim_call
// #cgo nocallback shim_call
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Caller makes the [Call]s of one thread. The callers of a process share its
// communicators, requests and buffers, which live until the process ends.
type Caller struct {
	*shared
	flag    []C.int
	handles []C.handle // for a call that takes an array
}

type shared struct {
	Buffers         []byte
	comms, requests []C.handle
	lists           []int32
	functions       []uintptr
	constants       [constants]uintptr
	handleSize      int
	anySource       int
	undefined       int
	groups          map[List]uintptr
	types           types
	byteOps         [traffic.OwnOrdered + 1]uintptr
}

// outside returns zeroed memory that Go neither moves nor scans, so MPI may keep pointers to it.
// Pages that are never touched cost nothing.
func outside[T any](n int) ([]T, error) {
	var item T
	memory, err := unix.Mmap(-1, 0, max(1, n)*int(unsafe.Sizeof(item)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("mapping memory for MPI: %w", err)
	}
	return unsafe.Slice((*T)(address(memory)), max(1, n)), nil
}

func at[T any](items []T, i int64) uintptr {
	var item T
	return uintptr(unsafe.Pointer(unsafe.SliceData(items))) + uintptr(i)*unsafe.Sizeof(item)
}

// NewCallers prepares for the given calls, on some threads. Communicator 0 is MPI_COMM_WORLD.
func (w *World) NewCallers(threads int, n Needs, calls []Call) (callers []*Caller, err error) {
	a := abis[w.Family]
	s := &shared{functions: make([]uintptr, traffic.Functions()), handleSize: a.handleSize, anySource: a.anySource, undefined: a.undefined,
		groups: map[List]uintptr{}, types: newTypes(w.Family)}
	for i, c := range a.constants {
		s.constants[i] = uintptr(c.handle())
	}
	for f := range s.functions {
		if signatures[f].parameters != nil {
			s.functions[f] = symbol(traffic.Function(f).String())
		}
	}
	if s.Buffers, err = outside[byte](int(n.Memory)); err != nil {
		return nil, err
	}
	tables, err := outside[C.handle](1 + n.Comms + n.Requests + threads*(n.Requests+1) + len(n.Lists)/2 + 1)
	if err != nil {
		return nil, err
	}
	cut := func(n int) (part []C.handle) {
		part, tables = tables[:n], tables[n:]
		return part
	}
	s.comms, s.requests = cut(1+n.Comms), cut(n.Requests)
	s.comms[traffic.World] = a.world.handle()
	for i := range s.requests {
		s.requests[i] = C.handle(s.constants[requestNull])
	}
	for range threads {
		callers = append(callers, &Caller{s, unsafe.Slice((*C.int)(unsafe.Pointer(&cut(1)[0])), 1), cut(n.Requests)})
	}
	s.lists = unsafe.Slice((*int32)(unsafe.Pointer(&tables[0])), len(n.Lists))
	copy(s.lists, n.Lists)
	return callers, callers[0].prepare(n, calls)
}

// prepare makes the groups, types and operators that the calls take, and gives MPI_Bsend its buffer.
func (c *Caller) prepare(n Needs, calls []Call) (err error) {
	local := func(name string, args ...uintptr) uintptr {
		if err == nil {
			var all [C.MAX_ARGUMENTS]uintptr
			c.comms[len(c.comms)-1], all[copy(all[:], args)] = 0, at(c.comms, int64(len(c.comms)-1))
			err = check(name, invoke(symbol(name), -1, &all))
		}
		return uintptr(c.comms[len(c.comms)-1])
	}
	everyone, createGroup := local("MPI_Comm_group", uintptr(c.comms[traffic.World])), Function("Comm_create_group")
	c.byteOps = [...]uintptr{traffic.Predefined: c.constants[or],
		traffic.OwnCommutative: local("MPI_Op_create", uintptr(C.shim_combine), 1), traffic.OwnOrdered: local("MPI_Op_create", uintptr(C.shim_combine), 0)}
	for _, call := range calls {
		if call.Function == createGroup && c.groups[call.Give] == 0 {
			c.groups[call.Give] = local("MPI_Group_incl", everyone, uintptr(c.lists[call.Give]), at(c.lists, int64(call.Give)+1))
		}
		for _, bytes := range [2]int64{call.Size, call.Room} {
			err = cmp.Or(err, c.types.add(bytes))
		}
	}
	if n.Buffered > 0 && err == nil {
		var buffer []byte
		buffer, err = outside[byte](int(min(n.Buffered, math.MaxInt32)))
		local("MPI_Buffer_attach", at(buffer, 0), uintptr(len(buffer)))
	}
	return err
}

func invoke(function uintptr, site int32, args *[C.MAX_ARGUMENTS]uintptr) C.int {
	return C.shim_call(C.uintptr_t(function), C.int(site), (*C.uintptr_t)(unsafe.Pointer(args)))
}

// Open reports whether a request has been posted and not completed.
func (c *Caller) Open(request int32) bool {
	return uint32(c.requests[request]) != uint32(c.constants[requestNull])
}

// Do makes a call, and tells a preloaded probe that it is from a site of [NewSite], or -1.
// It reports whether a test or probe succeeded, and does not allocate.
func (c *Caller) Do(call *Call, site int32) (succeeded bool, err error) {
	var args [C.MAX_ARGUMENTS]uintptr
	signature, done := &signatures[call.Function], 0
	// The loop costs a tenth of a small message's latency, so sends and receives go round most of it.
	switch {
	case signature.sends:
		args[0], args[1], args[2] = at(c.Buffers, call.Out), count(call.Size), c.types.of(call.Size)
		args[3], args[4], args[5], done = uintptr(call.Peer), uintptr(call.Tag), uintptr(c.comms[call.Comm]), len(sending)
	case signature.receives && call.Source >= 0 && call.SourceTag >= 0:
		args[0], args[1], args[2] = at(c.Buffers, call.In), count(call.Room), c.types.of(call.Room)
		args[3], args[4], args[5], done = uintptr(call.Source), uintptr(call.SourceTag), uintptr(c.comms[call.Comm]), len(receiving)
	}
	for i := done; i < len(signature.parameters); i++ {
		args[i] = c.argument(call, signature.parameters[i])
	}
	if code := invoke(c.functions[call.Function], site, &args); code != 0 {
		return false, check(call.Function.String(), code)
	}
	return c.flag[0] != 0, nil
}

func (c *Caller) argument(call *Call, p parameter) uintptr { //nolint:cyclop // one line for each parameter
	const double = 8
	switch p {
	case out:
		return at(c.Buffers, call.Out)
	case in:
		return at(c.Buffers, call.In)
	case size:
		return count(call.Size)
	case room:
		return count(call.Room)
	case sizeType:
		return c.types.of(call.Size)
	case roomType:
		return c.types.of(call.Room)
	case terms, termType, op: // A recording has only the bytes. Sums of doubles are the usual reduction.
		if call.Size%double == 0 && (call.Operator == traffic.Predefined || call.Size > math.MaxInt32) {
			return [3]uintptr{uintptr(call.Size / double), c.constants[doubleType], c.constants[sum]}[p-terms]
		}
		return [3]uintptr{uintptr(call.Size), c.constants[bytesType], c.byteOps[call.Operator]}[p-terms]
	case peer:
		return uintptr(call.Peer)
	case tag:
		return uintptr(call.Tag)
	case source:
		return instead(call.Source, traffic.AnySource, c.anySource)
	case sourceTag:
		return instead(call.SourceTag, traffic.AnyTag, int(c.constants[anyTag]))
	case colour:
		return instead(call.Made, traffic.None, c.undefined)
	case comm:
		return uintptr(c.comms[call.Comm])
	case commAddress:
		return at(c.comms, int64(call.Comm))
	case made:
		return at(c.comms, int64(instead(call.Made, traffic.None, len(c.comms)-1)))
	case group:
		return c.groups[call.Give]
	case request:
		return at(c.requests, int64(call.Request))
	case requests:
		return c.pack(call.Give.Items(c.lists))
	case flag:
		return at(c.flag, 0)
	case status:
		return c.constants[statusIgnore]
	case infoNull:
		return c.constants[nullInfo]
	case byteType:
		return c.constants[bytesType]
	case byteOp:
		return c.byteOps[call.Operator]
	case giveLength, give, giveOffsets:
		return c.list(call.Give, p-giveLength)
	case takeLength, take, takeOffsets:
		return c.list(call.Take, p-takeLength)
	}
	return 0
}

func instead(value, special int32, native int) uintptr {
	if value == special {
		return uintptr(native)
	}
	return uintptr(value)
}

// types are the datatypes of messages. Counts are ints, so one over 2 GiB is one element of a type of its own.
type types struct {
	bytes uintptr
	long  map[int64]uintptr
}

func newTypes(f Family) types {
	return types{uintptr(abis[f].constants[bytesType].handle()), map[int64]uintptr{}}
}

// add makes the type of a size, if that needs one.
func (t types) add(size int64) error {
	if t.of(size) != 0 {
		return nil
	}
	var long C.handle
	err := check("MPI_Type_create_struct", C.shim_long_type(C.int64_t(size), &long))
	t.long[size] = uintptr(long)
	return err
}

func (t types) of(size int64) uintptr {
	if size > math.MaxInt32 {
		return t.long[size]
	}
	return t.bytes
}

func count(size int64) uintptr {
	if size > math.MaxInt32 {
		return 1
	}
	return uintptr(size)
}

// list returns part 0, 1 or 2 of a list: its length, its items, or their second half.
func (c *Caller) list(l List, part parameter) uintptr {
	return [3]uintptr{uintptr(c.lists[l]), at(c.lists, int64(l)+1), at(c.lists, int64(l)+1+int64(c.lists[l]/2))}[part]
}

// pack moves requests into an array, for a call that completes them all.
func (c *Caller) pack(numbers []int32) uintptr {
	narrow := unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(c.handles))), len(c.handles))
	for i, n := range numbers {
		if c.handleSize == int(unsafe.Sizeof(narrow[0])) {
			narrow[i] = int32(c.requests[n])
		} else {
			c.handles[i] = c.requests[n]
		}
		c.requests[n] = C.handle(c.constants[requestNull])
	}
	return at(c.handles, 0)
}
