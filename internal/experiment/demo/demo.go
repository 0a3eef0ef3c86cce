// Package demo holds the step that the demo command replays.
package demo

import _ "embed"

// Log is step 14 of testdata/gravity-2, a real two-rank SWIFT run, as
// 'mpistalls export --format mpiuse' writes it.
//
//go:embed step.dat.zst
var Log []byte
