//go:build !linux

package launch

// Drain does nothing: ranks need Linux.
func Drain() {}
