/* Loops that are hard to replay or to reduce. Usage: loops NAME [ROUNDS]. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int rank, size;

/* Each rank sleeps, as if it read a file, and so leaves its core to the others. */
static void naps(int rounds) {
  for (int i = 0; i < rounds; i++) {
    nanosleep(&(struct timespec){0, 20000000}, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

static void splits(int rounds) {
  for (int i = 0; i < rounds; i++) {
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, 0, size - rank, &part);
    MPI_Comm_free(&part);
  }
}

/* It does little but move fresh data, so its time depends on the state of its buffers. */
static void exchange(int rounds) {
  static char out[1 << 20], in[sizeof out];
  for (int i = 0; i < rounds; i++) {
    memset(out, i, sizeof out);
    MPI_Sendrecv(out, sizeof out, MPI_BYTE, (rank + 1) % size, 0, in, sizeof in, MPI_BYTE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

/* Each message matches the last receive of the queue. */
static void reversed(int tags) {
  MPI_Request *r = malloc(tags * sizeof *r);
  double *data = calloc(tags, sizeof *data);
  for (int i = 0; rank == 0 && i < tags; i++) MPI_Irecv(&data[i], 1, MPI_DOUBLE, 1, i, MPI_COMM_WORLD, &r[i]);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; rank == 1 && i < tags; i++) MPI_Isend(&data[i], 1, MPI_DOUBLE, 0, tags - 1 - i, MPI_COMM_WORLD, &r[i]);
  if (rank < 2) MPI_Waitall(tags, r, MPI_STATUSES_IGNORE);
}

static void keep(void *terms, void *results, int *n, MPI_Datatype *type) { (void)terms, (void)results, (void)n, (void)type; }

/* Reductions by a predefined operator, by its own that commutes, and by its own that does not. */
static void operators(int rounds) {
  static double out[4096], in[4096];
  MPI_Op ops[3] = {MPI_MAX};
  MPI_Op_create(keep, 1, &ops[1]);
  MPI_Op_create(keep, 0, &ops[2]);
  for (int i = 0; i < rounds; i++) {
    MPI_Request r;
    MPI_Reduce(out, in, 4096, MPI_DOUBLE, ops[i % 3], 0, MPI_COMM_WORLD);
    MPI_Iallreduce(out, in, 3, MPI_INT, ops[i % 3], MPI_COMM_WORLD, &r);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
  }
}

static const struct {
  const char *name;
  void (*loop)(int);
} loops[] = {{"naps", naps}, {"splits", splits}, {"exchange", exchange}, {"reversed", reversed}, {"operators", operators}};

int main(int argc, char **argv) {
  void (*loop)(int) = NULL;
  for (size_t i = 0; argc > 1 && i < sizeof loops / sizeof *loops; i++)
    if (!strcmp(argv[1], loops[i].name)) loop = loops[i].loop;
  if (!loop) return 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  loop(argc > 2 ? atoi(argv[2]) : 25);
  return MPI_Finalize();
}
