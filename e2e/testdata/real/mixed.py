"""Objects and buffers, through blocking, non-blocking and collective calls."""
from array import array

from mpi4py import MPI

comm = MPI.COMM_WORLD.Dup()
other, total = 1 - comm.rank, 0
for step in range(50):
    sent = comm.isend(list(range(step)), other, tag=step)
    total += sum(comm.recv(source=MPI.ANY_SOURCE))
    sent.wait()
    values = array("l", [total, step])
    request = comm.Iallreduce(MPI.IN_PLACE, values)
    while not request.Test():
        pass
    total = comm.bcast(sum(comm.allgather(values[0])) % 1000003, root=step % 2)
if comm.rank == 0:
    print("total", total)
