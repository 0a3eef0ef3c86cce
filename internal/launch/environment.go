// Package launch knows MPI's launchers: whether this process runs under one,
// which library belongs to it, and how to start one.
package launch

import (
	"os"
	"strconv"
	"strings"
)

// A Place is what a launcher tells a process before MPI has started.
type Place struct {
	Rank int
	Size int // 0 if the launcher does not say
	// Local is the rank among the processes of this host, or 0 if the launcher does not say.
	Local int
}

// rankVariables are the names under which launchers give a Place. An mpirun in a
// Slurm job starts its daemons with srun, so Slurm's own come last.
var rankVariables = []struct{ rank, size, local string }{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
	{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"}, // mpirun_rsh
	{"MPIRUN_RANK", "MPIRUN_NPROCS", "MVP_COMM_WORLD_LOCAL_RANK"},
	{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID PALS_LOCAL_RANKID SLURM_LOCALID"},
	{"PMI_ID", "", "MPI_LOCALRANKID"}, // hydra -pmi-port
	{"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "PALS_LOCAL_RANKID SLURM_LOCALID"},
	{"PALS_RANKID", "", "PALS_LOCAL_RANKID"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
}

// Current returns this process's place, if a launcher started it. A Slurm batch
// script has a rank too, but no step, so it does not count.
func Current() (Place, bool) {
	if started() == "" && inSlurmShell() {
		return Place{}, false
	}
	for _, names := range rankVariables {
		rank, found := number(names.rank)
		size, _ := number(names.size)
		local, _ := number(strings.Fields(names.local)...)
		// A step of one task with no PMI is a shell from salloc.
		if found && (names.rank != "SLURM_PROCID" || size > 1) {
			return Place{rank, size, local}, true
		}
	}
	return Place{}, false
}

// inSlurmShell reports whether this process was typed into the shell of srun --pty,
// which has a rank's variables. The tasks of an srun typed there inherit
// SLURM_PTY_PORT, but not the terminal.
func inSlurmShell() bool {
	if !isSet("SLURM_PTY_PORT") {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = terminal.Close()
	parent, _ := os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/comm")
	return string(parent) != "slurmstepd\n"
}

// number reads the first of the variables that holds one.
func number(names ...string) (int, bool) {
	for _, name := range names {
		if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
			return n, true
		}
	}
	return 0, false
}

func isSet(name string) bool { return os.Getenv(name) != "" }
