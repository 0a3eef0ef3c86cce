/* Carries rank 0's invitation to hosts that share no folder with it, through the
   launcher's name service. That is no message, so it can match none of the
   program's, and a rank that is not recorded holds up nobody for long. */
#include "probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SERVICE "mpistalls-recording"
enum { PORT_NAME = 4096, PATIENCE_NS = 1000000000, PAUSE_US = 1000 };

static void exchange(const char *path, int rank) {
  mpi_function publish = find("PMPI_Publish_name"), look_up = find("PMPI_Lookup_name");
  char text[PORT_NAME] = "";
  FILE *file = fopen(path, "re");
  if (file) { /* Its keeper has written it, or has found it in the recording's folder. */
    if (rank == 0 && publish && fscanf(file, "%255s", text) == 1) publish((word)SERVICE, mpi.info_null, text);
    fclose(file);
    return;
  }
  int64_t end = monotonic() + PATIENCE_NS;
  while (rank != 0 && look_up && look_up((word)SERVICE, mpi.info_null, text) && monotonic() < end) usleep(PAUSE_US);
  if (text[0] && may_grow(PORT_NAME) && (file = fopen(path, "wxe"))) fprintf(file, "%s\n", text), fclose(file);
}

/* A launcher with no name service must not end the job. Its errors go to one communicator or the other. */
void probe_initialised(const char *folder, int rank, int size) {
  const char *path = getenv("MPISTALLS_MEET");
  if (!folder || !path || size == 1) return;
  mpi_function get = find("PMPI_Comm_get_errhandler"), set = find("PMPI_Comm_set_errhandler"), release = find("PMPI_Errhandler_free");
  if (!get || !set || !release) return;
  word comms[] = {mpi.world, mpi.self}, handlers[2];
  for (int i = 0; i < 2; i++) get(comms[i], &handlers[i]), set(comms[i], mpi.errors_return);
  exchange(path, rank);
  for (int i = 0; i < 2; i++) set(comms[i], handle_at((word)&handlers[i], 0)), release((word)&handlers[i]);
}
