//go:build linux && cgo

package mpi

// #cgo noescape shim_calls
// #cgo nocallback shim_calls
// #include "shim.h"
import "C"

import "github.com/mpistalls/mpistalls/traffic"

// A Batch is sends and receives that are made one after another, with no return to Go.
// That return costs half as much as the post of a small message.
type Batch struct {
	calls     []C.struct_prepared
	functions []traffic.Function
}

// Add appends a call to a batch, if it is a send or a receive.
func (c *Caller) Add(b *Batch, call *Call) (added bool) {
	signature := &signatures[call.Function]
	if !signature.sends && !signature.receives {
		return false
	}
	prepared := C.struct_prepared{function: C.uintptr_t(c.functions[call.Function])}
	for i, p := range signature.parameters {
		prepared.arguments[i] = C.uintptr_t(c.argument(call, p))
	}
	b.calls, b.functions = append(b.calls, prepared), append(b.functions, call.Function)
	return true
}

// Do makes the calls, and does not allocate.
func (b *Batch) Do() error {
	if len(b.calls) == 0 {
		return nil
	}
	var made C.int
	if code := C.shim_calls(&b.calls[0], C.int(len(b.calls)), &made); code != 0 {
		return check(b.functions[made].String(), code)
	}
	return nil
}
