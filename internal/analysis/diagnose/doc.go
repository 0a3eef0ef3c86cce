// Package diagnose gives a stall its cause by these rules. results/accuracy.md says how often they are right.
//
// Each cause has a timeline on each rank. A stall is cut along those of its receiver, and of its sender while
// the send is open, in this order.
//
//   - first-use: In a cold pass, long send calls of first messages between a pair, if there are several
//   - slow-call: A call whose own time exceeds, by the threshold, 4 times the idle cost of all that it may have
//     completed. It counts even if nothing waited. Shorter calls are added up, as below
//   - starved: Time that a thread was runnable but not running, or that the hypervisor took. It also counts
//     where it made a post late, and where another thread's call may have waited for its lock
//   - match-queue: The stalls of out-of-order messages, as far as their inversions times the measured cost of an
//     entry account for them
//   - poll-delay: A side went untested while a worker computed, or a receive lay untested among many more that
//     could not yet complete
//   - backlog: The rank went from one post or completion to the next without a pause, with several requests
//     under way. It is MPI's fault only if it outlasts, by 5 thresholds, 4 times their idle cost
//   - poll-delay: Any other time that a side or a receive went untested
//   - first-use: In a cold pass, a pair's first message stalled and most later ones did not
//   - unexplained: The rest
//
// Time without a core is subtracted first. The rest is reported only if it is over the threshold, so catching up
// is no second finding.
//
// Sends, receives and successful tests are each added up. A call is slow if it takes 10 µs more than 4 times its
// message's idle time. Slow calls count if they are at least 8, and one in 8 of their kind, and take twice as
// long as the work under way. Fewer look like noise.
//
// A warm-up is diagnosed too. It reports only what is MPI's or unexplained, and cost 5 thresholds or more. The
// late senders and receivers of the log's schedule are the replay's input. They are left out of the findings
// when the replay itself lost 5 thresholds to a slow call, a match queue, a poll delay or a first use.
//
// A failure names this rank:
//
//   - hang: One stuck inside an MPI call; else one that showed no life; else the sender of a flood past a known
//     limit; else the sender of the oldest message that had both ends posted
//   - corrupt: The sender
//   - incomplete: One whose MPI call failed before any died; else one with no file; else the one seen to die
//     first, or whose records stop first
//
// Of hang dumps, the rank named is one that others wait for and that wrote no dump; failing that, one that waits
// for nobody; then one whose requests are open although both ends are posted; and in a cycle, the most awaited.
package diagnose
