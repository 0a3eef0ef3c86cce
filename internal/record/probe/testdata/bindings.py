from mpi4py import MPI


def exchange(comm):
    comm.Sendrecv(bytearray(5), 1 - comm.rank, 3, bytearray(9))
    comm.Alltoallv([bytearray(4), [2, 2]], [bytearray(4), [2, 2]])


exchange(MPI.COMM_WORLD)
MPI.Finalize()
