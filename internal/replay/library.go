//go:build linux && cgo

package replay

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
)

func nameOf(lib mpi.Library) string { return fmt.Sprintf("%s (%s)", lib.Version, lib.Path) }

// Library describes the MPI that a replay would load.
func Library(candidates []string) (string, error) {
	lib, err := mpi.Load(candidates)
	return nameOf(lib), err
}

// join loads MPI and enters the job.
func (p *process) join() error {
	lib, err := mpi.Load(p.Libraries)
	if err != nil {
		return err
	}
	if err := cmp.Or(launch.CheckFamily(string(lib.Family), nameOf(lib)), launch.CheckLoaded(lib.Path, p.Libraries)); err != nil {
		return err
	}
	mvapich2 := strings.HasPrefix(lib.Version, "MVAPICH2")
	if env := preloading(os.Environ(), lib.Path); mvapich2 && env != nil {
		// It turns its registration cache off unless it is loaded before the C library, as in a program linked with it.
		return fmt.Errorf("cannot preload %s: %w", lib.Path, syscall.Exec("/proc/self/exe", os.Args, env))
	}
	level := mpi.Multiple
	if p.Engine.Model == engine.Single {
		level = mpi.Funneled
	}
	p.dog.enterBlocking("MPI_Init")
	if p.world, err = lib.Init(level); err != nil && mvapich2 {
		return fmt.Errorf("%w. MVAPICH2 grants threads only with MV2_ENABLE_AFFINITY=0", err)
	} else if err != nil {
		return err
	}
	if err := launch.CheckSize(p.world.Size, nameOf(lib)); err != nil {
		return err
	}
	p.net.Connect(p.world)
	p.dog.joined(p.world)
	return nil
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
