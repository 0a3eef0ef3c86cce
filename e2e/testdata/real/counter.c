/* Counts calls and bytes by function, through mpi.h, to check the probe against. It shares no code
   with the probe. Each rank writes "function calls bytes" lines to $COUNTER_DIR/RANK. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static struct { const char *name; long calls, bytes; } counts[100];
static __thread int depth;

static long size(long count, MPI_Datatype type) {
  int each = 0;
  if (count) MPI_Type_size(type, &each);
  return count * each;
}
static long sent(int count, MPI_Datatype type, int to) { return to == MPI_PROC_NULL ? 0 : size(count, type); }
static int ranks(MPI_Comm comm) { int n; return MPI_Comm_size(comm, &n), n; }
static int rank(MPI_Comm comm) { int r; return MPI_Comm_rank(comm, &r), r; }
static long sum(const int *list, MPI_Comm comm) {
  long total = 0;
  for (int i = ranks(comm); i-- > 0;) total += list[i];
  return total;
}

/* Both names are defined, since Open MPI's Fortran layer calls the second. */
#define COUNT(Name, given, parameters, ...)                              \
  int PMPI_##Name parameters {                                           \
    enum { slot = __COUNTER__ };                                         \
    static int(*next) parameters;                                        \
    if (!next) next = dlsym(RTLD_NEXT, "PMPI_" #Name);                   \
    if (depth++ == 0) {                                                  \
      counts[slot].name = "MPI_" #Name;                                  \
      __atomic_add_fetch(&counts[slot].calls, 1, __ATOMIC_RELAXED);      \
      __atomic_add_fetch(&counts[slot].bytes, given, __ATOMIC_RELAXED);  \
    }                                                                    \
    int error = next(__VA_ARGS__);                                       \
    return depth--, error;                                               \
  }                                                                      \
  int MPI_##Name parameters __attribute__((alias("PMPI_" #Name)));

typedef const void *In;
typedef MPI_Datatype Type;
typedef MPI_Comm Comm;
typedef MPI_Request *Req;
typedef MPI_Status *Stat;
#define OWN (s == MPI_IN_PLACE)

