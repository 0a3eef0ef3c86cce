//go:build linux && cgo

package inorder

import "github.com/mpistalls/mpistalls/internal/mpi"

// Caller makes the calls of Steps.
func (e *Executor) Caller() *mpi.Caller { return e.threads[0].Caller }
