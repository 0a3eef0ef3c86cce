// MPI's C++ bindings, and an error that leaves a call as an exception. Two ranks.
#include <mpi.h>

int main() {
  MPI::Init();
  int value = 0;
  MPI::COMM_WORLD.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
  try {
    MPI::COMM_WORLD.Send(&value, 1, MPI::INT, 77, 0);
  } catch (MPI::Exception &) {
  }
  for (int i = 0; i < 2; i++)
    MPI::COMM_WORLD.Bcast(&value, 1, MPI::INT, 1);
  MPI_Finalize();
}
