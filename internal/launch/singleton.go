package launch

import (
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

var ofLauncher = lazy.Regexp(`^(PMIX?_|OMPI_|ORTE_|PRTE_|SLURM_|HYD|MPI_LOCAL|MPIRUN_|(MV2|MVP)_COMM_WORLD|PALS_|FLUX_|I_MPI_(HYDRA|MPIRUN|PMI|PIN|INFO))`)

// Singleton turns a rank's environment into that of an MPI job of one process, with the same settings.
func Singleton(environ []string) []string {
	kept := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return ofLauncher().MatchString(name) && !Tunes(name, value)
	})
	return append(kept, "OMPI_MCA_ess_singleton_isolated=1") // Open MPI 4 would start a daemon.
}
