//go:build linux && cgo

package mpi

// #cgo LDFLAGS: -ldl
// #cgo noescape shim_now
// #cgo nocallback shim_now
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Library is the MPI that this process has loaded.
type Library struct {
	Family  Family
	Version string
	Path    string
}

// Load uses an MPI that is in the process already, as it is under a preloaded
// profiler, or else the first of the candidates that opens.
func Load(candidates []string) (Library, error) {
	if err := open(candidates); err != nil {
		return Library{}, err
	}
	lib := Library{Path: C.GoString(C.shim_library_path())}
	if lib.Family = loadedFamily(); lib.Family == "" {
		return lib, fmt.Errorf("%s has neither Open MPI's ABI, MPICH's nor the standard one; name another library with --mpi-lib", lib.Path)
	}
	if missing := C.shim_bind(abis[lib.Family].native()); missing != nil {
		return lib, fmt.Errorf("%s lacks %s; mpistalls needs MPI 3.0 or later", lib.Path, C.GoString(missing))
	}
	lib.Version = traffic.ShortVersion(text(func(s *C.char, n *C.int) { C.shim_version(s, n) }))
	return lib, nil
}

func (l Library) String() string { return fmt.Sprintf("%s (%s)", l.Version, l.Path) }

func loadedFamily() Family {
	// A library of MPI 5 has this function under any ABI, and gives version -1 under its own.
	if ask := symbol("PMPI_Abi_get_version"); ask != 0 {
		version, err := outside[C.int](2)
		if err == nil && invoke(ask, -1, &[C.MAX_ARGUMENTS]uintptr{at(version, 0), at(version, 1)}) == 0 && version[0] == 1 && symbol(abis[MPICH].marker) == 0 {
			return Standard
		}
	}
	for _, family := range []Family{OpenMPI, MPICH} {
		if symbol(abis[family].marker) != 0 {
			return family
		}
	}
	return ""
}

func open(candidates []string) error {
	var failures []string
	for _, path := range candidates {
		if symbol("PMPI_Get_library_version") != 0 {
			break
		}
		name := C.CString(path)
		if failure := C.shim_open(name); failure != nil {
			failures = append(failures, C.GoString(failure))
		} else {
			failures = append(failures, path+": not an MPI library")
		}
		C.free(unsafe.Pointer(name))
	}
	if symbol("PMPI_Get_library_version") != 0 {
		return nil
	}
	return errors.Join(ErrNoLibrary, errors.New(strings.Join(failures[max(0, len(failures)-3):], "\n")))
}

func symbol(name string) uintptr {
	s := C.CString(name)
	defer C.free(unsafe.Pointer(s))
	return uintptr(C.shim_symbol(s))
}

func (p predefined) handle() C.handle {
	if p.symbol != "" {
		return C.handle(symbol(p.symbol))
	}
	return C.handle(p.number)
}

func (a abi) native() C.struct_abi {
	return C.struct_abi{
		world: a.world.handle(), byte_type: a.constants[bytesType].handle(), errors_return: a.errorsReturn.handle(),
		handle_size: C.int(a.handleSize), status_size: C.int(a.statusSize),
		status_source: C.int(a.statusSource), status_error: C.int(a.statusError),
		tag_ub: C.int(a.tagUB), any_source: C.int(a.anySource), undefined: C.int(a.undefined),
		err_in_status: C.int(a.errInStatus), err_pending: C.int(a.errPending),
	}
}

func text(fill func(*C.char, *C.int)) string {
	buffer := make([]C.char, maxText+1)
	var n C.int
	fill(&buffer[0], &n)
	return C.GoString(&buffer[0])
}

// check turns MPI's code into an error with MPI's own text.
func check(call string, code C.int) error {
	if code == 0 {
		return nil
	}
	reason := text(func(s *C.char, n *C.int) { C.shim_error(code, s, n) })
	return &Error{Call: call, Text: strings.Join(strings.Fields(reason), " "), Request: -1}
}

// Now reads the monotonic clock that times every call.
func Now() int64 { return int64(C.shim_now()) }
