// Package wrap runs one rank's program with the probe preloaded.
//
// The wrapper only stands in for the program: it passes on signals and the exit
// status. Its keeper does the rest, in a session of its own, so that it outlives
// a launcher that kills the rank's whole group.
package wrap

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/mpistalls/mpistalls/internal/record"
)

// Options say what to record, and where.
type Options struct {
	Dir     string
	Timeout time.Duration // 0 for none
	MaxSize int64
	Version string   // of mpistalls
	Command []string `json:"-"`
	// Explains says that the program is mpistalls, which tells why it fails before MPI_Init.
	Explains bool
	// Keeper holds the arguments that make this program call Keep.
	Keeper []string  `json:"-"`
	Stderr io.Writer `json:"-"`
}

// An Outcome is how the program ended.
type Outcome struct {
	Status syscall.WaitStatus
	Hung   bool // the timeout ended it
	Early  bool // it left MPI without MPI_Finalize or MPI_Abort
}

// A plan is the wrapper's first word to its keeper. The second is the program's
// status; without it, the wrapper was killed.
type plan struct {
	Options
	Manifest record.Manifest
	Program  string
	Settings map[string]string
}

// A word is what a keeper tells its wrapper: first Env, and last how the program ended.
type word struct {
	Env         []string // to add to the program's
	Hung, Early bool
}

// Find looks for a program as launchers do: on the PATH, and then in the current folder.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrNotFound) {
		if here, err := exec.LookPath("./" + name); err == nil {
			return here, nil
		}
	}
	if failed, ok := errors.AsType[*exec.Error](err); ok && !errors.Is(err, exec.ErrDot) {
		return "", fmt.Errorf("cannot run %s: %w", name, cmp.Or(errors.Unwrap(failed.Err), failed.Err))
	}
	return path, nil
}
