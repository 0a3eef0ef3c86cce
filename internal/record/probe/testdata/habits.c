/* Programs that strain the probe, chosen by the first argument. */
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, WAVES = 3, EACH = 500, SWEPT = 3000 };
static int me, flag;

static void work(double seconds) {
  for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) continue;
}

/* Each thread posts messages to its own rank, and completes those of the next thread, through copies of the handles. */
static MPI_Request posted[THREADS][2 * EACH];
static pthread_barrier_t all_posted;
static void *post_and_pass(void *argument) {
  static int sink[THREADS][EACH];
  int thread = (long)argument;
  for (int i = 0; i < EACH; i++) {
    MPI_Request r;
    MPI_Irecv(&sink[thread][i], 1, MPI_INT, me, thread * EACH + i, MPI_COMM_WORLD, &r);
    posted[thread][2 * i] = r;
    MPI_Isend(&me, 1, MPI_INT, me, thread * EACH + i, MPI_COMM_WORLD, &r);
    posted[thread][2 * i + 1] = r;
  }
  pthread_barrier_wait(&all_posted);
  for (int i = 0; i < 2 * EACH; i++) {
    for (int done = 0; !done;) MPI_Test(&posted[(thread + 1) % THREADS][i], &done, MPI_STATUS_IGNORE);
    MPI_Request r[2]; /* these take handles that other threads have just freed */
    int value, tag = THREADS * EACH + thread;
    MPI_Irecv(&value, 1, MPI_INT, me, tag, MPI_COMM_WORLD, &r[0]);
    MPI_Isend(&me, 1, MPI_INT, me, tag, MPI_COMM_WORLD, &r[1]);
    MPI_Waitall(2, r, MPI_STATUSES_IGNORE);
  }
  return NULL;
}

static void threads(void) {
  pthread_t thread[THREADS];
  pthread_barrier_init(&all_posted, NULL, THREADS);
  for (int wave = 0; wave < WAVES; wave++) {
    for (long i = 0; i < THREADS; i++) pthread_create(&thread[i], NULL, post_and_pass, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(thread[i], NULL);
  }
}

/* MPI_Pcontrol separates a sweep of many requests, tests amid work, a sleep, tests amid naps, and tests amid brief work. */
static void polling(void) {
  static MPI_Request r[SWEPT];
  for (int i = 0; i < SWEPT; i++) MPI_Irecv(NULL, 0, MPI_INT, me, i, MPI_COMM_WORLD, &r[i]);
  MPI_Pcontrol(1);
  for (int i = 0; i < 50 * SWEPT; i++) {
    MPI_Test(&r[i % SWEPT], &flag, MPI_STATUS_IGNORE);
    if (i % 10 == 0) MPI_Iprobe(me, SWEPT, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
  }
  MPI_Pcontrol(2);
  for (int i = 0; i < 10000; i++) work(5e-6), MPI_Test(r, &flag, MPI_STATUS_IGNORE);
  MPI_Pcontrol(3);
  usleep(50000);
  MPI_Pcontrol(4);
  for (int i = 0; i < 500; i++) usleep(20), MPI_Test(r, &flag, MPI_STATUS_IGNORE);
  MPI_Pcontrol(5);
  for (int i = 0; i < 10000; i++) work(1.5e-6), MPI_Test(r, &flag, MPI_STATUS_IGNORE);
  MPI_Pcontrol(6);
  for (int i = 0; i < SWEPT; i++) MPI_Cancel(&r[i]);
  MPI_Waitall(SWEPT, r, MPI_STATUSES_IGNORE);
}

static void echo(int times) {
  for (int i = 0, got; i < times; i++) {
    MPI_Sendrecv(&i, 1, MPI_INT, me, i / 7 % 3, &got, 1, MPI_INT, me, i / 7 % 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (got != i) abort();
  }
}

/* MPI_Pcontrol does nothing, so any change to errno is the probe's. */
static void harmless(void) {
  for (int i = 0; i < 100000; i++) {
    errno = EDOM;
    MPI_Pcontrol(i);
    if (errno != EDOM) abort();
  }
  puts("unharmed");
}

static void forks(void) {
  int status;
  MPI_Pcontrol(1);
  if (fork() == 0) MPI_Pcontrol(2), MPI_Pcontrol(2), MPI_Pcontrol(2), _exit(0);
  if (wait(&status) < 0 || status) abort();
  MPI_Pcontrol(3);
}

/* Rank 0 blocks and rank 1 spins, until they are killed. */
static void stuck(void) {
  MPI_Request r;
  echo(10);
  if (me == 0) MPI_Recv(&flag, 1, MPI_INT, 1, 17, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Irecv(&flag, 1, MPI_INT, 0, 18, MPI_COMM_WORLD, &r);
  for (int done = 0; !done;) MPI_Test(&r, &done, MPI_STATUS_IGNORE);
}

/* Two processes want one core for 0.2 s. */
static void crowded(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pid_t rival = fork();
  if (rival == 0)
    for (alarm(20);;) continue;
  MPI_Pcontrol(1);
  work(0.2);
  MPI_Pcontrol(2);
  kill(rival, SIGKILL);
}

/* MPI 4 added these. The probe defines them, and must not seem to where the library does not. */
#if MPI_VERSION < 4
int MPI_Send_c();
#endif
#pragma weak MPI_Send_c
static void asks(void) {
  int (*volatile linked)() = MPI_Send_c;
  printf("%d %d\n", linked != NULL, dlsym(RTLD_DEFAULT, "MPI_Recv_c") != NULL);
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
#define IS(name) !strcmp(argv[1], name)
  if (IS("threads")) threads();
  if (IS("polling")) polling();
  if (IS("echo")) echo(50000);
  if (IS("limited")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
  if (IS("limited") || IS("harmless")) harmless();
  if (IS("asks")) asks();
  if (IS("forks")) forks();
  if (IS("stuck")) stuck();
  if (IS("crowded")) crowded();
  if (IS("aborts")) MPI_Abort(MPI_COMM_WORLD, 42);
  return MPI_Finalize();
}
