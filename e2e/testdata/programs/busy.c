/* Programs that a recorder could take for stuck, or that make many calls.
 * Usage: busy NAME MILLISECONDS, busy ping-pong ROUNDS or busy exit CODE. Two ranks. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, amount;

static void compute(double ms) {
  struct timespec from, t;
  clock_gettime(CLOCK_MONOTONIC, &from);
  do clock_gettime(CLOCK_MONOTONIC, &t);
  while ((t.tv_sec - from.tv_sec) * 1e3 + (t.tv_nsec - from.tv_nsec) / 1e6 < ms);
}

static void give(void) { MPI_Send(NULL, 0, MPI_BYTE, !rank, 0, MPI_COMM_WORLD); }
static void take(void) { MPI_Recv(NULL, 0, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static void *worker(void *unused) {
  compute(amount);
  give();
  return unused;
}

int main(int argc, char **argv) {
  int granted, done = 0;
  MPI_Request r;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  amount = atoi(argv[2]);
  if (!strcmp(argv[1], "ping-pong")) {
    for (int i = 0; i < amount; i++) rank ? (take(), give()) : (give(), take());
  } else if (!strcmp(argv[1], "exit")) { /* Rank 1 leaves with that code, and without MPI_Finalize. */
    rank ? exit(amount) : take();
  } else if (!strcmp(argv[1], "asleep")) { /* Rank 1 waits for a disk, say. */
    rank ? (usleep(1000 * amount), give()) : take();
  } else if (!strcmp(argv[1], "threads")) { /* Each rank waits in MPI while its other thread computes. */
    pthread_t other;
    pthread_create(&other, NULL, worker, NULL);
    take();
    pthread_join(other, NULL);
  } else { /* "polling" works between its failed tests. "spinning" does not, and never ends; it may sleep there. */
    int works = !strcmp(argv[1], "polling");
    MPI_Irecv(NULL, 0, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &r);
    for (int i = 0; !done && (!works || i < amount); i += works) {
      if (works) compute(1);
      else if (amount) usleep(1000 * amount);
      MPI_Test(&r, &done, MPI_STATUS_IGNORE);
    }
    give();
    MPI_Wait(&r, MPI_STATUS_IGNORE);
  }
  if (rank == 0) puts("done");
  MPI_Finalize();
}
