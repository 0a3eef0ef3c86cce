/* Two ranks pass 8 bytes to and fro, as often as the argument says. It prints the mean one-way latency. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  enum { WARM_UP = 1000 };
  int rank, rounds = atoi(argv[1]);
  double value = 0, start = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < rounds; i++) {
    if (i == WARM_UP) start = MPI_Wtime();
    if (rank == 0) MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("latency %.1f ns\n", (MPI_Wtime() - start) * 1e9 / (2.0 * (rounds - WARM_UP)));
  return MPI_Finalize();
}
