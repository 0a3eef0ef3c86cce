/* Counts bytes. An argument that MPI ignores may hold anything, so it is never looked at. */
#include "probe.h"

static int64_t times_type(int64_t count, word type) {
  int64_t size = 0;
  if (count <= 0 || !type || type == mpi.type_null) return 0;
  CALL(Type_size_x, type, &size);
  return size > 0 ? count * size : 0;
}

/* `count` and `type` are positions. With no count, it is one element. */
int64_t bytes_of(const struct function *f, const word *a, int count, int type) {
  return times_type(!count ? 1 : f->wide ? a[count] : (int)a[count], as_handle(a[type]));
}

/* The sending or receiving half of a collective's arguments, as positions. */
struct side { int count, each, counts, type, types, peers; };

static int64_t share(const struct function *f, const word *a, const struct side *s, int peer) {
  if (!s->counts) return bytes_of(f, a, s->count | s->each, s->type);
  if (!a[s->counts] || (s->types && !a[s->types])) return 0;
  int64_t count = f->wide ? ((int64_t *)a[s->counts])[peer] : ((int *)a[s->counts])[peer];
  return times_type(count, s->types ? handle_at(a[s->types], peer) : as_handle(a[s->type]));
}

static int64_t put_side(struct thread *t, const struct function *f, const word *a, const struct side *s, int received) {
  if (!s->counts) return s->type ? share(f, a, s, 0) * (s->each ? s->peers : 1) : 0;
  int64_t total = 0;
  put_item(t, SHARES, (uint64_t)s->peers << 1 | received);
  for (int peer = 0; peer < s->peers; peer++) {
    int64_t bytes = share(f, a, s, peer);
    put(t, bytes);
    total += bytes;
  }
  return total;
}

/* MPI_OP_NULL counts as predefined, since asking about it would raise an error. */
static int is_own(word op) {
  enum { OPEN_MPI_PREDEFINED = 15, STANDARD_PREDEFINED = 1024 };
  if (mpi.family == OPEN_MPI) return op && mpi.Op_c2f(op) >= OPEN_MPI_PREDEFINED;
  return mpi.family == MPICH ? op < 0 : op >= STANDARD_PREDEFINED; /* MPICH sets the top bit of what it allocates */
}

COLD static void put_own_operator(struct thread *t, word op) {
  int commutes = 0;
  CALL(Op_commutative, op, &commutes);
  put_item(t, LEVEL, zigzag(commutes ? OWN_COMMUTATIVE : OWN_ORDERED));
}

/* Records the communicator, root and bytes of a call that has no envelope, and leaves them in t->post[0]. */
void put_collective(struct thread *t, const struct function *f, const word *a, const struct comm *c) {
  struct side send = {f->count, f->each, f->counts, f->type, f->types, 0};
  struct side receive = {f->rcount, f->reach, f->rcounts, f->rtype, f->rtypes, 0};
  int root = f->root ? (int)a[f->root] : NONE, sends = 1, receives = 1;
  if (c) {
    send.peers = f->class == NEIGHBOUR ? c->targets : f->local ? c->size : c->peers;
    receive.peers = f->class == NEIGHBOUR ? c->sources : c->peers;
  }
  if (c && f->root) {
    int is_root = root == (c->inter ? mpi.root : c->rank), is_leaf = !c->inter || root >= 0;
    sends = f->class == ALL_TO_ONE ? is_leaf : f->rtype ? is_root : is_root || is_leaf;
    receives = f->class == ALL_TO_ONE ? is_root : is_leaf;
    root = c->inter && is_root ? OWN_ROOT : root < 0 ? NONE : root;
  }
  int64_t sent = 0, received = 0;
  if (c && sends && f->buffer && a[f->buffer] == mpi.in_place)
    sent = !receives ? 0 : f->count ? share(f, a, &receive, c->rank) : put_side(t, f, a, &receive, 0);
  else if (sends)
    sent = put_side(t, f, a, &send, 0);
  if (c && receives && f->rbuffer && a[f->rbuffer] == mpi.in_place)
    received = sends ? share(f, a, &send, c->rank) : 0;
  else if (receives)
    received = put_side(t, f, a, &receive, 1);
  struct request *r = &t->post[0];
  *r = (struct request){.kind = OTHER, .comm = c ? c->number : NONE, .peer = root, .size = sent};
  put_item(t, JOIN, r->comm + 1);
  put(t, zigzag(root));
  put(t, sent);
  put(t, received);
  if (f->op && c && is_own(as_handle(a[f->op]))) put_own_operator(t, as_handle(a[f->op]));
}
