/* The requests that a call is given: to wait for, test, start, cancel or free. */
#include "probe.h"

#include <stdlib.h>

COLD int make_room(struct thread *t, long requests) {
  free(t->held);
  free(t->statuses);
  long room = requests + requests / 2 + 8;
  t->held = allocate(room * sizeof *t->held);
  t->statuses = allocate(room * mpi.status_size);
  t->room = t->held && t->statuses ? room : 0;
  return t->room;
}

/* Looks the requests up before the call, which may free their handles. */
void hold_requests(struct thread *t, const struct function *f, word *a, long n) {
  int wants_status = 0;
  lock();
  for (long i = 0; i < n; i++) {
    word handle = f->request ? as_handle(a[f->request]) : handle_at(a[f->requests], i);
    struct entry *e = handle == mpi.request_null ? NULL : hold_entry(handle, a[f->requests] + i * mpi.handle_size, t->held[i]);
    struct entry *target = f->cancels && !e ? find_entry(REQUESTS, handle) : e; /* another thread may be waiting for it */
    if (f->cancels && target) target->request.cancelled = 1;
    wants_status |= e && (e->request.kind == RECEIVE || e->request.cancelled);
    t->held[i] = e;
  }
  unlock();
  t->holding = n;
  if (wants_status && f->status && a[f->status] == mpi.status_ignore) a[f->status] = (word)t->statuses;
}

void release_requests(struct thread *t) {
  for (int i = 0; i < t->holding; i++)
    if (t->held[i]) STORE(t->held[i]->held, 0);
  t->holding = 0;
}

/* Lists the active requests, in ranges. */
void put_asks(struct thread *t, int unseen_only) {
  int64_t first = 0, count = 0;
  for (int i = 0; i < t->holding; i++) {
    struct request *r = t->held[i] ? &t->held[i]->request : NULL;
    if (!r || !r->id) continue;
    if (unseen_only) { /* the mark fails when threads take turns, and the cache when requests are many */
      int seen = r->run == t->run;
      r->run = t->run;
      if (seen || seen_in_run(t, r->id)) continue;
    }
    int64_t id = r->paired ? r->paired : r->id;
    if (count && id != first + count) put_id(t, ASK, first), put(t, count), count = 0;
    if (!count) first = id;
    count += r->id - id + 1;
  }
  if (count) put_id(t, ASK, first), put(t, count);
}

/* Whether a test did anything. One that has only inactive requests says yes for ever, and has not. */
int succeeded(const struct thread *t, const struct function *f, const word *a, int error) {
  if (error) return 1;
  if (f->outcount ? *(int *)a[f->outcount] <= 0 : !*(int *)a[f->flag]) return 0;
  if (!f->requests && !f->request) return 1;
  for (int i = 0; i < t->holding; i++)
    if (t->held[i] && (t->held[i]->request.id || (f->requests && !t->held[i]->request.persistent))) return 1;
  return 0;
}

static void put_completion(struct thread *t, const struct function *f, const struct request *r, const char *status) {
  int cancelled = 0;
  if (r->cancelled && status) CALL(Test_cancelled, status, &cancelled);
  if (r->paired) put_id(t, DONE, r->paired);
  if (r->kind == RECEIVE && !cancelled) put_receipt(t, r, status);
  else put_id(t, DONE, r->id);
  if (f->frees && r->cancelled) cancelled = 1; /* the program has given it up, and never learns the outcome */
  if (cancelled || f->frees) put_item(t, FLAGS, cancelled * CANCELLED | f->frees * FREED);
}

/* Ends request i, whose status is number `nth`. Returns its entry if the handle is gone. */
static struct entry *complete(struct thread *t, const struct function *f, const word *a, int i, int nth, int error) {
  struct entry *e = i >= 0 && i < t->holding ? t->held[i] : NULL;
  if (!e || (error && (f->request || handle_at(a[f->requests], i) == e->handle))) return NULL;
  int has_status = f->status && a[f->status] != mpi.status_ignore;
  if (e->request.id) put_completion(t, f, &e->request, has_status ? (const char *)a[f->status] + (long)nth * mpi.status_size : NULL);
  e->request.id = e->request.paired = e->request.cancelled = 0;
  if (f->request || (e->request.persistent && !f->frees)) return NULL;
  t->held[i] = NULL;
  return e;
}

void finish_requests(struct thread *t, const struct function *f, const word *a, int error) {
  if (f->starts && error) {
    for (int i = 0; i < t->holding; i++) {
      struct request *r = t->held[i] ? &t->held[i]->request : NULL;
      if (r && r->id) put_id(t, DONE, r->id), put_item(t, FLAGS, CANCELLED), r->id = 0;
    }
  }
  if (f->starts || f->cancels || (f->index && !a[f->index]) || (f->outcount && !a[f->outcount])) return;
  int n = f->outcount ? *(int *)a[f->outcount] : f->index ? 1 : t->holding;
  for (int nth = 0; nth < n && nth < t->holding; nth++) {
    struct entry *gone = complete(t, f, a, f->index ? ((int *)a[f->index])[nth] : nth, nth, error);
    if (gone) lock(), remove_entry(gone), unlock();
  }
}
