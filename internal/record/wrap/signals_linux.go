package wrap

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A relay gives the program each signal once. Launchers and terminals signal the
// whole group, which holds the program already; kill and some launchers signal this
// process alone. A shell in the group tells the two apart, by printing what it gets.
type relay struct{ own, group chan os.Signal }

// groupDelay is how long a launcher may take from one process of a group to the next.
const groupDelay = 200 * time.Millisecond

func newRelay() relay {
	const lastRealTime = 64
	r := relay{make(chan os.Signal, lastRealTime), make(chan os.Signal, lastRealTime)}
	relayed := []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGTERM, unix.SIGXCPU}
	for s := syscall.Signal(35); s <= lastRealTime; s++ { // The C library keeps those below.
		relayed = append(relayed, s)
	}
	for s := syscall.Signal(1); s <= lastRealTime; s++ {
		if ignoredAtStart(s) && s != unix.SIGCHLD { // The program inherits this. Its end must still be seen.
			signal.Ignore(s)
		}
	}
	var script strings.Builder
	for _, s := range relayed {
		if !signal.Ignored(s) {
			signal.Notify(r.own, s)
			fmt.Fprintf(&script, "trap 'echo %d; again=1' %[1]d; ", s)
		}
	}
	shell := exec.Command("/bin/sh", "-c", script.String()+`echo; while again=; read -r line || [ "$again" ]; do :; done`)
	shell.Env, shell.SysProcAttr = []string{}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	_, _ = shell.StdinPipe()
	if out, err := shell.StdoutPipe(); err == nil && shell.Start() == nil {
		lines := bufio.NewScanner(out)
		lines.Scan() // The traps are set.
		go func() {
			for lines.Scan() {
				number, _ := strconv.Atoi(lines.Text())
				r.group <- syscall.Signal(number)
			}
			_ = shell.Wait()
		}()
	}
	return r
}

func (r relay) to(program *os.Process) {
	grouped, due := map[os.Signal]time.Time{}, make(chan os.Signal)
	for {
		select {
		case s := <-r.group:
			grouped[s] = time.Now()
		case s := <-r.own:
			time.AfterFunc(groupDelay, func() { due <- s })
		case s := <-due:
			if time.Since(grouped[s]) > 2*groupDelay {
				_ = program.Signal(s)
			}
		}
	}
}

// Raise ends this process with the signal that ended the program, so that the
// launcher reports the same. Only the program's core is worth a dump.
func Raise(s syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	const maskSize = 8
	var byDefault [4]uint64 // signal.Reset would leave Go's own handler, which prints a stack
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&byDefault)), 0, maskSize, 0, 0)
	runtime.LockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s)
}
