/* Stamps are nanoseconds of CLOCK_MONOTONIC. Between readings of that clock,
   the time-stamp counter fills in, at less than half the cost. */
#include "probe.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
  /* The counter is trusted for as long as its rate was measured over, so its error stays that of one reading. */
  WINDOW = 100000,
  /* A reading that took more ticks than this was interrupted. */
  MAX_READING = 1000,
  /* The kernel is asked where a thread's time went after a call or gap this long. */
  LONG_INTERVAL = 200000,
  /* A thread that mostly sleeps, as between tests, has time to be asked after each sleep. The shortest takes this long. */
  LONG_NAP = 50000,
  /* It is also asked this often, so that what short intervals lost is not put down to the next long one. */
  SAMPLE_PERIOD = 2000000,
  /* Until a thread has been off its core this long, the dearer question of why is not asked. */
  LEAST_AWAY = 20000,
};

static int use_counter;
int64_t reading_time = INT32_MAX;

static inline uint64_t ticks(void) {
#ifdef __x86_64__
  return use_counter ? __builtin_ia32_rdtsc() : 0;
#else
  return 0;
#endif
}

/* The counter is steady across cores if the kernel keeps time by it. */
void choose_clock(void) {
  enum { TRIES = 8, READINGS = 16 };
  for (int try = 0; try < TRIES; try++) {
    int64_t start = monotonic(), each = 0;
    for (int i = 0; i < READINGS; i++) each = (monotonic() - start) / READINGS;
    if (each < reading_time) reading_time = each;
  }
  char name[8] = "";
  int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  use_counter = read(file, name, sizeof name - 1) > 0 && !strcmp(name, "tsc\n");
  close(file);
}

static int64_t read_clock(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

int64_t monotonic(void) { return read_clock(CLOCK_MONOTONIC); }

static int64_t within(int64_t value, int64_t limit) { return value < 0 ? 0 : value > limit ? limit : value; }

static int64_t time_queued(const struct thread *t) {
  char text[80], *rest;
  ssize_t length = t->schedstat < 0 ? 0 : pread(t->schedstat, text, sizeof text - 1, 0);
  if (length <= 0) return NONE;
  text[length] = 0;
  strtoll(text, &rest, 10); /* the time on a core, which lags by up to a tick */
  return strtoll(rest, NULL, 10);
}

static int64_t long_interval(const struct thread *t) { return t->naps ? LONG_NAP : LONG_INTERVAL; }

/* Puts down to the interval that ends now what the thread spent queued or asleep
   since the last sample. Returns the time after asking, since asking may itself lose the core. */
static int64_t sample(struct thread *t) {
  int64_t ran = read_clock(CLOCK_THREAD_CPUTIME_ID), now = monotonic(), since = t->sampled, least = long_interval(t);
  t->sampled = now, t->naps = 0;
  if (now - ran - t->away < LEAST_AWAY) return now;
  int64_t queued = time_queued(t);
  now = monotonic();
  int64_t interval = now - t->last, slept = now - ran - t->away - (queued - t->queued);
  if (queued != NONE && interval >= least) {
    t->starved = within(queued - t->queued, interval);
    t->slept = within(slept, interval - t->starved);
    if (t->slept < least / 2) t->slept = 0; /* interrupts */
  }
  if ((t->naps = queued != NONE && 2 * slept > now - since - (queued - t->queued))) t->window = 0;
  t->away = now - ran, t->queued = queued;
  return now;
}

/* Forgets what the thread did until now, and returns now. */
int64_t restart_clock(struct thread *t) {
  t->away = INT64_MIN / 2;
  t->last = sample(t);
  t->starved = t->slept = t->naps = t->window = t->anchor_ticks = 0;
  return t->last;
}

void start_clock(struct thread *t) {
  t->schedstat = out_of_the_way(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  restart_clock(t);
}

COLD static int64_t read_and_anchor(struct thread *t) {
  uint64_t before = ticks();
  int64_t now = monotonic(), elapsed = now - t->anchor;
  uint64_t after = ticks();
  t->window = 0;
  if (after && !t->naps && after - before < MAX_READING && (elapsed >= WINDOW || !t->anchor_ticks)) {
    if (t->anchor_ticks && after > t->anchor_ticks) {
      double per_tick = (double)elapsed / (after - t->anchor_ticks);
      t->rate = per_tick * 0x1p32, t->window = WINDOW / per_tick;
    }
    t->anchor = now, t->anchor_ticks = after;
  }
  return now - t->last >= long_interval(t) || now - t->sampled >= SAMPLE_PERIOD ? sample(t) : now;
}

/* A thread's stamps strictly increase. After a long interval, `starved` and `slept` are set for the caller to take. */
int64_t stamp(struct thread *t) {
  uint64_t passed = ticks() - t->anchor_ticks;
  int64_t now = passed < t->window ? t->anchor + (int64_t)(passed * t->rate >> 32) : read_and_anchor(t);
  return t->header->last = t->last = now > t->last ? now : t->last + 1;
}
