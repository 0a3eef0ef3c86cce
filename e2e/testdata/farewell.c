/* Does as MPICH 5, which tells its launcher of MPI_Finalize only in an exit handler. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void farewell(void) { fputs("farewell\n", stderr); }

int MPI_Finalize(void) {
  atexit(farewell);
  return PMPI_Finalize();
}
