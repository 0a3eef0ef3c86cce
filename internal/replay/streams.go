package replay

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/launch"
)

// IsStream reports whether a log can be read only once, or only by this process.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	private := path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/")
	return path == "-" || err == nil && !info.IsDir() && (private || info.Mode()&os.ModeNamedPipe != 0)
}

// StdinVariable names, for process 0, the copy of a standard input, which launchers pass on badly.
const StdinVariable = "MPISTALLS_STDIN"

// Streams holds copies of the logs that a job's process 0 could not read.
type Streams struct {
	Paths []string // to read in place of those given
	Stdin *os.File // to read in place of standard input, or nil
	dir   string
}

// Copy saves those of Paths that are streams, and points the job at the copies.
func (s *Streams) Copy(job *launch.Job) (err error) {
	for i, path := range s.Paths {
		if !IsStream(path) {
			continue
		}
		if s.dir == "" {
			if s.dir, err = os.MkdirTemp("", "mpistalls-"); err != nil {
				return fmt.Errorf("%w; set TMPDIR to a folder for a copy of the log", err)
			}
		}
		copied := filepath.Join(s.dir, fmt.Sprint("pipe-", i+1))
		if err := copyStream(copied, path); err != nil {
			return fmt.Errorf("%w; save the log to a file, and give that", err)
		}
		if path != "-" {
			s.Paths[i], job.Args[slices.Index(job.Args, path)] = copied, copied
			continue
		}
		if s.Stdin, err = os.Open(copied); err != nil {
			return err
		}
		job.Env = append(job.Env, StdinVariable+"="+copied)
	}
	return nil
}

// Remove deletes the copies.
func (s *Streams) Remove() { _ = os.RemoveAll(s.dir) }

func copyStream(to, path string) (err error) {
	from := os.Stdin
	if path != "-" {
		if from, err = os.Open(path); err != nil {
			return err
		}
		defer from.Close() //nolint:errcheck // it is only read
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}
