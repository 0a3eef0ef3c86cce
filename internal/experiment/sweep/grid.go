package sweep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// The built-in grids. Those of the two MPIs have their library's Family as name.
const (
	openMPI = traffic.OpenMPI
	mpich   = traffic.MPICH
	ucx     = "ucx"
	swift   = "swift"
	// Auto stands for the grids that suit each library.
	Auto = "auto"
)

// Grids lists the names that a sweep accepts.
var Grids = []string{Auto, openMPI, mpich, ucx, swift}

// SyncLimit is the flag of replay that stands for SWIFT's mpi_message_limit.
const SyncLimit = "sync-limit"

// Grid returns the settings of a built-in grid that apply to a library and its
// hosts. Each is tried alone.
func Grid(name string, s traffic.Setup) Axis {
	switch {
	case name == Auto:
		// On one host Open MPI prefers its own shared memory, unless there is InfiniBand.
		if s.MPI.Family == openMPI && !manyHosts(s) {
			return slices.Concat(Grid(swift, s), Grid(openMPI, s))
		}
		return slices.Concat(Grid(swift, s), Grid(s.MPI.Family, s), Grid(ucx, s))
	case name == swift:
		return Axis{{Flag, SyncLimit, "0"}, {Flag, SyncLimit, "4096"}, {Flag, SyncLimit, "65536"}}
	case name == ucx:
		return variables("UCX_RNDV_THRESH=4096", "UCX_RNDV_THRESH=262144", "UCX_MM_FIFO_SIZE=1024")
	case name == mpich && s.MPI.Family == mpich:
		return variables("MPIR_CVAR_ASYNC_PROGRESS=1", "MPIR_CVAR_NOLOCAL=1", "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS=256")
	case name == openMPI && s.MPI.Family == openMPI:
		return openMPIGrid(s)
	}
	return nil
}

var beforeOpenMPI5 = regexp.MustCompile(`MPI v?[1-4]\.`)

func openMPIGrid(s traffic.Setup) Axis {
	shared, noSingleCopy := "OMPI_MCA_btl_sm_", "OMPI_MCA_smsc=^cma,knem,xpmem"
	if beforeOpenMPI5.MatchString(s.MPI.Version) {
		shared, noSingleCopy = "OMPI_MCA_btl_vader_", "OMPI_MCA_btl_vader_single_copy_mechanism=none"
	}
	axis := variables(shared+"eager_limit=32768", shared+"fbox_size=65536", noSingleCopy, "OMPI_MCA_mpi_yield_when_idle=1")
	if manyHosts(s) {
		axis = append(axis, variables("OMPI_MCA_btl_tcp_eager_limit=131072")...)
	}
	return axis
}

func manyHosts(s traffic.Setup) bool {
	return slices.ContainsFunc(s.Processes, func(p traffic.Process) bool { return p.Host != s.Processes[0].Host })
}

func variables(assignments ...string) Axis {
	var axis Axis
	for _, a := range assignments {
		name, value, _ := strings.Cut(a, "=")
		axis = append(axis, Setting{Env, name, value})
	}
	return axis
}

// maxSetups keeps a slip of the hand from starting days of runs.
const maxSetups = 500

// expand lists the set-ups of one library, itself first: every combination of the
// axes, alone and with each setting of the grids. plain is the library's set-up
// with nothing changed, and a setting that is in effect there is no change.
func expand(library Settings, plain traffic.Setup, axes []Axis, grids []string) ([]Settings, error) {
	var tuning Axis
	for _, name := range grids {
		for _, s := range Grid(name, plain) {
			varied := func(a Axis) bool { return a[0].Kind == s.Kind && a[0].Name == s.Name }
			if !slices.ContainsFunc(axes, varied) && !slices.Contains(tuning, s) {
				tuning = append(tuning, s)
			}
		}
	}
	setups := []Settings{library}
	for _, axis := range append(slices.Clone(axes), tuning) {
		before := setups
		for _, s := range axis {
			if s.Kind == Flag && plain.Flags[s.Name] == s.Value || s.Kind == Env && plain.Environment[s.Name] == s.Value {
				continue
			}
			for _, settings := range before {
				setups = append(setups, append(slices.Clone(settings), s))
			}
			if len(setups) > maxSetups {
				return nil, fmt.Errorf("the axes make more than %d set-ups; sweep fewer values at a time", maxSetups)
			}
		}
	}
	return setups, nil
}
