// Command mpistalls explains, replays and cures stalls in SWIFT's MPI traffic.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/mpi"
	"github.com/mpistalls/mpistalls/internal/result/tracefile"
)

// The exit codes are part of the user interface.
const (
	exitOK     = 0
	exitLimit  = 1 // a --fail-if or --fail-on-regression limit was crossed
	exitUsage  = 2 // bad usage or input; any plain error means this
	exitFailed = 3 // the replay hung, corrupted a message or met an MPI error
)

// An exitError ends the program with its own code. With a nil err, the reason
// has been printed already.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

func main() {
	if served, err := tracefile.ServeGuard(); served {
		os.Exit(explain(err, os.Stderr))
	}
	mpi.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	finishJUnit := guardJUnit(root, args)
	err := root.ExecuteContext(context.Background())
	finishJUnit(err)
	if _, _, unknown := root.Find(args); err != nil && unknown != nil && err.Error() == unknown.Error() {
		err = fmt.Errorf("%s\nPut a command first, as in 'mpistalls analyze my-run/'; 'mpistalls --help' lists them", strings.TrimSpace(err.Error()))
	}
	if place, _ := launch.Current(); err != nil && place.Rank > 0 {
		// Rank 0 has most likely met the same mistake, and ends the job with one message.
		// If the job goes on, the mistake may be this host's, so its first rank tells.
		const rankZeroFirst = 2 * time.Second
		time.Sleep(rankZeroFirst)
		if place.Local > 0 {
			stderr = io.Discard
		}
	}
	return explain(err, stderr)
}

// explain prints err, unless that has been done, and returns its exit code.
func explain(err error, stderr io.Writer) int {
	if err == nil {
		return exitOK
	}
	exit := exitError{code: exitUsage, err: err}
	errors.As(err, &exit)
	if exit.err != nil {
		fmt.Fprintf(stderr, "mpistalls: %v\n", err)
	}
	return exit.code
}
