/* Plants one fault in any MPI program. It is preloaded, and reads
 * PLANT=KIND:RANK:MICROSECONDS:NTH.
 *
 *   sends       every send call of the rank spins first
 *   collective  so does every MPI_Allreduce
 *   long-send, long-receive, long-wait
 *               one such call spins: the first after the rank's NTH post
 *   straggler   the executable's own code spins after each 4 ms that it runs
 */
#define _GNU_SOURCE
#include <link.h>
#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

static char kind[32];
static long micros, nth;
static atomic_long posts;
static atomic_flag spent;
static unsigned long code_start, code_end;

static long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000L + t.tv_nsec / 1000;
}

static void spin(void) {
  for (long end = now() + micros; now() < end;) {}
}

static void always(const char *name) {
  if (!strcmp(kind, name)) spin();
}

static void once(const char *name) {
  if (posts >= nth && !strcmp(kind, name) && !atomic_flag_test_and_set(&spent)) spin();
}

static void arm(void) { setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 4000}, NULL); }

static void tick(int signal, siginfo_t *info, void *context) {
#ifdef __aarch64__
  unsigned long at = ((ucontext_t *)context)->uc_mcontext.pc;
#else
  unsigned long at = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#endif
  if (code_start <= at && at < code_end) spin();
  arm();
}

/* The first object is the executable. */
static int find_code(struct dl_phdr_info *object, size_t size, void *unused) {
  for (const ElfW(Phdr) *p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum; p++)
    if (p->p_type == PT_LOAD && p->p_flags & PF_X) code_start = object->dlpi_addr + p->p_vaddr, code_end = code_start + p->p_memsz;
  return 1;
}

static int started(int result) {
  int rank, wanted;
  const char *plant = getenv("PLANT");
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!plant || sscanf(plant, "%31[^:]:%d:%ld:%ld", kind, &wanted, &micros, &nth) != 4 || wanted != rank) kind[0] = 0;
  if (!strcmp(kind, "straggler")) {
    dl_iterate_phdr(find_code, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_sigaction = tick, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    arm();
  }
  return result;
}

int MPI_Init(int *argc, char ***argv) { return started(PMPI_Init(argc, argv)); }

int MPI_Init_thread(int *argc, char ***argv, int wanted, int *granted) {
  return started(PMPI_Init_thread(argc, argv, wanted, granted));
}

static void sending(void) {
  posts++;
  always("sends");
  once("long-send");
}

#define MESSAGE int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm

int MPI_Send(const void *data, MESSAGE) {
  sending();
  return PMPI_Send(data, count, type, peer, tag, comm);
}

int MPI_Isend(const void *data, MESSAGE, MPI_Request *request) {
  sending();
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int MPI_Issend(const void *data, MESSAGE, MPI_Request *request) {
  sending();
  return PMPI_Issend(data, count, type, peer, tag, comm, request);
}

int MPI_Irecv(void *data, MESSAGE, MPI_Request *request) {
  posts++;
  once("long-receive");
  return PMPI_Irecv(data, count, type, peer, tag, comm, request);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status) {
  once("long-wait");
  return PMPI_Wait(request, status);
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status) {
  once("long-wait");
  return PMPI_Test(request, done, status);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  always("collective");
  return PMPI_Allreduce(in, out, count, type, op, comm);
}
