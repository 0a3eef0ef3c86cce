//go:build linux && cgo

package mpi

// #include <stdint.h>
// static const void *pointer(uintptr_t address) { return (const void *)address; }
import "C"

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/traffic"
)

// selectedPML reports whether Open MPI chose that point-to-point layer. It looks at
// the name in the header of the chosen component, since no call of MPI's tells.
func selectedPML(name string) bool {
	const header = 148 // mca_base_component_t, to the end of the component's name
	component := symbol("mca_pml_base_selected_component")
	return component != 0 && bytes.Contains(C.GoBytes(C.pointer(C.uintptr_t(component)), header), []byte(name+"\x00"))
}

// Describe says which library runs, as a result stores it.
func (w *World) Describe() traffic.Library {
	path := w.Path
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil { // /lib and /usr/lib are often one folder.
		path = filepath.Join(dir, filepath.Base(path))
	}
	return traffic.Library{Family: string(w.Family), Version: w.Version, Path: path, Transport: w.Transport()}
}

// Transport names the layer that carries the messages, or is "" if that is unknown.
func (w *World) Transport() traffic.Transport {
	mapped, _ := os.ReadFile("/proc/self/maps")
	switch {
	case selectedPML("ob1"):
		return traffic.OB1
	case selectedPML("ucx"):
		return traffic.UCX
	case selectedPML("cm") && bytes.Contains(mapped, []byte("/libfabric.so")):
		return traffic.OFI
	case selectedPML("cm"):
		return ""
	}
	return traffic.MappedTransport(string(mapped))
}
