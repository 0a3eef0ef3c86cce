/* The MPI calls that mpistalls makes, through a library loaded at run time.
 *
 * A handle is a pointer in Open MPI and an int in MPICH. Both travel as an
 * intptr_t, which every supported calling convention passes alike, so no handle
 * is ever a pointer on a Go stack. Each call returns MPI's error code. */
#include <stdint.h>

typedef intptr_t handle;

enum { MAX_BATCH = 128, MAX_STATUS = 32, MAX_ARGUMENTS = 12 };

/* What differs between the ABIs. abi.go holds the values. */
struct abi {
  handle world, byte_type, errors_return;
  int handle_size, status_size, status_source, status_error;
  int tag_ub, any_source, undefined, err_in_status, err_pending;
};

/* One request. The table lies outside the Go heap. */
struct request {
  handle active, comm, type;
  uintptr_t buffer;
  int count, peer, tag, op;
};

/* The outcome of a timed call. The clock is read here, on both sides of the
 * call, because returning to Go can block, and that is not MPI's time. */
struct call {
  int64_t enter, leave, length;
  int err, culprit;
};

/* Loading. shim_bind returns the name of a missing function, or NULL. */
const char *shim_open(const char *path);
uintptr_t shim_symbol(const char *name);
const char *shim_library_path(void);
const char *shim_bind(struct abi abi);

int64_t shim_now(void);
int shim_version(char *text, int *length);
int shim_error(int code, char *text, int *length);
int shim_init(int want, int *got, int *rank, int *size, int *tag_ub);
int shim_finalize(void);
int shim_linger(void);
int shim_abort(int code);
int shim_dup(handle *comm);
int shim_long_type(int64_t bytes, handle *type);
/* Stands for a program's own operator, on bytes. */
void shim_combine(const void *terms, void *results, const int *bytes, const void *type);

/* The replayed traffic. */
struct call shim_post(uintptr_t table, int32_t id);
struct call shim_test(uintptr_t table, int32_t id);
struct call shim_testsome(uintptr_t table, int n, const int32_t *ids, int64_t *lengths);

/* Any function whose parameters are all integers, handles or pointers. The site
 * goes to the probe of a recording first. */
int shim_call(uintptr_t function, int site, const uintptr_t *arguments);
/* Several, with no return to Go between them. It stops at one that fails, and counts those before it. */
struct prepared { uintptr_t function, arguments[MAX_ARGUMENTS]; };
int shim_calls(const struct prepared *calls, int n, int *made);
void shim_progress(handle comm);

/* Control traffic, which a profiler of Isend, Issend and Irecv does not see. */
int shim_send(handle comm, const void *data, int n, int peer, int tag);
int shim_recv(handle comm, void *data, int n, int peer, int tag);
int shim_sendrecv(handle comm, const void *out, void *in, int n, int peer, int tag);
int shim_probe(handle comm, int *peer, int tag, int64_t *n);
int shim_irecv(handle comm, int peer, int tag, handle *request);
int shim_wait(handle *request);

/* Performance variables of MPI_T that are bound to a communicator. */
int shim_pvar_start(void);
int shim_pvar_open(const char *name, handle comm, uintptr_t *variable, int *count);
int shim_pvar_read(uintptr_t variable, uint32_t *values);
