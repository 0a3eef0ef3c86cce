//go:build linux && cgo

package control

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
)

func isMVAPICH2(lib mpi.Library) bool { return strings.HasPrefix(lib.Version, "MVAPICH2") }

// Load loads the launcher's MPI library, and refuses any other. It may start this program anew.
func Load(candidates []string) (mpi.Library, error) {
	lib, err := mpi.Load(candidates)
	if err != nil {
		return lib, err
	}
	if err := cmp.Or(launch.CheckFamily(string(lib.Family), lib.String()), launch.CheckLoaded(lib.Path, candidates)); err != nil {
		return lib, err
	}
	if env := preloading(os.Environ(), lib.Path); isMVAPICH2(lib) && env != nil {
		// It turns its registration cache off unless it is loaded before the C library, as in a program linked with it.
		return lib, fmt.Errorf("cannot preload %s: %w", lib.Path, syscall.Exec("/proc/self/exe", os.Args, env))
	}
	return lib, nil
}

// Init enters the launcher's job.
func Init(lib mpi.Library, level mpi.ThreadLevel) (*mpi.World, error) {
	world, err := lib.Init(level)
	if err != nil && isMVAPICH2(lib) {
		return nil, fmt.Errorf("%w. MVAPICH2 grants threads only with MV2_ENABLE_AFFINITY=0", err)
	} else if err != nil {
		return nil, err
	}
	return world, launch.CheckSize(world.Size, lib.String())
}

// preloading returns an environment with a library last in LD_PRELOAD, or nil if it is in there already.
func preloading(env []string, library string) []string {
	for i, entry := range env {
		if list, ok := strings.CutPrefix(entry, "LD_PRELOAD="); ok && strings.Contains(list, library) {
			return nil
		} else if ok {
			env[i] += ":" + library
			return env
		}
	}
	return append(env, "LD_PRELOAD="+library)
}
