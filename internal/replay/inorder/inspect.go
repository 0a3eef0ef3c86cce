//go:build linux && cgo

package inorder

// Pending reports whether a request has been posted and not completed.
func (e *Executor) Pending(request int32) bool { return e.threads[0].Open(request) }

// Touch gives a part of the buffers its pages, for steps that are added to the script later.
func (e *Executor) Touch(offset, length int64) { clear(e.threads[0].Buffers[offset:][:length]) }
