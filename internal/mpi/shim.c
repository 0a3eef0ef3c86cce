//go:build linux && cgo

#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#define FUNCTIONS(F)                                                        \
  F(Get_library_version, char *, int *)                                     \
  F(Error_string, int, char *, int *)                                       \
  F(Init_thread, int *, char ***, int, int *)                               \
  F(Finalize, void)                                                         \
  F(Abort, handle, int)                                                     \
  F(Comm_rank, handle, int *)                                               \
  F(Comm_size, handle, int *)                                               \
  F(Comm_dup, handle, handle *)                                             \
  F(Comm_get_attr, handle, int, void *, int *)                              \
  F(Comm_create_keyval, void *, void *, int *, void *)                      \
  F(Comm_set_attr, handle, int, void *)                                     \
  F(Barrier, handle)                                                        \
  F(Comm_set_errhandler, handle, handle)                                    \
  F(Type_contiguous, int, handle, handle *)                                 \
  F(Type_create_struct, int, const int *, const intptr_t *, void *, handle *) \
  F(Type_commit, handle *)                                                  \
  F(Irecv, void *, int, handle, int, int, handle, handle *)                 \
  F(Isend, void *, int, handle, int, int, handle, handle *)                 \
  F(Issend, void *, int, handle, int, int, handle, handle *)                \
  F(Test, handle *, int *, void *)                                          \
  F(Testsome, int, void *, int *, int *, void *)                            \
  F(Get_count, const void *, handle, int *)                                 \
  F(Get_elements_x, const void *, handle, long long *)                      \
  F(Send, const void *, int, handle, int, int, handle)                      \
  F(Recv, void *, int, handle, int, int, handle, void *)                    \
  F(Sendrecv, const void *, int, handle, int, int, void *, int, handle, int, int, handle, void *) \
  F(Iprobe, int, int, handle, int *, void *)

#define OPTIONAL(F)                                                 \
  F(T_init_thread, int, int *)                                      \
  F(T_pvar_session_create, uintptr_t *)                             \
  F(T_pvar_get_index, const char *, int, int *)                     \
  F(T_pvar_handle_alloc, uintptr_t, int, void *, uintptr_t *, int *) \
  F(T_pvar_read, uintptr_t, uintptr_t, void *)

#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
static struct { FUNCTIONS(DECLARE) OPTIONAL(DECLARE) } mpi;
static struct abi abi;
static void (*probe_at)(int);
static int (*unseen_iprobe)(int, int, handle, int *, void *);
static int (*unseen_irecv)(void *, int, handle, int, int, handle, handle *);
static int (*unseen_wait)(handle *, void *);

typedef union { char bytes[MAX_STATUS]; int64_t align; } status;

#define TRY(call) do { int err = (call); if (err) return err; } while (0)

/* UCX, which Debian's MPICH uses, and PSM replace Go's signal handlers when
 * they are loaded or initialised. */
static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGHUP, SIGABRT, SIGINT, SIGTERM, SIGUSR1};
enum { SIGNALS = sizeof signals / sizeof *signals };

static void save_handlers(struct sigaction *saved) {
  for (int i = 0; i < SIGNALS; i++) sigaction(signals[i], NULL, &saved[i]);
}

static void restore_handlers(const struct sigaction *saved) {
  for (int i = 0; i < SIGNALS; i++) sigaction(signals[i], &saved[i], NULL);
}

const char *shim_open(const char *path) {
  struct sigaction saved[SIGNALS];
  save_handlers(saved);
  void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  restore_handlers(saved);
  return library ? NULL : dlerror();
}

/* Symbols are looked up globally, so that a preloaded PMPI tool comes first. */
uintptr_t shim_symbol(const char *name) { return (uintptr_t)dlsym(RTLD_DEFAULT, name); }

/* The probe of a recording defines most PMPI names too, but not this one. */
const char *shim_library_path(void) {
  Dl_info info;
  return dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &info) ? info.dli_fname : "";
}

