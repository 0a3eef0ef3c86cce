/* Notes each communicator's parent and members. That is enough for the reader to
   tell which are the same on different ranks, so no message is needed. */
#include "probe.h"

#include <stdio.h>
#include <stdlib.h>

static unsigned epoch = 1; /* moves when a handle may have changed its meaning */

/* Writes ranks as triples of first, count and stride. The caller frees the text. */
static char *as_ranges(const int *ranks, int n) {
  char *text = allocate(36L * n + 1), *at = text;
  for (int i = 0, count; text && i < n; i += count) {
    int stride = i + 1 < n ? ranks[i + 1] - ranks[i] : 0;
    for (count = 1; i + count < n && ranks[i + count] - ranks[i + count - 1] == stride;) count++;
    at += sprintf(at, " %d %d %d", ranks[i], count, stride);
  }
  return text;
}

static char *world_ranks(word handle, mpi_function get_group, int *size) {
  word group = 0, world = 0;
  get_group(handle, &group);
  CALL(Comm_group, mpi.world, &world);
  CALL(Group_size, group, size);
  int n = *size, *ranks = allocate(2L * n * sizeof(int));
  for (int i = 0; ranks && i < n; i++) ranks[i] = ranks[n + i] = i;
  if (ranks && group != world) CALL(Group_translate_ranks, group, n, ranks + n, world, ranks);
  for (int i = 0; ranks && i < n; i++) ranks[i] = ranks[i] < 0 ? NONE : ranks[i];
  char *text = ranks ? as_ranges(ranks, n) : NULL;
  free(ranks);
  mpi.Group_free((word)&group);
  mpi.Group_free((word)&world);
  return text;
}

COLD struct comm *define_comm(enum space space, word handle, const char *maker, const struct comm *parent, int tag, int copies) {
  static int comms;
  struct comm *c = allocate(sizeof *c);
  char *members = NULL, *remote = NULL;
  if (!c) return NULL;
  if (copies) {
    *c = (struct comm){.rank = parent->rank, .size = parent->size, .peers = parent->peers, .inter = parent->inter};
  } else {
    CALL(Comm_rank, handle, &c->rank);
    CALL(Comm_test_inter, handle, &c->inter);
    members = world_ranks(handle, mpi.Comm_group, &c->size);
    c->peers = c->size;
    if (c->inter) remote = world_ranks(handle, mpi.Comm_remote_group, &c->peers);
  }
  lock();
  c->number = comms++;
  note("comm\t%d\t%s\t%d\t%d\t%s\t%s\n", c->number, maker, parent ? parent->number : NONE, tag, members ? members : "", remote ? remote : "");
  struct entry *e = find_entry(space, handle);
  if (e || (e = add_entry(space, handle, 0))) e->value = c;
  STORE(epoch, epoch + 1);
  unlock();
  free(members);
  free(remote);
  return c;
}

static struct comm *look_up_comm(enum space space, word handle) {
  lock();
  struct entry *e = find_entry(space, handle);
  struct comm *c = e ? e->value : NULL;
  unlock();
  return c;
}

/* The communicator, window or file that a call works on, or NULL. */
struct comm *comm_of(struct thread *t, const struct function *f, const word *a) {
  if (f->win || a[f->oldwin]) return look_up_comm(WINDOWS, f->win ? as_handle(a[f->win]) : handle_at(a[f->oldwin], 0));
  if (f->file || a[f->oldfile]) return look_up_comm(FILES, f->file ? a[f->file] : *(word *)a[f->oldfile]);
  word handle = a[f->oldcomm] ? handle_at(a[f->oldcomm], 0) : as_handle(a[f->comm | f->parent]);
  if (!handle || handle == mpi.comm_null) return NULL;
  unsigned now = LOAD(epoch);
  if (handle == t->comm_handle && now == t->comm_epoch) return t->comm;
  struct comm *c = look_up_comm(COMMS, handle);
  if (!c) c = define_comm(COMMS, handle, handle == mpi.self ? "MPI_COMM_SELF" : "", NULL, 0, 0);
  t->comm_handle = handle, t->comm_epoch = now;
  return t->comm = c;
}

/* Follows a call that made, freed or named `c` or its child. `old` is the handle that it freed. */
COLD void change_comms(struct thread *t, const struct function *f, const word *a, const struct comm *c, word old) {
  struct comm *made = NULL;
  if (f->newcomm && handle_at(a[f->newcomm], 0) != mpi.comm_null)
    made = define_comm(COMMS, handle_at(a[f->newcomm], 0), f->name, c, a[f->tag], f->copies && c);
  else if (c && f->newwin)
    made = define_comm(WINDOWS, handle_at(a[f->newwin], 0), f->name, c, 0, 1);
  else if (c && f->newfile)
    made = define_comm(FILES, *(word *)a[f->newfile], f->name, c, 0, 1);
  if (made && LOAD(recording)) put_item(t, MADE, made->number); /* else it may not have been noted */
  if (!c || !(old || f->label)) return;
  lock();
  char name[128];
  if (f->label) note("name\t%d\t%s\n", c->number, one_line(name, sizeof name, (const char *)a[f->label]));
  struct entry *e = old ? find_entry(f->oldcomm ? COMMS : f->oldwin ? WINDOWS : FILES, old) : NULL;
  if (e && e->value == c) remove_entry(e); /* else another thread has been given the handle */
  STORE(epoch, epoch + 1);
  unlock();
}

COLD void learn_neighbours(struct comm *c, word handle) {
  int kind = 0, in = 0, out = 0, weighted;
  CALL(Topo_test, handle, &kind);
  if (kind == mpi.cart) CALL(Cartdim_get, handle, &in), out = in *= 2;
  if (kind == mpi.graph) CALL(Graph_neighbors_count, handle, c->rank, &in), out = in;
  if (kind == mpi.dist_graph) CALL(Dist_graph_neighbors_count, handle, &in, &out, &weighted);
  int *sources = allocate(2L * (in + out + 1) * sizeof(int));
  if (!sources) return;
  int *targets = kind == mpi.dist_graph ? sources + in : sources, *weights = sources + in + out;
  for (int i = 0; kind == mpi.cart && i < in; i += 2) CALL(Cart_shift, handle, i / 2, 1, &sources[i], &sources[i + 1]);
  if (kind == mpi.graph) CALL(Graph_neighbors, handle, c->rank, in, sources);
  if (kind == mpi.dist_graph) CALL(Dist_graph_neighbors, handle, in, sources, weights, out, targets, weights + in);
  for (int i = 0; i < in + out; i++) sources[i] = sources[i] < 0 ? NONE : sources[i];
  char *from = as_ranges(sources, in), *to = as_ranges(targets, out);
  lock();
  if (from && to) note("neighbours\t%d\t%s\t%s\n", c->number, from, to);
  unlock();
  c->sources = in, c->targets = out, c->has_neighbours = 1;
  free(from);
  free(to);
  free(sources);
}
