/* A replay runs under the probe, and uses these to make its records read like the program's. */
#include "probe.h"

#define EXPORT __attribute__((visibility("default")))

static struct thread *this_thread(void) { return !LOAD(recording) ? NULL : self ? self : adopt_thread(); }

/* Moves the start of the run to now. Earlier calls are not read. */
EXPORT void mpistalls_begin(void) {
  struct thread *t = this_thread();
  if (!t) return;
  close_run(t);
  lock();
  note("start\t%ld\n", (long)restart_clock(t));
  unlock();
}

/* Names a place in a program. The result is for mpistalls_at. */
EXPORT int mpistalls_site(const char *function, const char *file, int line) {
  return LOAD(recording) ? name_place(function, file, line) : NONE;
}

/* This thread's calls come from that place, until the next call of this. NONE unwinds as usual. */
EXPORT void mpistalls_at(int place) {
  struct thread *t = this_thread();
  if (t) t->place = place < 0 ? 0 : place + 1;
}
