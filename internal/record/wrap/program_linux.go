package wrap

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// hideDescriptors keeps what this process inherited, such as PMI's socket, from its
// helpers. It returns the table that gives all of it to the program, under the same numbers.
func hideDescriptors() []uintptr {
	const closed = ^uintptr(0)
	table := []uintptr{0, 1, 2}
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			for len(table) <= fd {
				table = append(table, closed)
			}
			table[fd] = uintptr(fd)
			unix.CloseOnExec(fd)
		}
	}
	return table
}

// runProgram runs the program in this process's group, and waits for it. It ends
// the program, with all that it has started, when told to.
func runProgram(path string, args, env []string, descriptors []uintptr, kill <-chan struct{}) (status syscall.WaitStatus, err error) {
	runtime.LockOSThread() // The program is killed when this thread ends.
	defer runtime.UnlockOSThread()
	relay := newRelay()
	attributes := &syscall.ProcAttr{Env: env, Files: descriptors, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}}
	pid, err := syscall.ForkExec(path, args, attributes)
	if err == syscall.ENOEXEC { //nolint:errorlint // ForkExec returns the bare number
		pid, err = syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", path}, args[1:]), attributes) // a script without #!
	}
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", path, err)
	}
	program, _ := os.FindProcess(pid) // It cannot fail on Linux.
	go relay.to(program)
	waited, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		select {
		case <-kill:
			end(append(descendants(pid), pid))
		case <-waited:
		}
	}()
	exited, err := program.Wait()
	close(waited)
	<-ended
	if err != nil {
		return 0, err
	}
	return exited.Sys().(syscall.WaitStatus), nil
}

func descendants(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		for field := range strings.FieldsSeq(read(list)) {
			child, _ := strconv.Atoi(field)
			pids = append(append(pids, child), descendants(child)...)
		}
	}
	return pids
}

// end gives processes a moment to remove their shared memory, and kills those that remain.
func end(pids []int) {
	const grace = 2 * time.Second
	var left []*os.Process
	for _, pid := range pids {
		p, _ := os.FindProcess(pid) // It cannot fail on Linux.
		_, left = p.Signal(unix.SIGTERM), append(left, p)
	}
	for deadline := time.Now().Add(grace); len(left) > 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		left = slices.DeleteFunc(left, func(p *os.Process) bool { return over(state(fmt.Sprint("/proc/", p.Pid))) })
	}
	for _, p := range left {
		_ = p.Kill()
	}
}
