package tracefile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	guardName = "trace-guard"
	// lookEvery is the watchdog's longest tick, so a living process shows life between two looks.
	lookEvery = 250 * time.Millisecond
	// Saving a pass disturbs its timing, so that waits until nothing has moved for this many looks.
	stillLooks = 2
)

// Guard starts a second process of this program, whose main must call ServeGuard.
// It saves the trace file if this one is killed or stands still. stop ends it.
func (w *Writer) Guard() (stop func(), err error) {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{guardName}, Env: []string{"GOMAXPROCS=1"},
		ExtraFiles:  []*os.File{w.memory, w.file},
		Stderr:      os.Stderr,                          // A launcher waits until this is closed.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}} // A launcher kills a rank's whole process group.
	if path, set := os.LookupEnv("LD_LIBRARY_PATH"); set {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+path)
	}
	_, err = cmd.StdinPipe() // It closes when this process ends.
	ready, failed := cmd.StdoutPipe()
	if err = cmp.Or(err, failed, cmd.Start()); err == nil {
		_, err = ready.Read(make([]byte, 1)) // Its start must not fall into a pass.
	}
	if err != nil {
		return func() {}, fmt.Errorf("cannot start the process that saves the records after a crash: %w", err)
	}
	return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }, nil
}

// ServeGuard does the work of a process that Guard started, and reports whether this is one.
func ServeGuard() (served bool, err error) {
	if os.Args[0] != guardName {
		return false, nil
	}
	memory := os.NewFile(3, "the records in memory")
	info, err := memory.Stat()
	if err != nil {
		return true, err
	}
	l, err := mapLive(memory, os.NewFile(4, "the record file"), info.Size())
	if err != nil {
		return true, err
	}
	_, _ = os.Stdout.Write([]byte{1})
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(ended)
	}()
	for progress, still := int64(0), 0; ; {
		select {
		case <-ended:
			l.dead = true
			return true, errors.Join(l.locked(unix.F_SETLKW, l.save), l.file.Sync())
		case <-time.After(lookEvery):
		}
		if still++; l.Progress() != progress {
			progress, still = l.Progress(), 0
		}
		save := l.saveHeader // which shows other processes that this one lives
		if still == stillLooks {
			save = l.save
		}
		if l.State == Running {
			_ = l.locked(unix.F_SETLK, save) // The next look tries again.
		}
	}
}
