package traffic

// The binary interfaces of MPI libraries, as Library.Family names them.
const (
	OpenMPI     = "openmpi" // also IBM's Spectrum MPI
	MPICH       = "mpich"   // also Intel MPI, MVAPICH and Cray MPICH
	StandardABI = "mpi-abi" // that of MPI 5, which a library of either kind can offer
)
