//go:build linux && cgo

package mpi

// #include <stdlib.h>
// #include "shim.h"
import "C"

import "unsafe"

// The functions here speak to the probe of a recording. Without one they do nothing.

// BeginRecording leaves out of the recording all that this process has done so far.
func BeginRecording() {
	if begin := symbol("mpistalls_begin"); begin != 0 {
		invoke(begin, -1, new([C.MAX_ARGUMENTS]uintptr))
	}
}

// NewSite names a place in a program, for [Caller.Do].
func NewSite(function, file string, line int) int32 {
	site := symbol("mpistalls_site")
	if site == 0 {
		return -1
	}
	names := [2]unsafe.Pointer{unsafe.Pointer(C.CString(function)), unsafe.Pointer(C.CString(file))}
	defer C.free(names[0])
	defer C.free(names[1])
	return int32(invoke(site, -1, &[C.MAX_ARGUMENTS]uintptr{uintptr(names[0]), uintptr(names[1]), uintptr(line)}))
}

// Progress lets MPI move messages, unseen by a probe or profiler. Nothing may be sent on c meanwhile.
func (c Comm) Progress() { C.shim_progress(c.handle) }
