// Package tracefile stores format 1, byte by byte as follows.
//
// A pass is saved when it ends, stands still or is killed. The file holds
//
//  1. a header;
//  2. an entry for each request, padded with zeros to a multiple of 64 bytes;
//  3. for each pass, warm-ups included: a pass header, a record for each request in the order of the entries,
//     and the events, together padded to a multiple of 64 bytes.
//
// Numbers are little-endian, signed and 8 bytes long unless a field gives another length. Text is padded with
// zero bytes. Times are nanoseconds on the process's own monotonic clock, and 0 means that the thing did not
// happen. To put a time on process 0's clock, subtract ahead, interpolated between the two nearest clocks. The
// trace file of a replay that did not finish ends in unused room.
//
// Header, 4,672 bytes:
//
//   - At 0: mpistal1
//   - At 8: The launch (16 bytes of text)
//   - At 24, 32, 40: The process, its number of requests, and the number of passes begun
//   - At 48: State: 0 running (so killed or stopped), 1 finished, 2 hung, 3 interrupted, 4 failed
//   - At 56: The watchdog's last sign of life
//   - At 64: How long a thread had been inside MPI when the process gave up
//   - At 72, 128: What it was doing (56 bytes of text), and its error (384 bytes of text)
//   - At 512: 65 slots of 64 bytes, for the main thread and then each thread of a pass: last seen, progress so
//     far, next post due, and the event kind of the call that it is in. The first slot then has 1 if the process
//     ran on after this header was saved
//
// Entry, 40 bytes:
//
//   - At 0, 8: The logged post and completion, in the log's ticks; 2⁶³−1 if it never completed
//   - At 16: Size
//   - At 24, 28, 32: The logged rank, peer and tag (4 bytes each)
//   - At 36: Subtype (2 bytes)
//   - At 38: Call (1 byte): 0 Irecv, 1 Isend, 2 Issend
//
// Pass header, 576 bytes:
//
//   - At 0: The time that the schedule counts from; 0 if the pass never started, which ends the file
//   - At 8, 16: 1 if every request completed; 1 for a warm-up
//   - At 24, 32: The numbers of events and of wrong payloads
//   - At 64: The first 16 wrong payloads, 24 bytes each: request, offset of the first wrong byte, bytes received
//   - At 448: 16 counters. Totals: events dropped, time kept off the CPU, steals, sleeps, moves, resizes. Peaks:
//     send queue, receive queue, task queue, MPI's posted queue, MPI's unexpected queue, one thread's time in
//     MPI. Four are unused
//
// Record, 64 bytes:
//
//   - At 0: When the post was due
//   - At 8, 16: The entry to the post call, and its return
//   - At 24: The return of the last test that failed
//   - At 32, 40: The entry to the test that succeeded, and its return
//   - At 48, 56: Bytes received, and the number of tests
//
// Event, 48 bytes:
//
//   - At 0, 8: Start and end
//   - At 16, 24: The parts spent runnable but not running, and asleep in the kernel
//   - At 32: The request of a call, or −1 (4 bytes)
//   - At 36: The number of pollers after a move or a resize (4 bytes)
//   - At 40: Thread (4 bytes)
//   - At 44: Kind (4 bytes): 1 long post, 2 long test, 3 gap, 4 sends unpolled, 5 receives unpolled, 6 compute
//     task, 7 move to the send side, 8 move to the receive side, 9 resize
package tracefile
