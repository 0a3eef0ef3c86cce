//go:build !linux || !cgo

package replay

import "errors"

// Run fails: this build cannot load MPI.
func Run(Options) (Outcome, error) { return Outcome{Leader: true}, errUnsupported }

// Library fails likewise.
func Library([]string) (string, error) { return "", errUnsupported }

var errUnsupported = errors.New("this build of mpistalls cannot use MPI; build it on Linux with a C compiler and CGO_ENABLED=1")
