// Package mpi is a thin binding to an MPI library that it loads at run time, so
// one binary serves Open MPI and MPICH and builds with neither installed. It is
// the only package that imports "C".
package mpi

import "errors"

// ErrNoLibrary says that no MPI could be loaded.
var ErrNoLibrary = errors.New("no MPI library could be loaded; install one (sudo apt-get install openmpi-bin), " +
	"load your site's MPI module, or name the library with --mpi-lib")

// An Error is a failed MPI call.
type Error struct {
	Call    string
	Text    string // MPI's own
	Request int32  // the ID of the replayed request, or -1
}

func (e *Error) Error() string { return e.Call + ": " + e.Text }
