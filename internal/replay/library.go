//go:build linux && cgo

package replay

import (
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/control"
	"github.com/mpistalls/mpistalls/internal/replay/engine"
)

// Library describes the MPI that a replay would load.
func Library(candidates []string) (string, error) {
	lib, err := mpi.Load(candidates)
	return lib.String(), err
}

// join loads MPI and enters the job.
func (p *process) join() error {
	lib, err := control.Load(p.Libraries)
	if err != nil {
		return err
	}
	level := mpi.Multiple
	if p.Engine.Model == engine.Single {
		level = mpi.Funneled
	}
	p.dog.enterBlocking("MPI_Init")
	if p.world, err = control.Init(lib, level); err != nil {
		return err
	}
	p.net.Connect(p.world)
	p.dog.joined(p.world)
	return nil
}
