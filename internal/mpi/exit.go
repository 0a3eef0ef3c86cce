package mpi

import "os"

// exit is C's once MPI has been finalised.
var exit = os.Exit

// Exit ends the process. After Finalize it runs C's exit handlers, which os.Exit skips.
// MPICH 5 takes leave of its launcher only in one of those. Without that, the first
// process to end passes for a crash, and the launcher kills rank 0 before it has reported.
func Exit(code int) { exit(code) }
