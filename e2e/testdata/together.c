/* A PMPI fault that needs two particular receives in flight on one rank. The
 * test that completes the first of them spins, or from then on none succeeds.
 *
 *     TOGETHER=TAG:BYTES,TAG:BYTES,PERCENT,MS
 *
 * Tags and sizes survive the renumbering of ranks. PERCENT is the chance that a
 * process has the fault at all. An MS of 0 means a hang. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

static struct {
  int tag, bytes;
  MPI_Request handle;
  atomic_int pending;
} watched[2];
static int armed, ms;

__attribute__((constructor)) static void configure(void) {
  const char *spec = getenv("TOGETHER");
  unsigned percent, dice;
  if (!spec || sscanf(spec, "%d:%d,%d:%d,%u,%d", &watched[0].tag, &watched[0].bytes, &watched[1].tag,
                      &watched[1].bytes, &percent, &ms) != 6 || getentropy(&dice, sizeof dice) != 0)
    abort();
  armed = dice % 100 < percent;
}

/* CPU time, so that a busy machine cannot turn the spin into starvation. */
static double seconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  int err = PMPI_Irecv(buffer, count, type, peer, tag, comm, request);
  for (int i = 0; i < 2; i++)
    if (tag == watched[i].tag && count == watched[i].bytes) watched[i].handle = *request, watched[i].pending = 1;
  return err;
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
  int i = 0, strikes = armed && watched[0].pending && watched[1].pending;
  while (i < 2 && !(watched[i].pending && watched[i].handle == *request)) i++;
  if (i < 2 && strikes && ms == 0) return *flag = 0, MPI_SUCCESS;
  int err = PMPI_Test(request, flag, status);
  if (i == 2 || !*flag) return err;
  watched[i].pending = 0;
  for (double end = seconds() + ms / 1e3; strikes && seconds() < end;) continue;
  return err;
}
