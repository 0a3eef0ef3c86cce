! The same calls through each Fortran binding: -DF08, -DMODULE or neither. Two ranks.
program bindings
#if defined F08
  use mpi_f08
  implicit none
  type(MPI_Comm) :: rev
  type(MPI_Request) :: r(2)
  type(MPI_Message) :: message
#else
#if defined MODULE
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: rev, r(2), message
#endif
  integer :: me, e, i, which, sent(4) = 0, got(8) = 0
  logical :: flag

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -me, rev, e)
  do i = 1, 2 ! the second time, the layers' frames are known
    call MPI_Irecv(got, 8, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, rev, r(1), e)
    call MPI_Test(r(1), flag, MPI_STATUS_IGNORE, e)
    call MPI_Barrier(rev, e)
    call MPI_Isend(sent, 3, MPI_INTEGER, me, 5, rev, r(2), e)
    call MPI_Waitall(2, r, MPI_STATUSES_IGNORE, e)
    call MPI_Issend(sent, 1, MPI_INTEGER, me, 6, rev, r(2), e)
    call MPI_Mprobe(me, 6, rev, message, MPI_STATUS_IGNORE, e)
    call MPI_Mrecv(got, 8, MPI_INTEGER, message, MPI_STATUS_IGNORE, e)
    call MPI_Waitany(2, r, which, MPI_STATUS_IGNORE, e)
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 2, MPI_INTEGER, rev, e)
    call MPI_Bcast(got, 4, MPI_INTEGER, 0, rev, e)
  end do
  call MPI_Finalize(e)
end program
