//go:build !cgo

package wrap

import (
	"os/signal"
	"syscall"
)

// ignoredAtStart knows only of SIGHUP and SIGINT, as under nohup. Go's runtime has replaced the rest.
func ignoredAtStart(s syscall.Signal) bool { return signal.Ignored(s) }
