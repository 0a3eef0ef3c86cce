/* A PMPI library for tests. Preload it into the ranks.
 *
 * POSTS_DIR=DIR makes each rank list its posts in DIR/RANK.txt, a line each:
 * call, communicator (numbered in order of MPI_Comm_dup), peer, tag, bytes, thread.
 *
 * FAKE_VERSION=TEXT makes the library call itself that.
 *
 * FAULT=KIND:RANK:NTH:MICROSECONDS plants a fault on a rank (or on all, with -1)
 * once it has made NTH posts, counting those of warm-up passes:
 *
 *   slow-send, slow-recv, slow-test  one such call spins for that long
 *   asleep      one send call sleeps for that long
 *   every-post, every-send, every-test  each such call from then on spins for that long
 *   hide        MPI_Test says that one finished receive is not, for that long
 *   connect     the first send to each peer spins for that long
 *   hog         another thread takes the core for that long
 *   drop        one send goes nowhere
 *   flip        one send has a wrong last byte
 *   short       one send lacks its last byte
 *   swap        one send carries the content of the send before it
 *   error       one send fails
 *   stuck       one test call never returns
 *   kill, stop  the rank gets SIGKILL or SIGSTOP
 *   stuck-init  MPI_Init_thread never returns
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static char kind[16];
static int victim, rank, struck, ncomms;
static long nth, micros, posts;
static MPI_Comm comms[4096];
static FILE *list;

static long clock_us(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000 + t.tv_nsec / 1000;
}

static void spin(void) {
  for (long from = clock_us(); clock_us() - from < micros;) {}
}

static int armed(const char *name) {
  return !struck && (victim < 0 || victim == rank) && __atomic_load_n(&posts, __ATOMIC_RELAXED) >= nth && !strcmp(kind, name);
}

static int once(const char *name) { return armed(name) && !__atomic_exchange_n(&struck, 1, __ATOMIC_RELAXED); }

int MPI_Init_thread(int *argc, char ***argv, int want, int *got) {
  int err = PMPI_Init_thread(argc, argv, want, got);
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (getenv("FAULT") && sscanf(getenv("FAULT"), "%15[^:]:%d:%ld:%ld", kind, &victim, &nth, &micros) != 4) abort();
  if (getenv("POSTS_DIR")) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.txt", getenv("POSTS_DIR"), rank);
    if (!(list = fopen(path, "w"))) abort();
  }
  while (armed("stuck-init")) pause();
  return err;
}

int MPI_Get_library_version(char *text, int *length) {
  if (!getenv("FAKE_VERSION")) return PMPI_Get_library_version(text, length);
  *length = snprintf(text, MPI_MAX_LIBRARY_VERSION_STRING, "%s", getenv("FAKE_VERSION"));
  return MPI_SUCCESS;
}

int MPI_Finalize(void) {
  if (list) fclose(list);
  return PMPI_Finalize();
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *made) {
  int err = PMPI_Comm_dup(comm, made);
  if (!err && ncomms < 4096) comms[ncomms++] = *made;
  return err;
}

static void *hog(void *unused) {
  spin();
  return unused;
}

/* The caller moves to the idle class, which any user may do, so that the hog has the whole core. */
static void start_hog(void) {
  cpu_set_t here;
  CPU_ZERO(&here);
  CPU_SET(sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);
  pthread_t thread;
  pthread_create(&thread, NULL, hog, NULL);
  sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
  sched_yield();
}

static void note(const char *call, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  __atomic_add_fetch(&posts, 1, __ATOMIC_RELAXED);
  if (list) {
    MPI_Count size;
    PMPI_Type_size_x(type, &size);
    int number = 0;
    while (number < ncomms && comms[number] != comm) number++;
    fprintf(list, "%s %d %d %d %lld %d\n", call, number, peer, tag, (long long)size * count, (int)gettid());
  }
  if (armed("every-post")) spin();
  if (once("hog")) start_hog();
  if (once("kill")) raise(SIGKILL);
  if (once("stop")) raise(SIGSTOP);
}

static int send_by(__typeof__(PMPI_Isend) call, const void *data, int count, MPI_Datatype type, int peer, int tag,
                   MPI_Comm comm, MPI_Request *request) {
  static const void *previous;
  static int previous_count;
  static char connected[1024];
  if (once("slow-send") || armed("every-send")) spin();
  if (once("asleep")) usleep(micros);
  if (armed("connect") && !connected[peer % 1024]++) spin();
  if (once("drop")) peer = MPI_PROC_NULL;
  if (once("error")) tag = -7;
  if (count > 0 && once("short")) count--;
  if (count > 0 && once("flip")) {
    char *copy = memcpy(malloc(count), data, count);
    copy[count - 1]++;
    data = copy;
  }
  if (count > 0 && previous_count >= count && once("swap")) data = previous;
  previous = data, previous_count = count;
  return call(data, count, type, peer, tag, comm, request);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  note("Isend", count, type, peer, tag, comm);
  return send_by(PMPI_Isend, data, count, type, peer, tag, comm, request);
}

int MPI_Issend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  note("Issend", count, type, peer, tag, comm);
  return send_by(PMPI_Issend, data, count, type, peer, tag, comm, request);
}

static MPI_Request *hidden;
static long hidden_until;

int MPI_Irecv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
  note("Irecv", count, type, peer, tag, comm);
  if (once("slow-recv")) spin();
  if (once("hide")) hidden = request;
  return PMPI_Irecv(data, count, type, peer, tag, comm, request);
}

static void before_test(void) {
  if (once("slow-test") || armed("every-test")) spin();
  if (once("stuck"))
    for (;;) pause();
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status) {
  before_test();
  if (request == hidden) {
    PMPI_Request_get_status(*request, done, status);
    if (*done && !hidden_until) hidden_until = clock_us() + micros;
    if (!*done || clock_us() < hidden_until) return *done = 0;
    hidden = NULL;
  }
  return PMPI_Test(request, done, status);
}

int MPI_Testsome(int n, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]) {
  before_test();
  return PMPI_Testsome(n, requests, done, indices, statuses);
}
