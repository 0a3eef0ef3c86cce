/* Finds the program's own code above MPI's Fortran and C++ layers. Unwinding takes
   microseconds, so it is done once, to learn the size of each layer's frame. */
#include "probe.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

/* A larger frame is always unwound: were its size to vary, stepping over it could leave the stack. */
enum { MAX_STEP = 512, UNSTEADY = -1 };

struct site { const struct function *function; int number; struct site *next; };

/* What is known of a return address. It is never freed, so threads may keep it. */
struct frame {
  word address, base;
  const char *object, *symbol;
  int line, layer, python;
  int step; /* words from a layer's stack pointer to its caller's; 0 until known */
  struct site *sites;
};

static int has_prefix(const char *text, const char *const *prefixes) {
  for (; text && *prefixes; prefixes++)
    if (!strncmp(text, *prefixes, strlen(*prefixes))) return 1;
  return 0;
}

static void classify(struct frame *f) {
  static const char *const libraries[] = {"libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpifort", "libmpichfort", "libmpicxx",
                                          "libmpichcxx", "libmpi_ibm_", "libmpi.so", "libmpich.so", "libmpi_abi", NULL};
  /* The C++ bindings are inline, so the program may hold copies of them. */
  static const char *const symbols[] = {"_ZN3MPI", "_ZNK3MPI", "_ZN4PMPI", "_ZNK4PMPI", NULL};
  Dl_info info;
  struct link_map *map;
  f->object = "?", f->symbol = "";
  if (!dladdr1((void *)(f->address - 1), &info, (void **)&map, RTLD_DL_LINKMAP)) return;
  const char *slash = strrchr(map->l_name, '/');
  f->object = map->l_name, f->base = map->l_addr;
  f->layer = has_prefix(slash ? slash + 1 : map->l_name, libraries) || has_prefix(info.dli_sname, symbols);
  f->python = strstr(map->l_name, "mpi4py/MPI.") != NULL;
}

COLD static struct frame *look_up_frame(word address, int create) {
  lock();
  struct entry *e = find_entry(FRAMES, address);
  unlock();
  if (e || !create) return e ? e->value : NULL;
  struct frame *f = allocate(sizeof *f);
  if (!f) return NULL;
  f->address = address;
  classify(f); /* takes the loader's lock, so not under ours */
  lock();
  if (!(e = find_entry(FRAMES, address)) && (e = add_entry(FRAMES, address, 0))) e->value = f;
  unlock();
  return e ? e->value : NULL;
}

static struct frame *frame_at(struct thread *t, word address, int create) {
  struct frame **cached = &t->frames[hash(address, FRAME_BITS)];
  return *cached && (*cached)->address == address ? *cached : (*cached = look_up_frame(address, create));
}

struct walk { struct thread *thread; struct frame *frame; word *stack; };

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data) {
  struct walk *w = data;
  word address = _Unwind_GetIP(context), *stack = (word *)_Unwind_GetCFA(context);
  if (stack <= w->stack) return _URC_NO_REASON;
  struct frame *caller = address ? frame_at(w->thread, address, 1) : NULL;
  if (!caller) return _URC_END_OF_STACK;
  long step = stack - w->stack, known = LOAD(w->frame->step);
  STORE(w->frame->step, step <= MAX_STEP && stack[-1] == address && (!known || known == step) ? step : UNSTEADY);
  w->frame = caller, w->stack = stack;
  return caller->layer ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static struct frame *program_frame(struct thread *t, word address, word *stack) {
  struct walk w = {t, frame_at(t, address, 1), stack};
  struct frame *f = w.frame;
  for (int step; f && f->layer && (step = LOAD(f->step)) > 0;) {
    stack += step;
    f = frame_at(t, stack[-1], 0);
  }
  if (!w.frame || (f && !f->layer)) return f;
  _Unwind_Backtrace(visit, &w);
  return w.frame;
}

/* The caller holds the lock. */
COLD int add_site(const struct function *function, word address, const char *object, const char *symbol, int line) {
  static int sites;
  static char clean_object[2 * PATH_MAX], clean_symbol[256];
  note("site\t%d\t%s\t%lu\t%s\t%s\t%d\n", sites, function->name, (unsigned long)address,
       one_line(clean_object, sizeof clean_object, object), one_line(clean_symbol, sizeof clean_symbol, symbol), line);
  return sites++;
}

/* Asks only the kernel: the object itself may be on a network file system. */
static const char *path_of(const char *object) {
  static char path[2 * PATH_MAX];
  if (*object == '/' || *object == '?') return object;
  ssize_t length = readlink(*object ? "/proc/self/cwd" : "/proc/self/exe", path, PATH_MAX);
  if (length < 0) return object;
  snprintf(path + length, PATH_MAX, "%s%s", *object ? "/" : "", object);
  return path;
}

int name_place(const char *symbol, const char *file, int line) {
  static int places;
  int place = __atomic_fetch_add(&places, 1, __ATOMIC_RELAXED);
  struct frame *f = look_up_frame(place + 1, 1);
  char *own_symbol = strdup(*symbol ? symbol : "?"), *own_file = strdup(file);
  if (!f || !own_symbol || !own_file) return NONE;
  f->symbol = own_symbol, f->object = own_file, f->line = line, f->base = f->address;
  return place;
}

static struct site *site_in(struct frame *frame, const struct function *function) {
  struct site *s = LOAD(frame->sites);
  while (s && s->function != function) s = s->next;
  return s;
}

/* `stack` is the caller's stack pointer, and `address` where it goes on. Returns NONE when out of memory. */
int site_of(struct thread *t, const struct function *function, word address, word *stack) {
  struct frame *frame = SELDOM(t->place) ? frame_at(t, t->place, 1) : program_frame(t, address, stack);
  if (SELDOM(!frame)) return NONE;
  int line = SELDOM(t->interpreted = frame->python) ? python_site(function) : NONE;
  if (line != NONE) return line;
  struct site *s = site_in(frame, function);
  if (s) return s->number;
  lock();
  if (!(s = site_in(frame, function)) && (s = allocate(sizeof *s))) {
    const char *object = *frame->symbol ? frame->object : path_of(frame->object);
    *s = (struct site){function, add_site(function, frame->address - frame->base, object, frame->symbol, frame->line), frame->sites};
    STORE(frame->sites, s);
  }
  unlock();
  return s ? s->number : NONE;
}
