package result

import (
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/internal/result/tracefile"
)

const deathName = "first-to-die.rec"

// NoteDeath marks a process that has ended as the first to die, unless it had
// finished or another was first. The mark is a second name for its trace file,
// which one system call makes: the caller may be killed at any moment.
func NoteDeath(dir string, process int) {
	path := filepath.Join(dir, tracefile.Name(process))
	if h, err := tracefile.ReadHeader(path); err == nil && h.State != tracefile.Finished {
		_ = os.Link(path, filepath.Join(dir, deathName))
	}
}

// firstToDie lists the process that NoteDeath marked, if there is one.
func firstToDie(dir string) []int {
	h, err := tracefile.ReadHeader(filepath.Join(dir, deathName))
	if err != nil || h.State != tracefile.Running {
		return nil
	}
	return []int{int(h.Process)}
}
