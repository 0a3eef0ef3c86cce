// Package engine stays out of its own measurement, and so does the replay around it.
//
//   - The clock is read in C on both sides of each call. Returning to Go can block, and that is not MPI's time.
//   - Nothing allocates or collects garbage during a pass. Buffers and records lie outside the Go heap and are
//     touched first. Buffers ask for huge pages, so that hosts with different defaults compare.
//   - A poller tests at most 32 requests, or 128 in one MPI_Testsome, and stops early when a post is due. An
//     injector that is behind keeps a shared thread for at most 150 µs.
//   - Records go into node-local memory, and reach the result folder between passes. A store to a mapped file
//     would wait for the file system after each writeback.
//   - Payloads are checked only after every process has finished the pass.
//   - Control traffic has its own communicator and makes no MPI_Isend, MPI_Issend, MPI_Irecv or test call, so a
//     PMPI profiler sees only the log's requests, once a pass. It is silent during a pass until that has lasted
//     an eighth of --timeout.
//
// # The models
//
//   - Pool. An envelope stays with one injector. The queues have room for every request of their side: an
//     injector that waited for room could hold back the receive that a peer needs. The pool adds a poller when
//     each has over 64 requests, and parks one when the rest would have under 16 each.
//   - Balance. The pool keeps its size, and each poller serves one side. Package balance has the policies.
//   - Steal. Sends go to worker 0's queue and receives to worker 1's, and those two never sleep. A worker stops
//     at its first successful test, steals when its queue is empty, and otherwise sleeps for 1 ms. It neither
//     posts nor polls during a compute task.
//   - Window. Receives never queue behind a held send, and in causal pace all are posted at the start, so it
//     cannot deadlock. MPICH up to 4.2 aborts at 262,144 requests, so there the window also caps those at
//     240,000.
package engine
