/* A process's folder in the spool, and the text file there that defines what its streams refer to. */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define FIRST_LINE "mpistalls probe 1\n"
/* This line is rewritten in place, which needs no room on a full disk. */
#define STOP_LINE "stopped\t%020ld\t%04d\n"

int recording;
char *folder;
static char *process_file;
static int stopped;
static int64_t noted;

/* Defined by a file that is built with these, if any wants a turn before the records begin. */
void probe_initialised(const char *folder, int rank, int size) __attribute__((weak, visibility("hidden")));

/* The file is opened for each write, since a program may close descriptors that it does not know. */
static int write_at(int64_t offset, const char *text, int length) {
  int file = open(process_file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return errno;
  ssize_t written = pwrite(file, text, length, offset);
  int error = written == length ? 0 : written < 0 ? errno : ENOSPC;
  close(file);
  return error;
}

/* Writing past `ulimit -f` would raise SIGXFSZ. */
int may_grow(int64_t size) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur == RLIM_INFINITY || (rlim_t)size <= limit.rlim_cur;
}

COLD void stop_recording(int error) {
  STORE(recording, 0);
  if (__atomic_exchange_n(&stopped, 1, __ATOMIC_ACQ_REL)) return;
  char line[64];
  int length = snprintf(line, sizeof line, FIRST_LINE STOP_LINE, (long)monotonic(), error);
  if (may_grow(length)) write_at(0, line, length);
}

/* Appends a line. Once threads run, the caller holds the lock. */
void note(const char *format, ...) {
  if (LOAD(stopped)) return;
  char *line;
  va_list list;
  va_start(list, format);
  int length = vasprintf(&line, format, list);
  va_end(list);
  if (length < 0) return stop_recording(ENOMEM);
  int error = may_grow(noted + length) ? write_at(noted, line, length) : EFBIG;
  noted += length;
  free(line);
  if (error) stop_recording(error);
}

const char *one_line(char *out, size_t size, const char *text) {
  size_t i = 0;
  for (; i + 1 < size && text[i]; i++) out[i] = (unsigned char)text[i] < ' ' ? ' ' : text[i];
  out[i] = 0;
  return out;
}

COLD void *allocate(size_t size) {
  void *memory = calloc(1, size ? size : 1);
  if (!memory) stop_recording(ENOMEM);
  return memory;
}

/* A descriptor that stays open must not take the place of a closed standard stream. */
int out_of_the_way(int descriptor) {
  if (descriptor < 0 || descriptor > 2) return descriptor;
  int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
  close(descriptor);
  return moved;
}

static void in_child(void) { recording = 0, stopped = 1; }

/* Called on entry to MPI_Init. Returns whether there is anywhere to record. */
int begin_process(void) {
  const char *spool = getenv("MPISTALLS_SPOOL");
  if (!spool) return 0;
  if (asprintf(&folder, "%s/%d-XXXXXX", spool, getpid()) < 0 || !mkdtemp(folder)) return 0;
  if (asprintf(&process_file, "%s/process", folder) < 0) return 0;
  pthread_atfork(NULL, NULL, in_child);
  note(FIRST_LINE STOP_LINE "pid\t%d\n", 0L, 0, getpid());
  return 1;
}

static void note_cpus(void) {
  enum { MAX_CPUS = 4096 };
  static char list[MAX_CPUS * 5 + 1];
  cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof set, set)) return;
  for (int cpu = 0, at = 0; cpu < MAX_CPUS; cpu++)
    if (CPU_ISSET_S(cpu, sizeof set, set)) at += sprintf(list + at, " %d", cpu);
  note("cpus\t%s\n", list);
}

/* Called when MPI_Init has succeeded. */
void start_recording(void) {
  const char *problem = load_library();
  if (problem) return note("problem\t%s\n", problem);
  static char version[8192];
  int rank, size, length, level;
  CALL(Comm_rank, mpi.world, &rank);
  CALL(Comm_size, mpi.world, &size);
  mpi.Query_thread((word)&level);
  level = mpi.family != STANDARD ? level : (level > 0) + (level > 1024) + (level > 2048);
  CALL(Get_library_version, version, &length);
  version[strcspn(version, "\n")] = 0;
  note("library\t%s\t%s\nworld\t%d\t%d\t%d\n", mpi.name, one_line(version, 256, version), rank, size, level);
  note_cpus();
  if (probe_initialised) probe_initialised(folder, rank, size);
  choose_clock();
  define_comm(COMMS, mpi.world, "MPI_COMM_WORLD", NULL, 0, 0);
  struct thread *t = adopt_thread();
  if (!t || !next_segment(t, 0)) return;
  note("start\t%ld\n", (long)(t->header->moved = restart_clock(t)));
  STORE(recording, !LOAD(stopped));
}
