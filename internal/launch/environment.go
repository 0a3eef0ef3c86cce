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

// Current returns this process's place, if a launcher started it. A Slurm batch
// script has a rank too, but no step, so it does not count.
func Current() (Place, bool) {
	for _, names := range []struct{ rank, size, local string }{
		{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
		{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID SLURM_LOCALID"},
		{"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
		{"PALS_RANKID", "", "PALS_LOCAL_RANKID"},
		{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
	} {
		rank, found := number(names.rank)
		size, _ := number(names.size)
		local, _ := number(strings.Fields(names.local)...)
		// A step of one task is a shell from srun --pty or salloc.
		if found && (names.rank != "SLURM_PROCID" || size > 1) {
			return Place{rank, size, local}, true
		}
	}
	return Place{}, false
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
