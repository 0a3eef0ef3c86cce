// Package mpitest runs the built program under real MPI launchers, for tests.
package mpitest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// An MPI is an installed library.
type MPI struct{ Name, Launcher, CC string }

// Debian's two.
var (
	OpenMPI = MPI{"openmpi", "mpirun.openmpi", "mpicc.openmpi"}
	MPICH   = MPI{"mpich", "mpirun.mpich", "mpicc.mpich"}
)

// Each runs a subtest for Open MPI and one for MPICH.
func Each(t *testing.T, test func(*testing.T, MPI)) {
	for _, m := range []MPI{OpenMPI, MPICH} {
		t.Run(m.Name, func(t *testing.T) {
			Need(t, m.Launcher, m.CC)
			test(t, m)
		})
	}
}

// Need skips the test if a program is missing. In CI that is a failure.
func Need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("%s is missing; scripts/test installs it", program)
		} else if err != nil {
			t.Skipf("%s is missing; scripts/test installs it", program)
		}
	}
}

// Long reports whether the slow, statistical form of the tests was asked for.
func Long() bool { return os.Getenv("MPISTALLS_LONG") != "" }

// Root is the top of the repository.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Testdata is the path of a run in testdata/.
func Testdata(run string) string { return filepath.Join(Root(), "testdata", run) }

var (
	scratch  string
	building sync.Mutex
)

// Main is the TestMain of a package that builds programs through this one.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "mpistalls-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // a temporary folder
	m.Run()
}

// build makes a file once for all tests.
func build(t *testing.T, name string, command func(out string) *exec.Cmd) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	if scratch == "" {
		t.Fatal("TestMain must call mpitest.Main")
	}
	out := filepath.Join(scratch, name)
	if _, err := os.Stat(out); err != nil {
		if text, err := command(out).CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", name, err, text)
		}
	}
	return out
}

// Binary is the path of the program, built from this checkout.
func Binary(t *testing.T) string {
	t.Helper()
	return build(t, "mpistalls", func(out string) *exec.Cmd {
		return exec.Command("go", "build", "-o", out, filepath.Join(Root(), "cmd", "mpistalls"))
	})
}

// Library builds a C file as a library to preload.
func (m MPI) Library(t *testing.T, source string) string {
	t.Helper()
	return build(t, filepath.Base(source)+"."+m.Name+".so", func(out string) *exec.Cmd {
		return exec.Command(m.CC, "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-o", out, source)
	})
}

// Faults is the PMPI library that lists posts and plants faults. Its source says how.
func (m MPI) Faults(t *testing.T) string {
	t.Helper()
	return m.Library(t, filepath.Join(Root(), "internal", "mpi", "mpitest", "testdata", "faults.c"))
}

// Launch is the command line that starts a program as n ranks, the way a user would.
func (m MPI) Launch(n int, program ...string) []string {
	line := []string{m.Launcher, "-np", strconv.Itoa(n)}
	if m == OpenMPI {
		line = append(line, "--oversubscribe")
	} else if n <= runtime.NumCPU() {
		line = append(line, "-bind-to", "core")
	}
	return slices.Concat(line, program)
}

// An Outcome is how a command ended.
type Outcome struct {
	Exit           int
	Stdout, Stderr string
}

func (o Outcome) String() string { return fmt.Sprintf("exit %d\n%s%s", o.Exit, o.Stdout, o.Stderr) }

// Run runs the program, and waits for it.
func Run(t *testing.T, args ...string) Outcome {
	t.Helper()
	return Start(t, append([]string{Binary(t)}, args...)...).Wait()
}

// A Process is a command that has been started under a deadline.
type Process struct {
	*exec.Cmd
	t              *testing.T
	ctx            context.Context
	stdout, stderr bytes.Buffer
}

// Start starts any command line.
func Start(t *testing.T, line ...string) *Process {
	t.Helper()
	deadline := 2 * time.Minute
	if Long() {
		deadline = 10 * time.Minute
	}
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	t.Cleanup(cancel)
	p := &Process{Cmd: exec.CommandContext(ctx, line[0], line[1:]...), t: t, ctx: ctx}
	p.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	p.Stdout, p.Stderr, p.WaitDelay = &p.stdout, &p.stderr, 10*time.Second
	p.Cancel = func() error { return p.Process.Signal(syscall.SIGTERM) }
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

// Wait fails the test if the command overran its deadline.
func (p *Process) Wait() Outcome {
	p.t.Helper()
	err := p.Cmd.Wait()
	o := Outcome{p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
	if _, exited := errors.AsType[*exec.ExitError](err); p.ctx.Err() != nil || err != nil && !exited {
		p.t.Fatalf("%s: %v\n%s", strings.Join(p.Args, " "), errors.Join(err, p.ctx.Err()), o)
	}
	return o
}
