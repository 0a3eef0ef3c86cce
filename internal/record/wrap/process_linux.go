package wrap

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/record"
	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/traffic"
)

// A process is one that has initialised MPI.
type process struct {
	record.Writer
	facts *probe.Process
	// proc is its folder in /proc, or "" if it had ended when it was found.
	proc  string
	gone  bool
	watch watch

	nextSave   time.Time
	savedStuck bool
}

func (k *keeper) newProcess(w record.Writer, facts *probe.Process) *process {
	p := &process{Writer: w, facts: facts}
	p.Job, p.Objects, p.End.State = k.Manifest.Job, map[string]string{}, traffic.Running
	p.Host, _ = os.Hostname()
	p.Clock.Shift, p.Environment = shift("/proc/self"), k.Settings
	// A wrapper script may have changed the settings, and only the process shows which library ran.
	if proc, maps := mapper(w.Spool, facts.PID); proc != "" {
		p.proc, p.Clock.Shift = proc, shift(proc)
		p.Library, p.Transport, p.Wire = loaded(maps)
		if launch.OneHost() {
			p.Wire.Remote = ""
		}
		if environ := read(proc + "/environ"); environ != "" {
			p.Environment = launch.Settings(strings.Split(environ, "\x00"))
			withoutProbe(p.Environment)
		}
	}
	return p
}

// mapper finds the process that writes to a folder. In a container it has another PID
// than it says, so the wrapper's other descendants are tried too.
func mapper(spool string, pid int) (proc, maps string) {
	writes := func(pid int) bool {
		proc = fmt.Sprint("/proc/", pid)
		maps = read(proc + "/maps")
		return strings.Contains(maps, spool)
	}
	if writes(pid) || slices.ContainsFunc(descendants(os.Getppid()), writes) {
		return proc, maps
	}
	return "", ""
}

func withoutProbe(settings map[string]string) {
	others := slices.DeleteFunc(strings.Split(settings[preload], ":"), isProbe)
	if settings[preload] = strings.Join(others, ":"); settings[preload] == "" {
		delete(settings, preload)
	}
}

// read returns nothing for a process that has ended.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// clock reads the process's monotonic clock.
func (p *process) clock() traffic.Time { return machineTime() + traffic.Time(p.Clock.Shift) }

// state is the letter that ps shows, or 0.
func state(proc string) byte {
	stat := read(proc + "/stat")
	if i := strings.LastIndex(stat, ") "); i >= 0 && i+2 < len(stat) {
		return stat[i+2]
	}
	return 0
}

func over(state byte) bool { return state == 0 || state == 'Z' }

// observe notes that the process is alive, and for how long it has been stuck.
func (p *process) observe() {
	state := state(p.proc)
	if p.gone = p.gone || p.proc != "" && over(state); p.gone {
		return
	}
	if info, err := os.Stat(p.Spool + "/" + probe.ProcessFile); err == nil && time.Since(info.ModTime()) < time.Second {
		p.refresh()
	}
	threads := probe.Threads(p.Spool)
	p.End.Seen = p.clock()
	held := state == 'T' || state == 't' || p.facts.Stopped != traffic.Never // by a signal or debugger, or no longer seen
	p.End.Stuck = p.watch.stuck(p.End.Seen, threads, held, p.usage)
}

func (p *process) refresh() {
	if facts, _, err := p.ReadProcess(); err == nil {
		p.facts = facts
	}
}

// usage returns that of each thread of the process and of its children, whether it calls MPI or not.
func (p *process) usage() map[string]usage {
	times := map[string]usage{}
	pid, err := strconv.Atoi(filepath.Base(p.proc))
	if err != nil {
		return times
	}
	for _, each := range append(descendants(pid), pid) {
		tasks, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", each))
		for _, task := range tasks {
			t := usage{napping: each == pid && strings.Contains(read(task+"/wchan"), "nanosleep")}
			if _, err := fmt.Sscan(read(task+"/schedstat"), &t.ran, &t.queued); err == nil {
				times[task] = t
			}
		}
	}
	return times
}

// worthShowing is how long a rank is stuck before that is saved out of turn.
const worthShowing = traffic.Time(2 * time.Second)

func (p *process) saveDue() bool {
	return time.Now().After(p.nextSave) || p.End.Stuck >= worthShowing && !p.savedStuck
}

func (p *process) save(period time.Duration) error {
	const lateness = time.Minute // of a busy file system, or of another host's time of day
	p.refresh()
	p.nextSave, p.savedStuck = time.Now().Add(period), p.End.Stuck >= worthShowing
	p.Due = p.nextSave.Add(lateness).UTC()
	return p.Save(false)
}

// end decides how the process ended. If a script ran it, the status is the script's.
func (p *process) end(e exit) {
	p.refresh()
	threads, inside, alive := probe.Threads(p.Spool), false, p.End.Seen
	for _, thread := range threads {
		inside = inside || thread.Inside
	}
	if !p.gone {
		alive = e.at + traffic.Time(p.Clock.Shift)
	}
	p.End.Extend(threads, alive)
	if p.facts.Finalize != traffic.Never && !inside {
		p.End.State, p.End.Stuck = traffic.Finished, 0
		return
	}
	p.End.State, p.End.Error = ending(e.status, p.facts.Aborted)
}

// ending describes a process that did not return from MPI_Finalize.
func ending(status *syscall.WaitStatus, aborted bool) (traffic.State, string) {
	const shellSignal, lastSignal = 128, 31 // A shell gives a signal as 128 and its number.
	switch {
	case aborted:
		return traffic.Failed, "MPI_Abort"
	case status == nil:
		return traffic.Vanished, ""
	}
	s, code := status.Signal(), status.ExitStatus()
	if code > shellSignal && code <= shellSignal+lastSignal {
		s = syscall.Signal(code - shellSignal)
	}
	switch s {
	case -1:
		return traffic.Failed, fmt.Sprintf("exit status %d without MPI_Finalize", code)
	case unix.SIGKILL:
		return traffic.Vanished, unix.SignalName(s)
	case unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGXCPU:
		return traffic.Interrupted, unix.SignalName(s)
	}
	return traffic.Failed, unix.SignalName(s)
}