const char *shim_bind(struct abi with) {
  abi = with;
  *(void **)&probe_at = dlsym(RTLD_DEFAULT, "mpistalls_at");
  void *library = dlopen(shim_library_path(), RTLD_NOW | RTLD_NOLOAD);
  *(void **)&unseen_iprobe = dlsym(library, "PMPI_Iprobe");
  *(void **)&unseen_irecv = dlsym(library, "PMPI_Irecv");
  *(void **)&unseen_wait = dlsym(library, "PMPI_Wait");
#define LOOK_UP(name, ...) *(void **)&mpi.name = dlsym(RTLD_DEFAULT, "MPI_" #name);
#define REQUIRE(name, ...) if (!mpi.name) return "MPI_" #name;
  FUNCTIONS(LOOK_UP) OPTIONAL(LOOK_UP) FUNCTIONS(REQUIRE)
  return NULL;
}

int64_t shim_now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

int shim_version(char *text, int *length) { return mpi.Get_library_version(text, length); }
int shim_error(int code, char *text, int *length) { return mpi.Error_string(code, text, length); }
int shim_finalize(void) { return mpi.Finalize(); }
int shim_abort(int code) { return mpi.Abort(abi.world, code); }
int shim_dup(handle *comm) { return mpi.Comm_dup(abi.world, comm); }

static int linger(void) {
  TRY(mpi.Barrier(abi.world));
  for (struct timespec left = {0, 250000000}; nanosleep(&left, &left) != 0;) continue;
  return 0;
}

/* MPI_Finalize first deletes the attributes. */
int shim_linger(void) {
  int key;
  TRY(mpi.Comm_create_keyval(NULL, (void *)linger, &key, NULL));
  return mpi.Comm_set_attr(abi.world, key, NULL);
}

int shim_init(int want, int *got, int *rank, int *size, int *tag_ub) {
  struct sigaction saved[SIGNALS];
  save_handlers(saved);
  int failed = mpi.Init_thread(NULL, NULL, want, got), *limit, found;
  restore_handlers(saved);
  TRY(failed);
  TRY(mpi.Comm_set_errhandler(abi.world, abi.errors_return));
  TRY(mpi.Comm_get_attr(abi.world, abi.tag_ub, &limit, &found));
  *tag_ub = found ? *limit : 32767;
  TRY(mpi.Comm_rank(abi.world, rank));
  return mpi.Comm_size(abi.world, size);
}

static void put_handle(void *array, int i, handle h) {
  if (abi.handle_size == sizeof(int)) ((int *)array)[i] = (int)h;
  else ((handle *)array)[i] = h;
}

/* Counts are ints, so a longer message is one element of whole GiB and a rest. */
int shim_long_type(int64_t bytes, handle *type) {
  enum { GIB = 1 << 30 };
  handle gib = 0, types[2];
  TRY(mpi.Type_contiguous(GIB, abi.byte_type, &gib));
  put_handle(types, 0, gib);
  put_handle(types, 1, abi.byte_type);
  int counts[2] = {bytes / GIB, bytes % GIB};
  intptr_t offsets[2] = {0, bytes - bytes % GIB};
  TRY(mpi.Type_create_struct(2, counts, offsets, types, type));
  return mpi.Type_commit(type);
}

void shim_combine(const void *terms, void *results, const int *bytes, const void *type) {
  (void)type;
  memcpy(results, terms, *bytes);
}

static int status_field(const void *s, int offset) { return *(const int *)((const char *)s + offset); }

static int64_t status_length(const void *s) {
  int n = 0;
  long long longer = 0;
  mpi.Get_count(s, abi.byte_type, &n);
  if (n != abi.undefined) return n;
  mpi.Get_elements_x(s, abi.byte_type, &longer);
  return longer;
}

struct call shim_post(uintptr_t table, int32_t id) {
  struct request *r = (struct request *)table + id;
  __auto_type post = r->op == 0 ? mpi.Irecv : r->op == 1 ? mpi.Isend : mpi.Issend;
  struct call c = {.enter = shim_now(), .culprit = id};
  c.err = post((void *)r->buffer, r->count, r->type, r->peer, r->tag, r->comm, &r->active);
  c.leave = shim_now();
  return c;
}

