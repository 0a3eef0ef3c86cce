/* A segment of one thread's stream. ../doc.go describes it, and segment.go reads it. */
#pragma once
#include <stdint.h>

#define SEGMENT_MAGIC "mpistal1"

enum { ITEM_BITS = 4, MAX_PARTS = 16, SLOTS = 64, THREAD_SHIFT = 40 };
enum item { ENTER, EXIT, POST, ASK, SEEK, DONE, GOT, FLAGS, JOIN, SHARES, MADE, LEVEL, BEFORE, STARVED, RUN, AGAIN };
enum { CANCELLED = 1, FREED = 2 };
/* These stand for MPI's constants, which differ between ABIs. */
enum { NONE = -1, ANY = -2, OWN_ROOT = -3 };

/* As in package traffic. */
enum { RECEIVE, STANDARD_SEND, SYNCHRONOUS_SEND, BUFFERED_SEND, READY_SEND, PROBE, COLLECTIVE, OTHER };
enum { PREDEFINED, OWN_COMMUTATIVE, OWN_ORDERED };
enum { TIMED, BLOCKING, POSTING, WAITING, TESTING, ALL_TO_ALL, ONE_TO_ALL, ALL_TO_ONE, PREFIX, NEIGHBOUR, MANAGING, MARKING, JOINT, CLOSING };

struct header {
  char magic[8];
  int64_t used, calls;
  int64_t time, next_id;
  int64_t inside, last, moved, worked;
  /* Tests reach the stream only once their outcome is known. Until then they are
     here: each counts while its `enter` is later than all that precedes it. */
  int64_t tested_at;
  struct { int64_t enter, site, request, comm, peer, tag; } test;
  struct {
    int64_t enter, exit, work, parts;
    struct { int64_t site, count, inside; } part[MAX_PARTS];
  } run;
};
