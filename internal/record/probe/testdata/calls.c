/* Makes every call that is recorded. With -DLARGE it uses the _c forms. Arguments: a folder for what it expects. */
#include "expect.h"

#include "messages.h"

#include "collectives.h"

#define TIMED(Name, ...) DO(MPI_##Name(__VA_ARGS__), "MPI_" #Name)
#define MOVE(Name, Iname, ...)                                             \
  DO(WIDE(MPI_##Name)(__VA_ARGS__), "MPI_" #Name " bytes=8/0");              \
  DO(WIDE(MPI_##Iname)(__VA_ARGS__, &r), "MPI_" #Iname " bytes=8/0 +other(,8)"); \
  WAIT(&r, "-0")

static void windows(void) {
  MPI_Request r;
  MPI_Win win;
  MPI_Group all;
  void *base;
  MPI_Comm_group(rev, &all);
  DO(WIDE(MPI_Win_create)(in, 64, 4, MPI_INFO_NULL, rev, &win), "MPI_Win_create on=rev made=MPI_Win_create[2 1 0]");
  DO(MPI_Win_free(&win), "MPI_Win_free on=MPI_Win_create");
  DO(MPI_Win_create_dynamic(MPI_INFO_NULL, rev, &win), "MPI_Win_create_dynamic on=rev made=MPI_Win_create_dynamic[2 1 0]");
  DO(MPI_Win_free(&win), "MPI_Win_free on=MPI_Win_create_dynamic");
  DO(WIDE(MPI_Win_allocate)(64, 4, MPI_INFO_NULL, rev, &base, &win), "MPI_Win_allocate on=rev made=MPI_Win_allocate[2 1 0]");
  DO(MPI_Win_free(&win), "MPI_Win_free on=MPI_Win_allocate");
  DO(WIDE(MPI_Win_allocate_shared)(64, 4, MPI_INFO_NULL, rev, &base, &win), "MPI_Win_allocate_shared on=rev made=MPI_Win_allocate_shared[2 1 0]");
  DO(MPI_Win_fence(MPI_MODE_NOSUCCEED, win), "MPI_Win_fence on=MPI_Win_allocate_shared");
  TIMED(Win_lock_all, 0, win);
  MOVE(Put, Rput, out, 2, MPI_INT, next, 0, 2, MPI_INT, win);
  MOVE(Get, Rget, in, 2, MPI_INT, next, 2, 2, MPI_INT, win);
  MOVE(Accumulate, Raccumulate, out, 2, MPI_INT, next, 4, 2, MPI_INT, MPI_SUM, win);
  MOVE(Get_accumulate, Rget_accumulate, out, 2, MPI_INT, in, 2, MPI_INT, next, 6, 2, MPI_INT, MPI_SUM, win);
  DO(MPI_Fetch_and_op(out, in, MPI_INT, next, 8, MPI_SUM, win), "MPI_Fetch_and_op bytes=4/0");
  DO(MPI_Compare_and_swap(out, out + 1, in + 1, MPI_INT, next, 9, win), "MPI_Compare_and_swap bytes=4/0");
  TIMED(Win_flush, next, win), TIMED(Win_flush_local, next, win), TIMED(Win_flush_all, win), TIMED(Win_flush_local_all, win);
  TIMED(Win_sync, win), TIMED(Win_unlock_all, win);
  TIMED(Win_lock, MPI_LOCK_SHARED, next, 0, win), TIMED(Win_unlock, next, win);
  BARRIER();
  TIMED(Win_post, all, 0, win), TIMED(Win_start, all, 0, win), TIMED(Win_complete, win), TIMED(Win_wait, win);
  TIMED(Win_post, all, 0, win), TIMED(Win_start, all, 0, win), TIMED(Win_complete, win);
  UNTIL(MPI_Win_test(win, &flag), flag, "MPI_Win_test", "MPI_Win_test");
  DO(MPI_Win_free(&win), "MPI_Win_free on=MPI_Win_allocate_shared");
}

#define ON_FILE " on=MPI_File_open"
#define TOGETHER(Name, ...) DO(MPI_File_##Name(__VA_ARGS__), "MPI_File_" #Name ON_FILE)
#define ACCESS(Name, on, ...) DO(WIDE(MPI_File_##Name)(file, __VA_ARGS__, 2, MPI_INT, MPI_STATUS_IGNORE), "MPI_File_" #Name on " bytes=8/0")
#define BOTH(Name, on, comm, ...)                                                                                          \
  ACCESS(Name, on, __VA_ARGS__);                                                                                           \
  DO(WIDE(MPI_File_i##Name)(file, __VA_ARGS__, 2, MPI_INT, &r), "MPI_File_i" #Name on " bytes=8/0 +other(" comm ",8)"); \
  WAIT(&r, "-0")
#define SPLIT(Name, ...)                                                                                       \
  DO(WIDE(MPI_File_##Name##_begin)(file, __VA_ARGS__, 2, MPI_INT), "MPI_File_" #Name "_begin" ON_FILE " bytes=8/0"); \
  TIMED(File_##Name##_end, file, in, MPI_STATUS_IGNORE)
#define EVERY_ACCESS(verb)                                                                          \
  BOTH(verb, "", "", in), BOTH(verb##_at, "", "", 8, in), BOTH(verb##_shared, "", "", in);           \
  BOTH(verb##_all, ON_FILE, "MPI_File_open", in), BOTH(verb##_at_all, ON_FILE, "MPI_File_open", 8, in); \
  ACCESS(verb##_ordered, ON_FILE, in), SPLIT(verb##_all, in), SPLIT(verb##_at_all, 8, in), SPLIT(verb##_ordered, in)

static void files(const char *folder) {
  MPI_Request r;
  MPI_File file;
  char path[4096];
  snprintf(path, sizeof path, "%s/data", folder);
  DO(MPI_File_open(rev, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file), "MPI_File_open on=rev made=MPI_File_open[2 1 0]");
  TOGETHER(set_size, file, 1024), TOGETHER(preallocate, file, 1024);
  TOGETHER(set_view, file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
  EVERY_ACCESS(write);
  TOGETHER(sync, file), TOGETHER(seek_shared, file, 0, MPI_SEEK_SET);
  EVERY_ACCESS(read);
  TOGETHER(close, &file);
  BARRIER();
  if (me == 0) TIMED(File_delete, path, MPI_INFO_NULL);
}

int main(int argc, char **argv) {
  begin(argv);
  modes(), receives(), nobody(), probes(), waits();
  collectives(), topologies(), communicators();
  windows(), files(argv[1]);
  DO(MPI_Pcontrol(-7), "MPI_Pcontrol level=-7");
  DO(MPI_Finalize(), "MPI_Finalize");
  return fclose(expected);
}
