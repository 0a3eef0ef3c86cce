// Package probe writes and reads the two files below. Both are part of format 1 of a recording.
//
// # The process file
//
// It is text, with tabs between fields. The first line is mpistalls probe 1. Sites, communicators and threads
// are numbered from 0, in each process.
//
//   - stopped: When the recording had to stop, and the errno; both 0 if it did not
//   - pid, cpus, problem: The process, its affinity, and why it could not be recorded
//   - library: ABI, version
//   - world: Rank, size, thread level from 0 to 3
//   - start, finalize, abort: The time. The last start counts
//   - thread: Number. A new thread carries on the stream of one that has ended
//   - site: Number, function, return address in the object, object, symbol, line. With a symbol, the object is a
//     source file
//   - comm: Number, the function that made it, parent or -1, tag, members, remote members. No members means the
//     parent's
//   - name, neighbours: Communicator, then its name, or its sources and targets
//
// Lists of ranks are triples of first, count and stride. Members are world ranks. Windows and files count as
// communicators. Two ranks hold the same communicator if its parent, tag and members agree, and each had made as
// many such before.
//
// # A segment
//
// A segment holds whole calls of one thread, and can be read alone. It starts with struct header of c/format.h,
// in little-endian words. Items follow, up to byte used. The header also holds the run of tests that has not
// ended, and the test in progress.
//
// Every number in an item is a LEB128 varint. Those marked ± are zigzag-coded. The first has the item in its low
// 4 bits, and the operand above them. The list gives each operand in brackets.
//
//   - 0 ENTER (site), then gap: A call begins. Times count from the time before
//   - 1 EXIT (duration): It returns. A blocking call's requests end as posted, unless an item says otherwise
//   - 2 POST (kind), then envelope, bytes: A request, with the thread's next ID. A collective has its root for a
//     peer and its site for a tag
//   - 3 ASK (±ID), then count: Requests that are waited for or tested
//   - 4 SEEK (), then envelope: What a failed probe looked for
//   - 5 DONE (±ID): A request ends
//   - 6 GOT (±ID), then envelope, bytes: A receive or probe ends with this message
//   - 7 FLAGS (1 or 2): That request was cancelled, or freed
//   - 8 JOIN (communicator + 1), then ±root, bytes given, bytes received: A collective, one-sided or file call
//   - 9 SHARES (2n, + 1 if received), then n sizes: Its bytes by peer
//   - 10 MADE (communicator): The call made it
//   - 11 LEVEL (±level): Of MPI_Pcontrol or MPI_Abort. After a JOIN, the traffic.Operator of a reduction
//   - 12 BEFORE (time without a core), then time asleep: In the gap before the next call
//   - 13 STARVED (time without a core): In this call
//   - 14 RUN (n), then gap, duration, work; n of site, count, time inside: A run of failed tests. Its ASK and
//     SEEK items come before it
//   - 15 AGAIN (site), then gap: As ENTER, with items 2, 3, 8, 9 and 11 repeated from that site's last ENTER
//
// An envelope is communicator + 1, ±peer and ±tag. Peers are ranks in the communicator: -1 is none, -2 a
// wildcard, and -3 MPI_ROOT. An ID counts from the one last posted or named. Kinds are those of
// traffic.RequestKind.
//
// # Runs of tests, and time without a core
//
// A run of failed tests ends at a test or gap of 20 µs, or after 100 µs of computing in all. Time without a
// core, or asleep, is measured for calls and gaps of 200 µs or more, and of 50 µs in a thread that mostly
// sleeps.
package probe
