/* A PMPI tool that counts MPI_Sendrecv, delays number 100, and makes calls of its own. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int calls;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) { return PMPI_Init_thread(argc, argv, required, provided); }

int MPI_Sendrecv(const void *out, int n, MPI_Datatype type, int to, int tag, void *in, int room, MPI_Datatype in_type, int from,
                 int in_tag, MPI_Comm comm, MPI_Status *status) {
  if (calls++ == 100) usleep(30000), PMPI_Barrier(comm);
  return PMPI_Sendrecv(out, n, type, to, tag, in, room, in_type, from, in_tag, comm, status);
}

int MPI_Finalize(void) {
  printf("%d\n", calls);
  return PMPI_Finalize();
}