struct call shim_test(uintptr_t table, int32_t id) {
  struct request *r = (struct request *)table + id;
  status s;
  int done = 0;
  struct call c = {.enter = shim_now(), .culprit = id};
  c.err = mpi.Test(&r->active, &done, &s);
  c.leave = shim_now();
  c.length = !done || c.err ? -1 : r->op == 0 ? status_length(&s) : 0;
  return c;
}

struct call shim_testsome(uintptr_t table, int n, const int32_t *ids, int64_t *lengths) {
  struct request *requests = (struct request *)table;
  handle active[MAX_BATCH];
  status statuses[MAX_BATCH];
  int indices[MAX_BATCH], done = 0;
  for (int i = 0; i < n; i++) {
    put_handle(active, i, requests[ids[i]].active);
    lengths[i] = -1;
  }
  struct call c = {.enter = shim_now(), .culprit = ids[0]};
  int err = c.err = mpi.Testsome(n, active, &done, indices, statuses);
  c.leave = shim_now();
  for (int k = 0; k < done && (!err || err == abi.err_in_status); k++) {
    const char *s = (const char *)statuses + k * abi.status_size;
    int i = indices[k], own = err ? status_field(s, abi.status_error) : 0;
    if (own && own != abi.err_pending) c.err = own, c.culprit = ids[i];
    lengths[i] = requests[ids[i]].op == 0 ? status_length(s) : 0;
  }
  return c;
}

int shim_call(uintptr_t function, int site, const uintptr_t *a) {
  typedef uintptr_t w;
  if (probe_at) probe_at(site);
  return ((int (*)(w, w, w, w, w, w, w, w, w, w, w, w))function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

int shim_calls(const struct prepared *calls, int n, int *made) {
  for (*made = 0; *made < n; ++*made) TRY(shim_call(calls[*made].function, -1, calls[*made].arguments));
  return 0;
}

void shim_progress(handle comm) {
  status s;
  int found;
  unseen_iprobe(abi.any_source, 0, comm, &found, &s);
}

int shim_send(handle comm, const void *data, int n, int peer, int tag) {
  return mpi.Send(data, n, abi.byte_type, peer, tag, comm);
}

int shim_recv(handle comm, void *data, int n, int peer, int tag) {
  status s;
  return mpi.Recv(data, n, abi.byte_type, peer, tag, comm, &s);
}

int shim_sendrecv(handle comm, const void *out, void *in, int n, int peer, int tag) {
  status s;
  return mpi.Sendrecv(out, n, abi.byte_type, peer, tag, in, n, abi.byte_type, peer, tag, comm, &s);
}

int shim_probe(handle comm, int *peer, int tag, int64_t *n) {
  status s;
  int found = 0;
  TRY(mpi.Iprobe(*peer < 0 ? abi.any_source : *peer, tag, comm, &found, &s));
  *n = found ? status_length(&s) : -1;
  if (found) *peer = status_field(&s, abi.status_source);
  return 0;
}

int shim_irecv(handle comm, int peer, int tag, handle *request) {
  return unseen_irecv(NULL, 0, abi.byte_type, peer, tag, comm, request);
}

int shim_wait(handle *request) {
  status s;
  return unseen_wait(request, &s);
}

static uintptr_t session;

int shim_pvar_start(void) {
#define MISSING(name, ...) if (!mpi.name) return -1;
  OPTIONAL(MISSING)
  struct sigaction saved[SIGNALS];
  save_handlers(saved);
  int got, failed = mpi.T_init_thread(3, &got);
  restore_handlers(saved);
  TRY(failed);
  return mpi.T_pvar_session_create(&session);
}

int shim_pvar_open(const char *name, handle comm, uintptr_t *variable, int *count) {
  enum { CLASS_SIZE = 2 }; /* MPI_T_PVAR_CLASS_SIZE in Open MPI */
  int index;
  TRY(mpi.T_pvar_get_index(name, CLASS_SIZE, &index));
  return mpi.T_pvar_handle_alloc(session, index, &comm, variable, count);
}

int shim_pvar_read(uintptr_t variable, uint32_t *values) { return mpi.T_pvar_read(session, variable, values); }
