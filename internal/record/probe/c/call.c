/* What every intercepted call goes through. a[1] is the first argument, and a[0]
   is 0, so that a parameter which the function lacks reads as 0. */
#include "probe.h"

#include <errno.h>

/* Bounds on what one call appends, with the run before it and the run after it. */
enum { CALL_ROOM = 2048, REQUEST_ROOM = 96, PEER_ROOM = 20 };
enum { NO_SUCH_FUNCTION = 16 }; /* MPI_ERR_OTHER, or in MPICH MPI_ERR_INTERN */
static const word IN_CALL = 0x6d70697374616c6c;

static int forward(mpi_function next, const struct function *f, const word *a) {
  if (f->arity <= 6) return next(a[1], a[2], a[3], a[4], a[5], a[6]);
  return next(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}

static void put_enter(struct thread *t, enum item item, int64_t enter) {
  put_item(t, item, t->site);
  put(t, enter - t->written);
  t->written = enter;
  t->header->calls++;
}

static void put_exit(struct thread *t, int64_t exit) {
  if (SELDOM(t->starved | t->slept)) {
    if (t->starved) put_item(t, STARVED, t->starved);
    t->starved = t->slept = 0;
  }
  put_item(t, EXIT, exit - t->written);
  t->written = exit;
  commit(t);
  t->header->inside = 0;
}

static void put_arguments(struct thread *t, const struct function *f, const word *a, const struct comm *c) {
  if (f->starts) {
    for (int i = 0; i < t->holding; i++) {
      struct request *r = t->held[i] ? &t->held[i]->request : NULL;
      if (r && r->kind != NONE) put_post(t, r), r->run = 0;
    }
  } else if (f->class == WAITING) {
    put_asks(t, 0);
  } else if (f->level) {
    put_item(t, LEVEL, zigzag((int)a[f->level]));
  } else if (!f->dest && !f->source && !f->message && !f->parent && (c || f->type || f->newrequest)) {
    put_collective(t, f, a, c);
    t->posts = f->newrequest != 0;
    if (c && !f->file) t->post[0].kind = COLLECTIVE, t->post[0].tag = t->site; /* the site tells which */
  }
  for (int i = 0; i < t->posts && !f->persistent; i++) put_post(t, &t->post[i]);
}

static int same_post(const struct request *a, const struct request *b) {
  return a->comm == b->comm && a->peer == b->peer && a->tag == b->tag && a->size == b->size && a->kind == b->kind;
}

/* Writes an ENTER, or an AGAIN if its arguments are those of the last call from its site.
   One send or receive is compared before it is written, since a message may be waiting for this. */
static void put_call(struct thread *t, const struct function *f, const word *a, const struct comm *c, int64_t enter) {
  struct slot *last = &t->slots[(unsigned)t->site % SLOTS];
  int known = last->arguments && last->site == t->site, lone = t->posts == 1 && !f->persistent;
  if (known && lone && last->lone && same_post(&last->post, &t->post[0])) {
    t->post[0].id = t->referred = t->next_id++;
    return put_enter(t, AGAIN, enter);
  }
  uint8_t *item = t->cursor;
  put_enter(t, ENTER, enter);
  uint8_t *arguments = t->cursor;
  put_arguments(t, f, a, c);
  int length = t->cursor - arguments, same = known && last->length == length;
  for (int i = 0; same && i < length; i++) same = arguments[i] == last->arguments[i];
  if (same) *item |= AGAIN, t->cursor = arguments;
  else *last = (struct slot){arguments, t->site, length, lone, t->post[0]};
}

/* Everything slow is done before the stamp, so that it does not count as MPI's time. Returns the stamp, or 0. */
static int64_t enter_call(struct thread *t, const struct function *f, word *a, struct comm *c) {
  long n = f->n ? (int)a[f->n] : 1;
  if (n < 0 || !(a[f->requests] || f->request)) n = 0;
  if (SELDOM(f->class == NEIGHBOUR) && c && !c->has_neighbours) learn_neighbours(c, as_handle(a[f->comm]));
  size_t need = CALL_ROOM + n * REQUEST_ROOM;
  if (c && (f->counts || f->rcounts)) need += ((size_t)c->size + c->peers + c->sources + c->targets) * PEER_ROOM;
  if (SELDOM((size_t)(t->end - t->cursor) < need) && !next_segment(t, need)) return 0;
  if (SELDOM(n >= t->room) && !make_room(t, n)) return 0;
  if (SELDOM(!LOAD(recording))) return 0; /* the site or communicator may not have been noted */

  int64_t before = t->last, enter = stamp(t);
  if (SELDOM(t->starved | t->slept)) {
    close_run(t);
    put_item(t, BEFORE, t->starved);
    put(t, t->slept);
    t->starved = t->slept = 0;
  }
  t->posts = 0;
  if (n) hold_requests(t, f, a, n);
  if (f->dest || f->source || f->message) describe_posts(t, f, a, c);
  if (f->class == TESTING) return enter_test(t, enter, enter - before), enter;
  close_run(t);
  put_call(t, f, a, c, enter);
  commit(t);
  t->header->inside = 1;
  if (SELDOM(f->class == CLOSING)) lock(), note("%s\t%ld\n", f->level ? "abort" : "finalize", (long)enter), unlock();
  return enter;
}

static void exit_call(struct thread *t, const struct function *f, const word *a, const struct comm *c, word old, int64_t enter, int error) {
  int64_t exit = stamp(t);
  int failed = f->class == TESTING && !succeeded(t, f, a, error);
  if (failed && extend_run(t, enter, exit)) return release_requests(t);
  if (f->class == TESTING) {
    close_run(t);
    put_enter(t, ENTER, enter);
    t->slots[t->site % SLOTS].arguments = NULL;
    put_asks(t, 0);
    if (t->posts && failed) put_item(t, SEEK, 0), put_envelope(t, &t->post[0]);
    else if (t->posts) put_post(t, &t->post[0]);
  }
  if (!failed) {
    if (t->holding) finish_requests(t, f, a, error);
    if (t->posts || f->newrequest) finish_posts(t, f, a, error);
    if (SELDOM(old || f->newcomm || f->newwin || f->newfile || f->label) && !error) change_comms(t, f, a, c, old);
    t->header->moved = exit, t->header->worked = 0;
  }
  release_requests(t);
  put_exit(t, exit);
  if (SELDOM(f->class == CLOSING)) STORE(recording, 0);
}

/* Ends a call that an error handler left by an exception or a longjmp. */
COLD static void abandon_call(struct thread *t) {
  if (t->header && t->header->inside) {
    finish_posts(t, NULL, NULL, 1);
    put_exit(t, ++t->last);
  }
  release_requests(t);
}

static int record(struct thread *t, const struct function *f, mpi_function next, word *a, word address, word *stack) {
  int *error_number = t->error_number, saved = *error_number;
  volatile word mark = IN_CALL;
  if (SELDOM(t->mark)) abandon_call(t);
  t->mark = &mark;
  struct comm *c = comm_of(t, f, a);
  word old = a[f->oldfile] ? *(word *)a[f->oldfile] : a[f->oldcomm | f->oldwin] ? handle_at(a[f->oldcomm | f->oldwin], 0) : 0;
  t->site = site_of(t, f, address, stack);
  int64_t enter = enter_call(t, f, a, c);
  *error_number = saved;
  int error = forward(next, f, a);
  saved = *error_number;
  if (enter && t->mark == &mark) exit_call(t, f, a, c, old, enter, error);
  t->mark = NULL;
  *error_number = saved;
  return error;
}

COLD static int initialise(struct function *f, mpi_function next, const word *a) {
  static int begun; /* a tool's MPI_Init comes here again, as PMPI_Init */
  if (__atomic_exchange_n(&begun, 1, __ATOMIC_ACQ_REL)) return forward(next, f, a);
  int saved = errno, records = begin_process();
  withdraw_absent();
  errno = saved;
  int error = forward(next, f, a);
  saved = errno;
  if (records && !error) start_recording();
  errno = saved;
  return error;
}

/* `profiled` says that the program called MPI_X rather than PMPI_X. The call goes on
   under the same name, so that a tool later in LD_PRELOAD sees what it would have seen.
   `known` says what f says, and may be a constant. */
static inline int intercept_as(const struct function *known, struct function *f, int profiled, word *a, word address, word *stack) {
  mpi_function next = LOAD(f->next[profiled]);
  if (SELDOM(!next)) {
    int saved = errno;
    STORE(f->next[profiled], next = find_from(f->symbol + profiled, (void *)address));
    errno = saved;
    if (!next) return NO_SUCH_FUNCTION;
  }
  if (SELDOM(!LOAD(recording))) return f->initialises ? initialise(f, next, a) : forward(next, f, a);
  struct thread *t = self;
  if (SELDOM(!t)) {
    int saved = errno;
    t = adopt_thread();
    errno = saved;
  }
  /* A call from inside another, by MPI itself, a tool or a callback, is part of that one. */
  if (!t || (t->mark && stack <= t->mark && *t->mark == IN_CALL)) return forward(next, f, a);
  return record(t, known, next, a, address, stack);
}

WHOLE int intercept(struct function *f, int profiled, word *a, word address, word *stack) {
  return intercept_as(f, f, profiled, a, address, stack);
}
