/* Keeps a run of failed tests as one record, in the segment's header until it ends. */
#include "probe.h"

enum {
  /* A loop that only tests comes back within this time, even in Python or after a cache miss. A longer gap is work. */
  SPIN_GAP = 2000,
  /* Compiled code keeps its mean gap below this, or below the time of this many readings of the clock
     on a slow machine. A bare loop takes 50 ns, and SWIFT's scheduler up to 250. */
  MEAN_GAP = 500, MEAN_READINGS = 16,
  /* The mean is of about this many gaps. */
  GAPS_AVERAGED = 8,
  /* A test or a gap this long is worth its own place in time, and ends the run. */
  LONG_PAUSE = 20000,
  /* So does this much work in all, since the reader moves it in front of the run. */
  MAX_WORK = 100000,
};

/* Remembers a request or envelope. It may forget one, which is then listed twice. */
int seen_in_run(struct thread *t, int64_t key) {
  if (!t->seen && !(t->seen = allocate(sizeof *t->seen << SEEN_BITS))) return 0;
  unsigned slot = hash(key, SEEN_BITS);
  if (t->seen[slot].key == key && t->seen[slot].run == t->run) return 1;
  t->seen[slot].key = key, t->seen[slot].run = t->run;
  return 0;
}

static int run_is_open(const struct thread *t) { return t->header->run.enter > t->written; }

COLD static void put_run(struct thread *t) {
  struct header *h = t->header;
  put_item(t, RUN, h->run.parts);
  put(t, h->run.enter - t->written);
  put(t, h->run.exit - h->run.enter);
  put(t, h->run.work);
  for (int i = 0; i < h->run.parts; i++) put(t, h->run.part[i].site), put(t, h->run.part[i].count), put(t, h->run.part[i].inside);
  t->written = h->run.exit;
  commit(t);
}

void close_run(struct thread *t) {
  if (t->header && run_is_open(t)) put_run(t);
}

static int is_work(struct thread *t, int64_t gap) {
  if (gap > SPIN_GAP) return 1;
  t->mean_gap += (gap - t->mean_gap) / GAPS_AVERAGED;
  /* The loops of Python, and of a replay, which names its own places, are slower than compiled ones. */
  if (t->interpreted || t->place) return 0;
  return gap > MEAN_GAP && t->mean_gap > MEAN_GAP && t->mean_gap > MEAN_READINGS * reading_time;
}

/* Shows a reader the test that is about to be made, with its first request or its envelope. */
void enter_test(struct thread *t, int64_t enter, int64_t gap) {
  struct header *h = t->header;
  if ((t->after_work = is_work(t, gap))) {
    h->worked += gap;
    if (gap >= LONG_PAUSE || h->run.work + gap >= MAX_WORK) close_run(t);
  }
  int64_t request = 0;
  for (int i = 0; i < t->holding && !request; i++) request = t->held[i] ? t->held[i]->request.id : 0;
  h->tested_at = h->used;
  h->test.site = t->site, h->test.request = request, h->test.comm = NONE;
  if (t->posts) h->test.comm = t->post[0].comm, h->test.peer = t->post[0].peer, h->test.tag = t->post[0].tag;
  STORE(h->test.enter, enter);
}

static void open_run(struct thread *t, int64_t enter) {
  static int64_t runs;
  struct header *h = t->header;
  t->run = __atomic_add_fetch(&runs, 1, __ATOMIC_RELAXED);
  h->run.parts = h->run.work = 0, h->run.exit = enter;
  STORE(h->run.enter, enter);
}

/* Adds a failed test to the run. Returns 0 if it needs a record of its own. */
int extend_run(struct thread *t, int64_t enter, int64_t exit) {
  struct header *h = t->header;
  if (exit - enter >= LONG_PAUSE) return 0;
  int part = 0;
  while (part < h->run.parts && h->run.part[part].site != t->site) part++;
  if (part == MAX_PARTS) close_run(t);
  if (!run_is_open(t)) open_run(t, enter), part = 0;
  if (part == h->run.parts) {
    h->run.part[part].site = t->site, h->run.part[part].count = h->run.part[part].inside = 0;
    STORE(h->run.parts, part + 1);
    h->calls++;
  }
  if (t->after_work) h->run.work += enter - h->run.exit;
  h->run.part[part].count++, h->run.part[part].inside += exit - enter;
  STORE(h->run.exit, exit);
  put_asks(t, 1);
  const struct request *r = &t->post[0];
  if (t->posts && !seen_in_run(t, ~((int64_t)r->comm << 52 ^ (int64_t)(uint32_t)r->peer << 30 ^ (uint32_t)r->tag)))
    put_item(t, SEEK, 0), put_envelope(t, r);
  commit(t);
  return 1;
}
