/* The probe is preloaded into somebody else's process. It stamps, appends and
   unwinds; it sends nothing, prints nothing and handles no signal. It is built
   without mpi.h, for 64-bit Linux, where every argument of MPI fits one word. */
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stddef.h>
#include <stdint.h>

#include "format.h"

typedef intptr_t word;
_Static_assert(sizeof(word) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the probe needs a 64-bit little-endian machine");

typedef int (*mpi_function)(word, ...);
#define CALL(function, first, ...) (mpi.function((word)(first), __VA_ARGS__))
#define SELDOM(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((noinline, cold)) /* all else is inlined into intercept */
#define WHOLE __attribute__((noinline, flatten))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

enum { MAX_ARGUMENTS = 13 };

/* One function, from traffic/operations.go. A parameter's field holds its
   position from 1, or 0 if the function has none such. */
struct function {
  char symbol[44]; /* under PMPI_; from its second letter, under MPI_ */
  char name[36];   /* as it is recorded */
  uint8_t class, arity;
  /* What is sent: a buffer that may be MPI_IN_PLACE; one count, one count for
     each peer, or an array of counts; one type or an array. Then what is received. */
  uint8_t buffer, count, each, counts, type, types;
  uint8_t rbuffer, rcount, reach, rcounts, rtype, rtypes;
  uint8_t dest, tag, source, rtag, root, op, level, label;
  /* All members of comm make the call; those of parent need not. An old or new
     handle is passed by address, and is freed or made. */
  uint8_t comm, parent, oldcomm, newcomm, win, oldwin, newwin, file, oldfile, newfile;
  uint8_t message, newmessage;
  /* A request by value; n of them by address; and what a wait or test returns. */
  uint8_t request, n, requests, newrequest, flag, index, outcount, status;
  /* Traits. */
  uint8_t synchronous, buffered, ready, probe, persistent, starts, cancels, frees, initialises;
  uint8_t copies; /* the new communicator has the old one's members, and may not be ready to ask */
  uint8_t local;  /* counts go by the local group, even on an intercommunicator */
  uint8_t large;  /* has a _c form, although no count is recorded */
  uint8_t wide;   /* is the _c form */
  mpi_function next[2]; /* the next PMPI_ and MPI_ definitions, once found */
};

extern struct function *const functions[];
extern const int function_count;

/* library.c: what mpi.h would have said. */
enum family { OPEN_MPI, MPICH, STANDARD };
extern struct mpi {
  enum family family;
  const char *name;
  word world, self, comm_null, type_null, request_null, info_null, byte, errors_return, in_place, status_ignore;
  int handle_size, status_size, status_source; /* MPI_TAG follows MPI_SOURCE */
  int any_source, any_tag, proc_null, root, cart, graph, dist_graph, truncated;
  mpi_function Type_size_x, Get_elements_x, Test_cancelled, Error_class, Comm_rank, Comm_size, Comm_test_inter,
      Comm_group, Comm_remote_group, Group_size, Group_translate_ranks, Group_free, Topo_test, Cartdim_get, Cart_shift,
      Graph_neighbors_count, Graph_neighbors, Dist_graph_neighbors_count, Dist_graph_neighbors, Get_library_version,
      Query_thread, Op_commutative, Op_c2f;
} mpi;
void *find(const char *name);
void *find_from(const char *name, void *caller);
const char *load_library(void);

static inline word as_handle(word argument) { return mpi.handle_size == 4 ? (int)argument : argument; }
static inline word handle_at(word pointer, long i) {
  return mpi.handle_size == 4 ? ((int *)pointer)[i] : ((word *)pointer)[i];
}

/* A communicator, window or file. It is never freed, so threads may keep it. */
struct comm {
  int number, rank, size, peers, inter;
  int sources, targets, has_neighbours;
};

/* A request as it is recorded, or the envelope of a matched message. */
struct request {
  int64_t id;     /* 0 while inactive, and with MPI_PROC_NULL */
  int64_t paired; /* the send of MPI_Isendrecv */
  int64_t size, run;
  int kind, comm, peer, tag;
  uint8_t persistent, cancelled;
};

/* table.c: everything that threads share, under one lock. */
enum space { UNUSED, REQUESTS, MESSAGES, COMMS, WINDOWS, FILES, FRAMES, LINES };
struct entry {
  struct { struct entry *next, *previous; } link[2];
  word handle, address;
  enum space space;
  int held; /* by a call in progress */
  union { struct request request; void *value; };
};
void lock(void);
void unlock(void);
struct entry *add_entry(enum space, word handle, word address);
struct entry *find_entry(enum space, word handle);
struct entry *hold_entry(word handle, word address, struct entry *guess);
void remove_entry(struct entry *);
static inline unsigned hash(word key, int bits) { return (uint64_t)key * 0x9e3779b97f4a7c15u >> (64 - bits); }

enum { FRAME_BITS = 9, SEEN_BITS = 13 };
struct thread {
  /* The stream. `written` and `referred` are what its deltas count from. */
  struct header *header;
  uint8_t *cursor, *end;
  int64_t written, referred, next_id;
  int number, segments;
  /* The latest ENTER of each site, modulo SLOTS. `post` is set if that was all of its arguments. */
  struct slot { const uint8_t *arguments; int site, length, lone; struct request post; } slots[SLOTS];
  /* The clock, and the kernel's figures at the last sample. */
  int64_t last, anchor, sampled, away, queued, starved, slept;
  uint64_t anchor_ticks, window, rate;
  int schedstat, naps;
  /* The call in progress. `mark` is on its stack. */
  volatile word *mark;
  int *error_number; /* errno */
  word place; /* from mpistalls_at: a small number, in the place of a return address */
  int site, posts, holding, room;
  struct request post[2];
  struct entry **held;
  char *statuses;
  /* The run of failed tests. */
  int64_t run, mean_gap;
  int interpreted, after_work; /* the test in progress comes from Python; the gap before it was work */
  struct { int64_t key, run; } *seen;
  /* Caches of the table. */
  struct comm *comm;
  word comm_handle;
  unsigned comm_epoch;
  struct frame *frames[1 << FRAME_BITS];
  struct thread *next_idle;
};

/* process.c */
extern int recording;
extern char *folder;
int begin_process(void);
void start_recording(void);
void stop_recording(int error);
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *one_line(char *out, size_t size, const char *text);
void *allocate(size_t size);
int may_grow(int64_t size);
int out_of_the_way(int descriptor);

/* stream.c */
extern __thread struct thread *self __attribute__((tls_model("initial-exec")));
struct thread *adopt_thread(void);
int next_segment(struct thread *, size_t need);

static inline void put(struct thread *t, uint64_t value) {
  uint8_t *p = t->cursor;
  for (; value >= 128; value >>= 7) *p++ = value | 128;
  *p++ = value;
  t->cursor = p;
}
static inline uint64_t zigzag(int64_t value) { return (uint64_t)value << 1 ^ value >> 63; }
static inline void put_item(struct thread *t, enum item item, uint64_t operand) { put(t, operand << ITEM_BITS | item); }
static inline void put_id(struct thread *t, enum item item, int64_t id) {
  put_item(t, item, zigzag(id - t->referred));
  t->referred = id;
}
/* A reader sees only what has been committed, which never changes again. */
static inline void commit(struct thread *t) { STORE(t->header->used, t->cursor - (uint8_t *)t->header); }

/* clock.c */
extern int64_t reading_time; /* of monotonic */
void choose_clock(void);
int64_t monotonic(void);
void start_clock(struct thread *);
int64_t restart_clock(struct thread *);
int64_t stamp(struct thread *);

/* sites.c, python.c */
int site_of(struct thread *, const struct function *, word address, word *stack);
int add_site(const struct function *, word address, const char *object, const char *symbol, int line);
int name_place(const char *symbol, const char *file, int line);
int python_site(const struct function *);

/* comms.c */
struct comm *comm_of(struct thread *, const struct function *, const word *a);
struct comm *define_comm(enum space, word handle, const char *maker, const struct comm *parent, int tag, int copies);
void change_comms(struct thread *, const struct function *, const word *a, const struct comm *, word old);
void learn_neighbours(struct comm *, word handle);

/* sizes.c */
int64_t bytes_of(const struct function *, const word *a, int count, int type);
void put_collective(struct thread *, const struct function *, const word *a, const struct comm *);

/* posts.c */
void put_envelope(struct thread *, const struct request *);
void put_post(struct thread *, struct request *);
void put_receipt(struct thread *, const struct request *, const char *status);
void describe_posts(struct thread *, const struct function *, word *a, const struct comm *);
void finish_posts(struct thread *, const struct function *, const word *a, int error);

/* waits.c */
int make_room(struct thread *, long requests);
void hold_requests(struct thread *, const struct function *, word *a, long n);
void put_asks(struct thread *, int unseen_only);
int succeeded(const struct thread *, const struct function *, const word *a, int error);
void finish_requests(struct thread *, const struct function *, const word *a, int error);
void release_requests(struct thread *);

/* runs.c */
int seen_in_run(struct thread *, int64_t key);
void enter_test(struct thread *, int64_t enter, int64_t gap);
int extend_run(struct thread *, int64_t enter, int64_t exit);
void close_run(struct thread *);

/* call.c */
int intercept(struct function *, int profiled, word *a, word address, word *stack);

/* absent.c */
void withdraw_absent(void);
