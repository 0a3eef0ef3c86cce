package mpi

// Family names an ABI.
type Family string

// The two ABIs. MPICH's is also that of Intel MPI, MVAPICH and Cray MPICH.
const (
	OpenMPI Family = "openmpi"
	MPICH   Family = "mpich"
)

// An abi holds what mpi.h would have said. A test holds it against the real headers.
type abi struct {
	// marker is a symbol that only this family has.
	marker string
	// A predefined handle is the address of a symbol in Open MPI, and a number in MPICH.
	world, byteType, errorsReturn predefined

	handleSize, statusSize, statusSource, statusError    int
	tagUB, anySource, undefined, errInStatus, errPending int
}

type predefined struct {
	symbol string
	number uintptr
}

var abis = map[Family]abi{
	OpenMPI: {
		marker:       "ompi_mpi_comm_world",
		world:        predefined{symbol: "ompi_mpi_comm_world"},
		byteType:     predefined{symbol: "ompi_mpi_byte"},
		errorsReturn: predefined{symbol: "ompi_mpi_errors_return"},
		handleSize:   8, statusSize: 24, statusSource: 0, statusError: 8,
		tagUB: 0, anySource: -1, undefined: -32766, errInStatus: 18, errPending: 19,
	},
	MPICH: {
		marker:       "MPIR_Dup_fn",
		world:        predefined{number: 0x44000000},
		byteType:     predefined{number: 0x4c00010d},
		errorsReturn: predefined{number: 0x54000001},
		handleSize:   4, statusSize: 20, statusSource: 8, statusError: 16,
		tagUB: 0x64400001, anySource: -2, undefined: -32766, errInStatus: 17, errPending: 18,
	},
}

// ThreadLevel is one of MPI's levels of thread support. Both ABIs number them alike.
type ThreadLevel int

// The levels that a replay asks for.
const (
	Funneled ThreadLevel = 1
	Multiple ThreadLevel = 3
)

// maxText is the longest version or error text of either ABI.
const maxText = 8192
