package wrap

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/record"
)

// Run runs the program, and records it if it can. An error means that the program did not start.
func Run(o Options) (Outcome, error) {
	path, err := Find(o.Command[0])
	if err != nil {
		return Outcome{}, err
	}
	descriptors, place := hideDescriptors(), currentPlace()
	p := plan{Options: o, Program: path, Settings: launch.Settings(os.Environ()), Manifest: record.Manifest{Format: record.Format, Job: launch.JobID(),
		Started: time.Now().UTC(), Version: o.Version, Command: []string{o.Command[0]}}}
	if args := o.Command[1:]; len(args) > 0 {
		p.Manifest.Command = append(p.Manifest.Command, launch.Fingerprint(strings.Join(args, " ")))
	}
	var k *keeperProcess
	if err = p.Manifest.Claim(o.Dir, place.Rank); errors.Is(err, record.ErrTaken) {
		return Outcome{}, err
	} else if err == nil {
		k, err = startKeeper(p)
	}
	if err != nil {
		if place.Rank == 0 { // Open names any other rank that is missing.
			fmt.Fprintf(o.Stderr, "mpistalls: the program runs unrecorded: %v\n", err)
		}
		status, err := runProgram(path, o.Command, os.Environ(), descriptors, nil)
		return Outcome{Status: status}, err
	}
	status, err := runProgram(path, o.Command, overlay(os.Environ(), k.env), descriptors, k.hung)
	if err == nil {
		_ = json.NewEncoder(k.in).Encode(status) // A keeper that has died has lost only the recording.
	}
	_ = k.in.Close()
	<-k.done
	return Outcome{Status: status, Hung: k.last.Hung, Early: k.last.Early}, err
}

func currentPlace() launch.Place {
	place, _ := launch.Current()
	return place
}

// overlay sets variables in an environment. In the two that are lists, the user's own entries follow.
func overlay(environ, entries []string) []string {
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		if own := os.Getenv(name); own != "" && (name == preload || name == sanitiser) {
			entry += ":" + own
		}
		environ = append(without(environ, name), entry)
	}
	return environ
}

const preload, sanitiser = "LD_PRELOAD", "ASAN_OPTIONS"

func without(environ []string, name string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

type keeperProcess struct {
	env        []string
	in         io.WriteCloser
	hung, done chan struct{}
	last       word // once done
}

func startKeeper(p plan) (*keeperProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if p.Dir, err = filepath.Abs(p.Dir); err != nil {
		return nil, err
	}
	cmd := exec.Command(self, p.Keeper...)
	cmd.Env = append(without(os.Environ(), preload), "GOMAXPROCS=1", "GOGC=400") // Its heap is a few MB, and its CPU time may be the rank's.
	cmd.Stderr, cmd.SysProcAttr = p.Stderr, &syscall.SysProcAttr{Setsid: true}
	in, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	if err := startUnbound(cmd); err != nil {
		return nil, err
	}
	words, first := json.NewDecoder(out), word{}
	if json.NewEncoder(in).Encode(p) != nil || words.Decode(&first) != nil {
		return nil, fmt.Errorf("its recorder did not start: %w", cmd.Wait())
	}
	k := &keeperProcess{env: first.Env, in: in, hung: make(chan struct{}), done: make(chan struct{})}
	go func() {
		if words.Decode(&k.last) == nil && k.last.Hung {
			close(k.hung)
		}
		_ = cmd.Wait()
		close(k.done)
	}()
	return k, nil
}

// startUnbound lets a helper use any core that the job may, so that it takes an idle one before the rank's own.
func startUnbound(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var bound, all unix.CPUSet
	if unix.SchedGetaffinity(0, &bound) == nil {
		all.Fill()
		_ = unix.SchedSetaffinity(0, &all)
		defer unix.SchedSetaffinity(0, &bound) //nolint:errcheck // it held a moment ago
	}
	return cmd.Start()
}
