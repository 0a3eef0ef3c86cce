package wrap

import (
	"regexp"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

var (
	mpiLibrary = regexp.MustCompile(` (/.*/libmpi(ch)?(_(abi|cray|ibm|intel|gnu|nvidia|aocc|amd)\w*)?\.so[.\d]*)`)
	probeName  = regexp.MustCompile(`/mpistalls[^:]*/probe[-\w]*\.so$`)
)

func isProbe(path string) bool { return probeName.MatchString(path) }

// loaded reads a process's MPI library and transport from its /proc/PID/maps. Open MPI unloads
// the components that it does not choose. Devices and peers' memory are mapped only once in use.
func loaded(maps string) (library string, layer traffic.Transport, wire traffic.Wire) {
	has := func(name string) bool { return strings.Contains(maps, name) }
	for line := range strings.Lines(maps) {
		if library == "" && strings.Contains(line, "/libmpi") { // The pattern is slow, and the job is running.
			if m := mpiLibrary.FindStringSubmatch(line); m != nil {
				library = m[1]
			}
		}
	}
	switch layer = traffic.MappedTransport(maps); {
	case has("/mca_pml_ob1."), has("/sm_segment"): // Open MPI 5 has its components built in.
		layer = traffic.OB1
	case has("/mca_pml_ucx."):
		layer = traffic.UCX
	case has("/mca_mtl_ofi."):
		layer = traffic.OFI
	}
	switch {
	case has("/dev/infiniband/"):
		wire.Remote = "InfiniBand"
	case has("/dev/hfi1"):
		wire.Remote = "Omni-Path"
	case has("/dev/cxi"):
		wire.Remote = "Slingshot"
	case has("/mca_btl_tcp.") && layer == traffic.OB1:
		wire = traffic.Wire{Local: "TCP", Remote: "TCP"}
	}
	if has("/vader_segment") || has("/sm_segment") || has("/ucx_shm") {
		wire.Local = "shared memory"
	}
	return library, layer, wire
}
