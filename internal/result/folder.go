package result

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/result/tracefile"
)

// NewName returns a folder in results/ that no other run has, even one that starts at the same instant.
func NewName(command string) string {
	return filepath.Join("results", command+time.Now().Format("-20060102-150405-")+strings.ToLower(rand.Text()[:6]))
}

// CheckFree reports a folder that a new result may not go into.
func CheckFree(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return unwritable(dir, err)
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty, and a result is never overwritten; choose another folder with -o", dir)
	}
	return nil
}

// Claim makes dir the folder of one launch. Every process of the launch calls
// it, whether or not they share a file system.
func Claim(dir, launch string) error {
	taken := CheckFree(dir)
	if _, err := os.Stat(marker(dir, launch)); err == nil {
		return nil
	} else if taken != nil {
		return taken
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return unwritable(dir, err)
	}
	if err := os.WriteFile(marker(dir, launch), nil, 0o666); err != nil {
		return unwritable(dir, err)
	}
	return nil
}

// Settle removes the mark of Claim, once every process has made its own.
func Settle(dir, launch string) { _ = os.Remove(marker(dir, launch)) }

func marker(dir, launch string) string { return filepath.Join(dir, ".claim-"+launch) }

func unwritable(dir string, err error) error {
	return fmt.Errorf("cannot write a result to %s: %w; choose another folder with -o", dir, err)
}

// Reported says whether a process of the launch gave up and reported why.
func Reported(dir string) bool {
	_, ok := readFailure(dir)
	return ok
}

// Finished says whether every process of the launch ran to its end.
func Finished(dir string) bool {
	m, err := ReadManifest(dir)
	if err != nil {
		return false
	}
	for process := range m.Setup.Processes {
		if h, err := tracefile.ReadHeader(filepath.Join(dir, tracefile.Name(process))); err != nil || h.State != tracefile.Finished {
			return false
		}
	}
	return true
}
