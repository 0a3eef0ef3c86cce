package traffic

import "strings"

// MappedTransport reads the transport of an MPI that has no choice of layers from a process's /proc/PID/maps.
func MappedTransport(maps string) Transport {
	ucx, ofi := strings.Contains(maps, "/libucp.so"), strings.Contains(maps, "/libfabric.so")
	switch {
	case ucx && (!ofi || strings.Contains(maps, "ucx_shm")): // A build may link both. UCX maps memory only once it is in use.
		return UCX
	case ofi:
		return OFI
	}
	return ""
}
