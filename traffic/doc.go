// Package traffic is the model of what an MPI program did. SWIFT's logs, a
// replay's result and a recording all become a [Step], so that every analysis and
// view serves each of them.
//
// A step has two sides:
//
//   - The messages. A [Pass] holds each send with the receive that MPI matched to it.
//     Every input has them.
//   - The calls. A [Program] holds every call of every thread in order, with the
//     communicators and their members. Only a recording has them, and [NewWalk] matches them.
//
// All ranks are on one clock, in nanoseconds unless [Step.Unit] says otherwise.
// Ask a step what it has, such as [Step.HasIdle] or [Pass.Details], not where it came from.
package traffic
