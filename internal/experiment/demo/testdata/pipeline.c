/* The program of the demo. Rank 0 hands a block to rank 1, and both work for 10 ms.
 * The send is over the eager limit, so rank 0 cannot begin until rank 1 has finished. */
#include <mpi.h>

static char block[24 << 10];

static void work(void) {
  for (double end = MPI_Wtime() + 0.010; MPI_Wtime() < end;) {}
}

static void step(int rank) {
  if (rank == 0) MPI_Send(block, sizeof block, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  work();
  if (rank == 1) MPI_Recv(block, sizeof block, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 8; i++) step(rank);
  return MPI_Finalize();
}
