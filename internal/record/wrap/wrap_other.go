//go:build !linux

package wrap

import (
	"errors"
	"io"
	"syscall"
)

var errSystem = errors.New("record needs Linux; a recording made there can be analysed here")

// Run needs Linux.
func Run(Options) (Outcome, error) { return Outcome{}, errSystem }

// Keep needs Linux.
func Keep(io.Reader, io.Writer, io.Writer, func(dir string)) error { return errSystem }

// Raise is never reached, since Run fails.
func Raise(syscall.Signal) {}
