/* Finds the MPI library, wherever it was loaded, and tells its ABI. */
#include "probe.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct mpi mpi;

static void *find_in(const char *object, const char *name) {
  void *handle = object && *object ? dlopen(object, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!handle) return NULL;
  void *symbol = dlsym(handle, name);
  Dl_info theirs, ours;
  if (symbol && dladdr(symbol, &theirs) && dladdr(&mpi, &ours) && theirs.dli_fbase != ours.dli_fbase)
    return symbol; /* the handle stays open, so that the address stays good */
  dlclose(handle);
  return NULL;
}

struct nth_object { int skip; char *name; };

static int name_object(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct nth_object *nth = data;
  if (nth->skip-- > 0) return 0;
  nth->name = strdup(info->dlpi_name);
  return 1;
}

/* RTLD_NEXT does not see a library that was loaded with RTLD_LOCAL, as by Python. */
COLD void *find_from(const char *name, void *caller) {
  void *symbol = dlsym(RTLD_NEXT, name);
  Dl_info info;
  if (!symbol && caller && dladdr(caller, &info)) symbol = find_in(info.dli_fname, name);
  for (int i = 0; !symbol; i++) {
    struct nth_object nth = {i, NULL}; /* dlopen may not be called while iterating */
    if (!dl_iterate_phdr(name_object, &nth)) break;
    symbol = find_in(nth.name, name);
    free(nth.name);
  }
  dlerror();
  return symbol;
}

void *find(const char *name) { return find_from(name, (void *)mpi.Comm_rank); }

/* The executable's copy of a variable, if it has one, is the one in use. */
static word variable(const char *name) {
  void *symbol = dlsym(RTLD_DEFAULT, name);
  return (word)(symbol ? symbol : find(name));
}

static int has_standard_abi(void) {
  mpi_function version = find("PMPI_Abi_get_version");
  int major = -1, minor = -1;
  return version && version((word)&major, &minor) == 0 && major == 1;
}

static int has_mpich_abi(void) {
  static char text[8192];
  int length;
  mpi_function version = find("PMPI_Get_library_version");
  if (version) version((word)text, &length);
  return strstr(text, "MPICH") || strstr(text, "MVAPICH") || strstr(text, "Intel(R) MPI") || find("MPIR_Dup_fn");
}

/* Returns what is wrong, or NULL. */
const char *load_library(void) {
  if (has_standard_abi())
    mpi = (struct mpi){STANDARD, "mpi-abi", .world = 0x101, .self = 0x102, .comm_null = 0x100, .type_null = 0x200,
                       .request_null = 0x180, .info_null = 0x130, .byte = 0x247, .errors_return = 0x143,
                       .in_place = 1, .status_ignore = 0, .handle_size = 8, .status_size = 32, .status_source = 0,
                       .any_source = -1, .any_tag = -2, .proc_null = -3, .root = -4,
                       .cart = 211, .graph = 212, .dist_graph = 213, .truncated = 15};
  else if (variable("ompi_mpi_comm_world"))
    mpi = (struct mpi){OPEN_MPI, "openmpi", .world = variable("ompi_mpi_comm_world"), .self = variable("ompi_mpi_comm_self"),
                       .comm_null = variable("ompi_mpi_comm_null"), .type_null = variable("ompi_mpi_datatype_null"),
                       .request_null = variable("ompi_request_null"), .info_null = variable("ompi_mpi_info_null"),
                       .byte = variable("ompi_mpi_byte"), .errors_return = variable("ompi_mpi_errors_return"),
                       .in_place = 1, .status_ignore = 0, .handle_size = 8, .status_size = 24, .status_source = 0,
                       .any_source = -1, .any_tag = -1, .proc_null = -2, .root = -4,
                       .cart = 1, .graph = 2, .dist_graph = 3, .truncated = 15};
  else if (has_mpich_abi())
    mpi = (struct mpi){MPICH, "mpich", .world = 0x44000000, .self = 0x44000001, .comm_null = 0x04000000, .type_null = 0x0c000000,
                       .request_null = 0x2c000000, .info_null = 0x1c000000, .byte = 0x4c00010d, .errors_return = 0x54000001,
                       .in_place = -1, .status_ignore = 1, .handle_size = 4, .status_size = 20, .status_source = 8,
                       .any_source = -2, .any_tag = -1, .proc_null = -1, .root = -3,
                       .cart = 2, .graph = 1, .dist_graph = 3, .truncated = 14};
  else
    return "its MPI library has neither Open MPI's ABI, MPICH's nor the standard one";

#define NEED(name) \
  if (!(mpi.name = find("PMPI_" #name))) return "its MPI library has no PMPI_" #name
  NEED(Comm_rank); NEED(Comm_size); NEED(Comm_test_inter); NEED(Comm_group); NEED(Comm_remote_group);
  NEED(Type_size_x); NEED(Get_elements_x); NEED(Test_cancelled); NEED(Error_class); NEED(Get_library_version);
  NEED(Group_size); NEED(Group_translate_ranks); NEED(Group_free); NEED(Query_thread); NEED(Op_commutative);
  if (mpi.family == OPEN_MPI) { NEED(Op_c2f); }
  NEED(Topo_test); NEED(Cartdim_get); NEED(Cart_shift); NEED(Graph_neighbors_count); NEED(Graph_neighbors);
  NEED(Dist_graph_neighbors_count); NEED(Dist_graph_neighbors);
  return NULL;
}
