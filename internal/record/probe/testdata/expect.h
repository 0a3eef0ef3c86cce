/* Before each call, a test program writes down what must be recorded of it, in
   the words of describe() in helpers_test.go. It runs as three ranks. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LARGE
#define WIDE(name) name##_c
typedef MPI_Count count_t;
typedef MPI_Aint offset_t;
#else
#define WIDE(name) name
typedef int count_t, offset_t;
#endif

static FILE *expected;
static int me, flag;
/* `rev` is the world in reverse. `next` and `prev` are ranks in it; `to` and `from` are the same in the world. */
static MPI_Comm rev;
static int rank, next, prev, to, from;
static int out[256], in[256];

static void expect(int line, const char *format, ...) {
  va_list list;
  va_start(list, format);
  fprintf(expected, "%d ", line);
  vfprintf(expected, format, list);
  fputc('\n', expected);
  va_end(list);
}

#define DO(call, ...) (expect(__LINE__, __VA_ARGS__), call)
/* Repeats a test until `done`. */
#define UNTIL(call, done, failure, ...)                        \
  do {                                                         \
    int failures = 0;                                          \
    while (call, !(done)) failures++;                          \
    if (failures) expect(__LINE__, failure " x%d", failures);  \
    expect(__LINE__, __VA_ARGS__);                             \
  } while (0)
#define BARRIER() DO(MPI_Barrier(rev), "MPI_Barrier on=rev")
/* One member names it. The others get the name only if theirs is known to be the same. */
#define NAME(comm, namer, name) ((namer) ? DO(MPI_Comm_set_name(comm, name), "MPI_Comm_set_name") : 0)

static void begin(char **argv) {
  char path[4096];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  snprintf(path, sizeof path, "%s/%d", argv[1], me);
  expected = fopen(path, "w");
  DO(MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &rev), "MPI_Comm_split on=MPI_COMM_WORLD made=rev[2 1 0]");
  NAME(rev, me == 1, "rev");
  rank = 2 - me, next = (rank + 1) % 3, prev = (rank + 2) % 3, to = 2 - next, from = 2 - prev;
}
