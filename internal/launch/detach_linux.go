package launch

import "syscall"

// detached gives a child its own session, so that Ctrl-C reaches it once, through
// its parent: a second signal makes mpirun leave without its ranks. It ends with its parent.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
