package mpi

import "github.com/mpistalls/mpistalls/traffic"

// Family names an ABI.
type Family string

// The ABIs.
const (
	OpenMPI  Family = traffic.OpenMPI
	MPICH    Family = traffic.MPICH
	Standard Family = traffic.StandardABI
)

// An abi holds what mpi.h would have said. A test holds it against the real headers.
type abi struct {
	// marker is a symbol that only this family has. The standard ABI has none, and is asked for its version.
	marker string
	// A predefined handle is the address of a symbol in Open MPI, and a number elsewhere.
	world, errorsReturn predefined
	constants           [constants]predefined

	handleSize, statusSize, statusSource, statusError    int
	tagUB, anySource, undefined, errInStatus, errPending int
	// threadLevels are the values of MPI_THREAD_SINGLE to MPI_THREAD_MULTIPLE.
	threadLevels [Multiple + 1]int
}

type predefined struct {
	symbol string
	number int
}

// The constants that a [Call] can take. The last is their number.
const (
	bytesType = iota
	doubleType
	sum
	or
	requestNull
	nullInfo
	statusIgnore
	anyTag
	constants
)

var abis = map[Family]abi{
	OpenMPI: {
		marker:       "ompi_mpi_comm_world",
		world:        predefined{symbol: "ompi_mpi_comm_world"},
		errorsReturn: predefined{symbol: "ompi_mpi_errors_return"},
		handleSize:   8, statusSize: 24, statusSource: 0, statusError: 8,
		tagUB: 0, anySource: -1, undefined: -32766, errInStatus: 18, errPending: 19, threadLevels: [...]int{0, 1, 2, 3},
		constants: [...]predefined{bytesType: {symbol: "ompi_mpi_byte"}, doubleType: {symbol: "ompi_mpi_double"},
			sum: {symbol: "ompi_mpi_op_sum"}, or: {symbol: "ompi_mpi_op_bor"}, requestNull: {symbol: "ompi_request_null"},
			nullInfo: {symbol: "ompi_mpi_info_null"}, statusIgnore: {number: 0}, anyTag: {number: -1}},
	},
	MPICH: {
		marker:       "MPIR_Dup_fn",
		world:        predefined{number: 0x44000000},
		errorsReturn: predefined{number: 0x54000001},
		handleSize:   4, statusSize: 20, statusSource: 8, statusError: 16,
		tagUB: 0x64400001, anySource: -2, undefined: -32766, errInStatus: 17, errPending: 18, threadLevels: [...]int{0, 1, 2, 3},
		constants: [...]predefined{bytesType: {number: 0x4c00010d}, doubleType: {number: 0x4c00080b},
			sum: {number: 0x58000003}, or: {number: 0x58000008}, requestNull: {number: 0x2c000000},
			nullInfo: {number: 0x1c000000}, statusIgnore: {number: 1}, anyTag: {number: -1}},
	},
	Standard: {
		world:        predefined{number: 0x101},
		errorsReturn: predefined{number: 0x143},
		handleSize:   8, statusSize: 32, statusSource: 0, statusError: 8,
		tagUB: 501, anySource: -1, undefined: -32766, errInStatus: 19, errPending: 18, threadLevels: [...]int{0, 1024, 2048, 4096},
		constants: [...]predefined{bytesType: {number: 0x247}, doubleType: {number: 0x214},
			sum: {number: 0x21}, or: {number: 0x29}, requestNull: {number: 0x180},
			nullInfo: {number: 0x130}, statusIgnore: {number: 0}, anyTag: {number: -2}},
	},
}

// ThreadLevel is one of MPI's levels of thread support, counted from 0.
type ThreadLevel int

// The levels that a replay asks for.
const (
	Single   ThreadLevel = 0
	Funneled ThreadLevel = 1
	Multiple ThreadLevel = 3
)

// maxText is the longest version or error text of any ABI.
const maxText = 8192
