//go:build linux && cgo

package replay

import (
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/replay/host"
	"github.com/mpistalls/mpistalls/traffic"
)

// describe is process 0's account of the set-up, before the log is read.
func (p *process) describe(all []host.Info) traffic.Setup {
	s := traffic.Setup{
		Launch: newLaunch(), Started: time.Now().UTC().Truncate(time.Second), Version: p.Version, Command: p.Command,
		MPI:         p.world.Describe(),
		Environment: launch.Settings(os.Environ(), p.Command...),
		Flags:       map[string]string{},
	}
	maps.Copy(s.Flags, p.Flags)
	s.Flags["threads"] = string(Shared)
	for i, cores := range host.Cores(all) {
		threads, roles := 1, p.Engine.Roles()
		if p.Threads == Own || p.Threads == Auto && cores >= float64(roles) {
			threads = roles
		}
		if threads > 1 {
			s.Flags["threads"] = string(Own)
		}
		s.Processes = append(s.Processes, traffic.Process{Host: all[i].Name, CPUs: all[i].Binding(), Cores: cores, Threads: threads})
	}
	return s
}

// noteBinding says how to free a rank that the launcher bound to one core of a larger host.
func (p *process) noteBinding(all []host.Info) {
	roles := p.Engine.Roles()
	if len(all[0].CPUs) != 1 || all[0].Online == 1 || roles == 1 {
		return
	}
	neighbours := 0
	for _, other := range all {
		if other.Machine == all[0].Machine {
			neighbours++
		}
	}
	flag := fmt.Sprintf("-bind-to core:%d", roles)
	switch {
	case os.Getenv("SLURM_STEP_ID") != "" && os.Getenv("OMPI_COMM_WORLD_RANK") == "":
		flag = fmt.Sprintf("srun --cpus-per-task=%d", roles)
	case neighbours*roles > all[0].Online: // The launcher cannot hand out cores that are not there.
		flag = "--bind-to none"
	case p.world.Family == mpi.OpenMPI:
		flag = fmt.Sprintf("--map-by slot:PE=%d or --bind-to none", roles)
	}
	p.note("The launcher bound each rank to one core; %s changes that.", flag)
}

func (p *process) note(format string, args ...any) {
	p.manifest.Notes = append(p.manifest.Notes, fmt.Sprintf(format, args...))
}

func (p *process) hosts() (names []string) {
	for _, own := range p.manifest.Setup.Processes {
		names = append(names, own.Host)
	}
	return names
}
