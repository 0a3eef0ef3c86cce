/* A random MPI program that is correct without any buffering. Usage: random SEED [THREADS].
 * All ranks draw the same list of operations, and each does its part of them in order.
 * One end of a message may be posted long before the other, and is then only tested. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { OPERATIONS = 80, MOST = 30000, MOST_RANKS = 8 };
static int rank, size;

struct job {
  unsigned seed;
  MPI_Comm comm;
  int open, half_posted;
  MPI_Request requests[2 * OPERATIONS];
  struct message { int from, to, tag, bytes, send_first; } halves[OPERATIONS];
  char out[MOST * MOST_RANKS], in[OPERATIONS][MOST * MOST_RANKS];
};

static int draw(struct job *j, int n) { return rand_r(&j->seed) / 16 % n; }

static void post(struct job *j, struct message m, int send) {
  if (send && rank == m.from) (m.tag % 3 ? MPI_Isend : MPI_Issend)(j->out, m.bytes, MPI_BYTE, m.to, m.tag, j->comm, &j->requests[j->open++]);
  if (!send && rank == m.to) MPI_Irecv(j->in[m.tag], MOST, MPI_BYTE, m.tag % 2 ? m.from : MPI_ANY_SOURCE, m.tag, j->comm, &j->requests[j->open++]);
}

static void test(struct job *j, int how) {
  int flag, index, indices[2 * OPERATIONS];
  for (int i = 0; how == 0 && i < j->open; i++) MPI_Test(&j->requests[i], &flag, MPI_STATUS_IGNORE);
  if (how == 1) MPI_Testany(j->open, j->requests, &index, &flag, MPI_STATUS_IGNORE);
  if (how == 2) MPI_Testsome(j->open, j->requests, &index, indices, MPI_STATUSES_IGNORE);
}

static void settle(struct job *j, int how) {
  for (; j->half_posted > 0; j->half_posted--) post(j, j->halves[j->half_posted - 1], !j->halves[j->half_posted - 1].send_first);
  for (int index = 0; how == 0 && index != MPI_UNDEFINED;) MPI_Waitany(j->open, j->requests, &index, MPI_STATUS_IGNORE);
  for (int flag = 0; how == 1 && !flag;) MPI_Testall(j->open, j->requests, &flag, MPI_STATUSES_IGNORE);
  MPI_Waitall(j->open, j->requests, MPI_STATUSES_IGNORE);
  j->open = 0;
}

static void collective(struct job *j, int which, struct message m) {
  MPI_Comm part;
  int counts[MOST_RANKS], offsets[MOST_RANKS];
  for (int i = 0; i < size; i++) counts[i] = m.bytes / (1 + i), offsets[i] = i * MOST;
  MPI_Comm_split(j->comm, which % 2 * (rank == m.to), -rank, &part);
  if (which < 2) MPI_Allreduce(j->out, j->in[m.tag], m.bytes / 8, MPI_DOUBLE, MPI_SUM, part);
  else if (which < 4) MPI_Alltoall(j->out, m.bytes, MPI_BYTE, j->in[m.tag], m.bytes, MPI_BYTE, part);
  else if (which == 4) MPI_Gatherv(j->out, counts[rank], MPI_BYTE, j->in[m.tag], counts, offsets, MPI_BYTE, m.to, j->comm);
  else MPI_Ibcast(j->in[m.tag], m.bytes, MPI_BYTE, m.from, j->comm, &j->requests[j->open++]);
  MPI_Comm_free(&part);
}

static void *run(void *job) {
  struct job *j = job;
  for (int tag = 0; tag < OPERATIONS; tag++) {
    struct message m = {draw(j, size), 1 + draw(j, size - 1), tag, draw(j, 2) ? draw(j, MOST) : draw(j, 100), draw(j, 2)};
    int kind = draw(j, 12), how = draw(j, 6);
    m.to = (m.from + m.to) % size;
    if (kind < 3) {
      if (rank == m.from) (how ? MPI_Send : MPI_Ssend)(j->out, m.bytes, MPI_BYTE, m.to, tag, j->comm);
      if (rank == m.to && kind == 0) MPI_Probe(m.from, tag, j->comm, MPI_STATUS_IGNORE);
      if (rank == m.to) MPI_Recv(j->in[tag], MOST, MPI_BYTE, m.from, tag, j->comm, MPI_STATUS_IGNORE);
    } else if (kind == 3) {
      if (rank != m.to) MPI_Send(j->out, m.bytes, MPI_BYTE, m.to, tag, j->comm);
      for (int i = 1; rank == m.to && i < size; i++) MPI_Recv(j->in[tag], MOST, MPI_BYTE, MPI_ANY_SOURCE, tag, j->comm, MPI_STATUS_IGNORE);
    } else if (kind == 4) {
      MPI_Sendrecv(j->out, m.bytes, MPI_BYTE, (rank + 1) % size, tag, j->in[tag], MOST, MPI_BYTE, (rank + size - 1) % size, tag, j->comm, MPI_STATUS_IGNORE);
    } else if (kind < 8) {
      post(j, j->halves[j->half_posted++] = m, m.send_first);
    } else if (kind == 8 && j->half_posted > 0) {
      m = j->halves[--j->half_posted];
      post(j, m, !m.send_first);
    } else if (kind == 9) {
      settle(j, how % 3);
    } else if (kind == 10) {
      collective(j, how, m);
    } else if (rank == m.from) {
      nanosleep(&(struct timespec){0, 300000}, NULL);
    }
    test(j, how);
  }
  settle(j, 2);
  return NULL;
}

int main(int argc, char **argv) {
  int threads = argc > 2 ? atoi(argv[2]) : 1, level;
  MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  struct job *jobs = calloc(threads, sizeof *jobs);
  pthread_t others[threads];
  for (int i = 0; i < threads; i++) {
    jobs[i].seed = 100 * atoi(argv[1]) + i;
    MPI_Comm_dup(MPI_COMM_WORLD, &jobs[i].comm);
  }
  for (int i = 1; i < threads; i++) pthread_create(&others[i], NULL, run, &jobs[i]);
  run(jobs);
  for (int i = 1; i < threads; i++) pthread_join(others[i], NULL);
  return MPI_Finalize();
}
