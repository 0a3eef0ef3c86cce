//go:build !linux || !cgo

package suite

import (
	"errors"
	"io"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
)

var errUnsupported = errors.New("bench needs Linux, and a build with cgo")

// Run needs Linux and cgo.
func Run(Options) (*bench.Result, error) { return nil, errUnsupported }

// Alone needs Linux and cgo.
func Alone(io.Reader, io.Writer) error { return errUnsupported }
