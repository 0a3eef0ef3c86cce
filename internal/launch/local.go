package launch

import (
	"cmp"
	"os"
)

// FirstOnHost is false only if a launcher says that another rank comes before this one on its host.
func FirstOnHost() bool {
	return cmp.Or(os.Getenv("OMPI_COMM_WORLD_LOCAL_RANK"), os.Getenv("MPI_LOCALRANKID"), os.Getenv("SLURM_LOCALID"), "0") == "0"
}