COUNT(Send, sent(n, t, to), (In s, int n, Type t, int to, int g, Comm c), s, n, t, to, g, c)
COUNT(Ssend, sent(n, t, to), (In s, int n, Type t, int to, int g, Comm c), s, n, t, to, g, c)
COUNT(Isend, sent(n, t, to), (In s, int n, Type t, int to, int g, Comm c, Req q), s, n, t, to, g, c, q)
COUNT(Issend, sent(n, t, to), (In s, int n, Type t, int to, int g, Comm c, Req q), s, n, t, to, g, c, q)
COUNT(Recv, sent(n, t, p), (void *r, int n, Type t, int p, int g, Comm c, Stat x), r, n, t, p, g, c, x)
COUNT(Irecv, sent(n, t, p), (void *r, int n, Type t, int p, int g, Comm c, Req q), r, n, t, p, g, c, q)
COUNT(Sendrecv, sent(n, t, to) + sent(m, u, p), (In s, int n, Type t, int to, int g, void *r, int m, Type u, int p, int h, Comm c, Stat x), s, n, t, to, g, r, m, u, p, h, c, x)
COUNT(Sendrecv_replace, sent(n, t, to) + sent(n, t, p), (void *r, int n, Type t, int to, int g, int p, int h, Comm c, Stat x), r, n, t, to, g, p, h, c, x)
COUNT(Probe, 0, (int p, int g, Comm c, Stat x), p, g, c, x)
COUNT(Iprobe, 0, (int p, int g, Comm c, int *f, Stat x), p, g, c, f, x)
COUNT(Mprobe, 0, (int p, int g, Comm c, MPI_Message *m, Stat x), p, g, c, m, x)
COUNT(Mrecv, size(n, t), (void *r, int n, Type t, MPI_Message *m, Stat x), r, n, t, m, x)
COUNT(Wait, 0, (Req q, Stat x), q, x)
COUNT(Waitall, 0, (int n, MPI_Request q[], Stat x), n, q, x)
COUNT(Waitany, 0, (int n, MPI_Request q[], int *i, Stat x), n, q, i, x)
COUNT(Test, 0, (Req q, int *f, Stat x), q, f, x)
COUNT(Testany, 0, (int n, MPI_Request q[], int *i, int *f, Stat x), n, q, i, f, x)
COUNT(Cancel, 0, (Req q), q)
COUNT(Barrier, 0, (Comm c), c)
COUNT(Bcast, size(n, t), (void *r, int n, Type t, int o, Comm c), r, n, t, o, c)
COUNT(Reduce, size(n, t), (In s, void *r, int n, Type t, MPI_Op p, int o, Comm c), s, r, n, t, p, o, c)
COUNT(Allreduce, size(n, t), (In s, void *r, int n, Type t, MPI_Op p, Comm c), s, r, n, t, p, c)
COUNT(Iallreduce, size(n, t), (In s, void *r, int n, Type t, MPI_Op p, Comm c, Req q), s, r, n, t, p, c, q)
COUNT(Scan, size(n, t), (In s, void *r, int n, Type t, MPI_Op p, Comm c), s, r, n, t, p, c)
COUNT(Gather, OWN ? size(m, u) : size(n, t), (In s, int n, Type t, void *r, int m, Type u, int o, Comm c), s, n, t, r, m, u, o, c)
COUNT(Gatherv, OWN ? size(m[o], u) : size(n, t), (In s, int n, Type t, void *r, const int m[], const int d[], Type u, int o, Comm c), s, n, t, r, m, d, u, o, c)
COUNT(Allgather, OWN ? size(m, u) : size(n, t), (In s, int n, Type t, void *r, int m, Type u, Comm c), s, n, t, r, m, u, c)
COUNT(Allgatherv, OWN ? size(m[rank(c)], u) : size(n, t), (In s, int n, Type t, void *r, const int m[], const int d[], Type u, Comm c), s, n, t, r, m, d, u, c)
COUNT(Scatter, rank(c) == o ? size(n, t) * ranks(c) : 0, (In s, int n, Type t, void *r, int m, Type u, int o, Comm c), s, n, t, r, m, u, o, c)
COUNT(Scatterv, rank(c) == o ? size(sum(n, c), t) : 0, (In s, const int n[], const int d[], Type t, void *r, int m, Type u, int o, Comm c), s, n, d, t, r, m, u, o, c)
COUNT(Alltoall, (OWN ? size(m, u) : size(n, t)) * ranks(c), (In s, int n, Type t, void *r, int m, Type u, Comm c), s, n, t, r, m, u, c)
COUNT(Alltoallv, OWN ? size(sum(m, c), u) : size(sum(n, c), t), (In s, const int n[], const int d[], Type t, void *r, const int m[], const int e[], Type u, Comm c), s, n, d, t, r, m, e, u, c)
COUNT(Comm_dup, 0, (Comm c, Comm *made), c, made)
COUNT(Comm_split, 0, (Comm c, int colour, int key, Comm *made), c, colour, key, made)
COUNT(Comm_split_type, 0, (Comm c, int kind, int key, MPI_Info i, Comm *made), c, kind, key, i, made)
COUNT(Comm_create, 0, (Comm c, MPI_Group g, Comm *made), c, g, made)
COUNT(Cart_create, 0, (Comm c, int n, const int d[], const int p[], int order, Comm *made), c, n, d, p, order, made)
COUNT(Comm_free, 0, (Comm *c), c)

/* Calls from the callbacks that MPI_Finalize runs are part of it. */
int PMPI_Finalize(void) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d", getenv("COUNTER_DIR"), rank(MPI_COMM_WORLD));
  FILE *out = fopen(path, "w");
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
    if (counts[i].name) fprintf(out, "%s %ld %ld\n", counts[i].name, counts[i].calls, counts[i].bytes);
  fprintf(out, "MPI_Finalize 1 0\n");
  fclose(out);
  return ((int (*)(void))dlsym(RTLD_NEXT, "PMPI_Finalize"))();
}
int MPI_Finalize(void) __attribute__((alias("PMPI_Finalize")));
