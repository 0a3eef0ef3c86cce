// Package mpiuse reads, writes and matches the logs of MPI requests that SWIFT
// writes when it is configured with --enable-mpiuse-reports.
//
// [Open] finds the steps in a folder or in some files, [Logs.Read] loads one as
// requests, and [Match] pairs its sends with its receives. [Logs.Scan] streams
// a step that is too big to hold, and [Write] writes one.
package mpiuse
