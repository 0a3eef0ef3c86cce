/* The requests that a call starts: sends, receives, probes, and the rest. */
#include "probe.h"

void put_envelope(struct thread *t, const struct request *r) {
  put(t, r->comm + 1);
  put(t, zigzag(r->peer));
  put(t, zigzag(r->tag));
}

void put_post(struct thread *t, struct request *r) {
  r->id = t->referred = t->next_id++;
  put_item(t, POST, r->kind);
  put_envelope(t, r);
  put(t, r->size);
}

/* Two ABIs have the size in a known place, which saves a call between a receive and its answer. */
static struct request matched(const struct request *r, const char *status) {
  struct request got = {.id = r->id, .kind = r->kind, .comm = r->comm}; /* a copy would wait for the stores to r */
  const int *envelope = (const int *)(status + mpi.status_source);
  got.peer = envelope[0], got.tag = envelope[1];
  if (mpi.family == OPEN_MPI) got.size = *(const int64_t *)(status + 16);
  else if (mpi.family == MPICH) got.size = ((const uint32_t *)status)[0] + ((int64_t)(((const uint32_t *)status)[1] >> 1) << 32);
  else CALL(Get_elements_x, status, mpi.byte, &got.size);
  if (got.size < 0) got.size = 0;
  return got;
}

static void put_got(struct thread *t, const struct request *got) {
  put_id(t, GOT, got->id);
  put_envelope(t, got);
  put(t, got->size);
}

/* Completes a receive with what MPI matched, or with what was posted if the status
   is missing or cannot be this one's. MPICH 4.0 leaves that of MPI_Isendrecv unset. */
void put_receipt(struct thread *t, const struct request *r, const char *status) {
  struct request got = status ? matched(r, status) : *r;
  int fits = (r->peer == ANY || r->peer == got.peer) && (r->tag == ANY || r->tag == got.tag);
  put_got(t, fits ? &got : r);
}

static void take_message(struct thread *t, const struct function *f, const word *a) {
  lock();
  struct entry *e = a[f->message] ? find_entry(MESSAGES, handle_at(a[f->message], 0)) : NULL;
  if (e) t->post[t->posts++] = e->request, remove_entry(e);
  unlock();
  if (e) t->post[0].kind = RECEIVE, t->post[0].size = bytes_of(f, a, f->rcount, f->rtype);
}

/* Fills t->post from the arguments, a send first. It asks for a status that the program would ignore. */
void describe_posts(struct thread *t, const struct function *f, word *a, const struct comm *c) {
  int dest = a[f->dest], source = a[f->source], tag = a[f->rtag];
  if (c && f->dest && dest != mpi.proc_null)
    t->post[t->posts++] = (struct request){
        .kind = f->synchronous ? SYNCHRONOUS_SEND : f->buffered ? BUFFERED_SEND : f->ready ? READY_SEND : STANDARD_SEND,
        .comm = c->number, .peer = dest, .tag = a[f->tag], .size = bytes_of(f, a, f->count, f->type)};
  if (c && f->source && source != mpi.proc_null)
    t->post[t->posts++] = (struct request){
        .kind = f->probe ? PROBE : RECEIVE, .comm = c->number,
        .peer = source == mpi.any_source ? ANY : source, .tag = tag == mpi.any_tag ? ANY : tag,
        .size = f->probe ? 0 : f->rtype ? bytes_of(f, a, f->rcount, f->rtype) : bytes_of(f, a, f->count, f->type)};
  if (f->message) take_message(t, f, a);
  if (f->status && a[f->status] == mpi.status_ignore) a[f->status] = (word)t->statuses;
}

static void remember(enum space space, word address, const struct request *r) {
  lock();
  struct entry *e = add_entry(space, handle_at(address, 0), address);
  if (e) e->request = *r;
  unlock();
}

/* A receive that was too short has still taken its message. */
static int is_truncation(int error) {
  int class = 0;
  CALL(Error_class, error, &class);
  return class == mpi.truncated;
}

void finish_posts(struct thread *t, const struct function *f, const word *a, int error) {
  if (!t->posts) t->post[0] = (struct request){.kind = NONE};
  struct request *last = &t->post[t->posts == 2];
  if (SELDOM(error) && (!a || f->newrequest || !is_truncation(error))) {
    for (int i = 0; i < t->posts; i++)
      if (t->post[i].id) put_id(t, DONE, t->post[i].id), put_item(t, FLAGS, CANCELLED);
  } else if (f->newrequest) {
    last->persistent = f->persistent;
    last->paired = t->posts == 2 ? t->post[0].id : 0;
    if (handle_at(a[f->newrequest], 0) != mpi.request_null) remember(REQUESTS, a[f->newrequest], last);
  } else if (last->kind == RECEIVE || last->kind == PROBE) {
    /* The reader completes a blocking call's requests as they were posted, unless told otherwise. */
    struct request got = matched(last, (const char *)a[f->status]);
    if (f->class != BLOCKING || got.peer != last->peer || got.tag != last->tag || got.size != last->size) put_got(t, &got);
    if (f->newmessage) remember(MESSAGES, a[f->newmessage], &got);
  }
}
