/* Each thread appends to a shared file mapping, which outlives SIGKILL. */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Segments double from the first size, since most threads make few calls. A larger
   last size would make the change of segment long enough to look like a stall. */
enum { FIRST_SEGMENT = 64 << 10, DOUBLINGS = 4 };

__thread struct thread *self __attribute__((tls_model("initial-exec")));
static struct thread *idle;
static int threads;
static pthread_key_t at_thread_exit;

/* A new thread carries on the stream of one that has ended, so that short-lived threads need few files. */
static void retire_thread(void *thread) {
  struct thread *t = thread;
  self = NULL;
  if (!LOAD(recording) || t->number == 0) return;
  close_run(t);
  if (t->schedstat >= 0) close(t->schedstat);
  lock();
  t->next_idle = idle, idle = t;
  unlock();
}

COLD struct thread *adopt_thread(void) {
  lock();
  struct thread *t = idle;
  if (t) {
    idle = t->next_idle, t->place = 0, t->mark = NULL;
  } else if ((t = allocate(sizeof *t))) {
    if (threads == 0) pthread_key_create(&at_thread_exit, retire_thread);
    t->number = threads++;
    t->next_id = ((int64_t)t->number << THREAD_SHIFT) + 1;
    note("thread\t%d\n", t->number);
  }
  unlock();
  if (!t) return NULL;
  pthread_setspecific(at_thread_exit, t);
  t->error_number = &errno;
  start_clock(t);
  return self = t;
}

/* Whoever collects the segments deletes them. If too many remain, it has died. */
static int backlog_is_full(const struct thread *t) {
  const char *text = getenv("MPISTALLS_BACKLOG");
  int limit = text ? atoi(text) : 0;
  char path[PATH_MAX];
  if (limit <= 0 || t->segments < limit) return 0;
  snprintf(path, sizeof path, "%s/%d.%d", folder, t->number, t->segments - limit);
  return access(path, F_OK) == 0;
}

/* All blocks are allocated first, since a store into a hole on a full disk raises SIGBUS. */
static int map_file(const char *path, size_t size, struct header **header) {
  if (!may_grow(size)) return EFBIG;
  int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), error;
  if (file < 0) return errno;
  while ((error = posix_fallocate(file, 0, size)) == EINTR) continue;
  if (!error && (*header = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) == MAP_FAILED) error = errno;
  close(file);
  if (error) unlink(path);
  return error;
}

/* Called between calls only, so that each segment can be read alone. */
COLD int next_segment(struct thread *t, size_t need) {
  struct header *old = t->header, *new = NULL;
  if (old) close_run(t);
  size_t size = (size_t)FIRST_SEGMENT << (t->segments < DOUBLINGS ? t->segments : DOUBLINGS);
  if (size < 2 * need) size = 2 * need;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d.%d", folder, t->number, t->segments);
  int error = backlog_is_full(t) ? ENOBUFS : map_file(path, size, &new);
  if (error) return stop_recording(error), 0;
  memcpy(new->magic, SEGMENT_MAGIC, sizeof new->magic);
  new->time = new->last = t->written = t->last;
  new->next_id = t->referred = t->next_id;
  new->moved = old ? old->moved : t->last;
  new->worked = old ? old->worked : 0;
  if (old) munmap(old, t->end - (uint8_t *)old);
  t->header = new, t->cursor = (uint8_t *)(new + 1), t->end = (uint8_t *)new + size;
  t->segments++;
  memset(t->slots, 0, sizeof t->slots);
  commit(t);
  return 1;
}
