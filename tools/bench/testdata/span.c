/* A PMPI library that prints rank 0's time from the return of MPI_Init to the entry of MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>

static double start;

static int begin(int error) { return start = PMPI_Wtime(), error; }
int MPI_Init(int *argc, char ***argv) { return begin(PMPI_Init(argc, argv)); }
int MPI_Init_thread(int *argc, char ***argv, int wanted, int *given) { return begin(PMPI_Init_thread(argc, argv, wanted, given)); }

int MPI_Finalize(void) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) fprintf(stderr, "span %.0f ns\n", (PMPI_Wtime() - start) * 1e9);
  return PMPI_Finalize();
}
