/* A hash table of handles. Handles are not unique: both MPIs give one handle to
   all sends that finished at once, and a handle that one thread has just freed
   may reach another before the first has removed it. So each entry is in two
   rings, oldest first: by handle, and by handle and the address it was stored at. */
#include "probe.h"

#include <pthread.h>
#include <string.h>

enum { BUCKET_BITS = 16 };
static struct entry *buckets[2][1 << BUCKET_BITS], *spare;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void lock(void) { pthread_mutex_lock(&mutex); }
void unlock(void) { pthread_mutex_unlock(&mutex); }

static struct entry **bucket(int ring, word handle, word address) {
  return &buckets[ring][hash(ring ? handle * 31 + address : handle, BUCKET_BITS)];
}

static void link_last(struct entry *e, int ring) {
  struct entry **head = bucket(ring, e->handle, e->address), *first = *head;
  if (!first) {
    *head = e->link[ring].next = e->link[ring].previous = e;
    return;
  }
  e->link[ring].next = first;
  e->link[ring].previous = first->link[ring].previous;
  first->link[ring].previous->link[ring].next = e;
  first->link[ring].previous = e;
}

static void unlink_entry(struct entry *e, int ring) {
  struct entry **head = bucket(ring, e->handle, e->address), *next = e->link[ring].next;
  next->link[ring].previous = e->link[ring].previous;
  e->link[ring].previous->link[ring].next = next;
  if (*head == e) *head = next == e ? NULL : next;
}

struct entry *add_entry(enum space space, word handle, word address) {
  struct entry *e = spare;
  if (e) spare = e->link[0].next;
  else if (!(e = allocate(sizeof *e))) return NULL;
  e->handle = handle, e->address = address, e->space = space, e->held = 0, e->value = NULL;
  link_last(e, 0);
  link_last(e, 1);
  return e;
}

void remove_entry(struct entry *e) {
  unlink_entry(e, 0);
  unlink_entry(e, 1);
  e->space = UNUSED, e->link[0].next = spare;
  spare = e;
}

static struct entry *search(int ring, enum space space, word handle, word address, int skip_held) {
  struct entry *first = *bucket(ring, handle, address), *e = first;
  while (e) {
    if (e->handle == handle && e->space == space && (!ring || e->address == address) && !(skip_held && LOAD(e->held))) return e;
    if ((e = e->link[ring].next) == first) break;
  }
  return NULL;
}

struct entry *find_entry(enum space space, word handle) { return search(0, space, handle, 0, 0); }

/* Claims a request for one call, which lets go by clearing `held`. Any old
   pointer will do for `guess`, since entries are reused and never freed. */
struct entry *hold_entry(word handle, word address, struct entry *guess) {
  int right = guess && guess->space == REQUESTS && guess->handle == handle && guess->address == address && !LOAD(guess->held);
  struct entry *e = right ? guess : search(1, REQUESTS, handle, address, 1);
  if (!e && (e = search(0, REQUESTS, handle, 0, 1))) {
    unlink_entry(e, 0); /* to the back, or an array of one handle would take quadratic time */
    link_last(e, 0);
  }
  if (e) e->held = 1;
  return e;
}
