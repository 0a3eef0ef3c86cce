package wrap

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	mpiLibrary = regexp.MustCompile(`^libmpi(ch)?(_(abi|cray|ibm|intel|gnu|nvidia|aocc|amd)\w*)?\.so`)
	// Open MPI unloads the components that it does not choose.
	component = regexp.MustCompile(`^mca_(pml|btl|mtl)_(\w+)\.so`)
	// These are mapped only once a device or a peer's memory is in use. A library that is merely linked proves nothing.
	inUse = []struct {
		mapping *regexp.Regexp
		name    string
	}{
		{regexp.MustCompile(`vader_segment|/sm_segment`), "btl/shared-memory"},
		{regexp.MustCompile(`ucx_shm_posix`), "ucx/shared-memory"},
		{regexp.MustCompile(`^/dev/infiniband/`), "verbs"},
		{regexp.MustCompile(`^/dev/hfi1`), "omni-path"},
		{regexp.MustCompile(`^/dev/cxi`), "slingshot"},
	}
	probeName = regexp.MustCompile(`/mpistalls[^:]*/probe[-\w]*\.so$`)
)

func isProbe(path string) bool { return probeName.MatchString(path) }

// loaded reads a process's MPI library and transports from its /proc/PID/maps.
func loaded(maps string) (library string, transport []string) {
	for line := range strings.Lines(maps) {
		start := strings.IndexByte(line, '/')
		if start < 0 {
			continue
		}
		path := strings.TrimSpace(line[start:])
		if library == "" && mpiLibrary.MatchString(filepath.Base(path)) {
			library = path
		}
		if m := component.FindStringSubmatch(filepath.Base(path)); m != nil && m[2] != "self" {
			transport = append(transport, m[1]+"/"+m[2])
		}
		for _, sign := range inUse {
			if sign.mapping.MatchString(path) {
				transport = append(transport, sign.name)
			}
		}
	}
	slices.Sort(transport)
	return library, slices.Compact(transport)
}
