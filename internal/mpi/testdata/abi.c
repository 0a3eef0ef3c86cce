/* Prints what mpi.h says of all that abi.go and shim.c assume. The arguments are
 * symbols: it tells which exist, and names a handle after the one that it points to. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define SHOW(x) printf("%s=%ld\n", #x, (long)(x))

static void show_handle(const char *name, intptr_t handle, char **symbols) {
  for (; *symbols; symbols++)
    if ((intptr_t)dlsym(RTLD_DEFAULT, *symbols) == handle) {
      printf("%s=%s\n", name, *symbols);
      return;
    }
  printf("%s=%ld\n", name, (long)handle);
}

#define SHOW_HANDLE(x) show_handle(#x, (intptr_t)(x), argv + 1)

int main(int argc, char **argv) {
  int initialized;
  MPI_Initialized(&initialized); /* so that the linker keeps the library */
  for (int i = 1; i < argc; i++) printf("%s=%d\n", argv[i], dlsym(RTLD_DEFAULT, argv[i]) != NULL);
  SHOW_HANDLE(MPI_COMM_WORLD);
  SHOW_HANDLE(MPI_BYTE);
  SHOW_HANDLE(MPI_DOUBLE);
  SHOW_HANDLE(MPI_SUM);
  SHOW_HANDLE(MPI_BOR);
  SHOW_HANDLE(MPI_REQUEST_NULL);
  SHOW_HANDLE(MPI_INFO_NULL);
  SHOW(MPI_STATUS_IGNORE);
  SHOW(MPI_STATUSES_IGNORE);
  SHOW(MPI_ANY_TAG);
  SHOW_HANDLE(MPI_ERRORS_RETURN);
  SHOW(sizeof(MPI_Comm));
  SHOW(sizeof(MPI_Datatype));
  SHOW(sizeof(MPI_Request));
  SHOW(sizeof(MPI_Errhandler));
  SHOW(sizeof(MPI_Aint));
  SHOW(sizeof(MPI_Count));
  SHOW(sizeof(MPI_T_pvar_session));
  SHOW(sizeof(MPI_T_pvar_handle));
  SHOW(sizeof(MPI_Status));
  SHOW(offsetof(MPI_Status, MPI_SOURCE));
  SHOW(offsetof(MPI_Status, MPI_ERROR));
  SHOW(MPI_SUCCESS);
  SHOW(MPI_TAG_UB);
  SHOW(MPI_ANY_SOURCE);
  SHOW(MPI_UNDEFINED);
  SHOW(MPI_ERR_IN_STATUS);
  SHOW(MPI_ERR_PENDING);
  SHOW(MPI_THREAD_FUNNELED);
  SHOW(MPI_THREAD_MULTIPLE);
  SHOW(MPI_MAX_LIBRARY_VERSION_STRING);
  SHOW(MPI_MAX_ERROR_STRING);
  SHOW(MPI_T_PVAR_CLASS_SIZE);
  return 0;
}
