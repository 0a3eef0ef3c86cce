package main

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

// isStream reports whether a log can be read only once, or only by this process.
func isStream(path string) bool {
	info, err := os.Stat(path)
	private := path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/")
	return path == "-" || err == nil && !info.IsDir() && (private || info.Mode()&os.ModeNamedPipe != 0)
}

// copyStreams saves the logs that the job's rank 0 could not read, and points the
// job at the copies. It returns the paths to read here, and what removes the copies.
func (r *replayer) copyStreams(paths []string, job *launch.Job) (_ []string, remove func(), err error) {
	if !slices.ContainsFunc(paths, isStream) || r.cmd.InOrStdin() != os.Stdin { // The demo's log is in every rank.
		return paths, func() {}, nil
	}
	dir, err := os.MkdirTemp("", "mpistalls-")
	if err != nil {
		return nil, func() {}, fmt.Errorf("%w; set TMPDIR to a folder for a copy of the log", err)
	}
	remove, paths = func() { _ = os.RemoveAll(dir) }, slices.Clone(paths)
	for i, path := range paths {
		if !isStream(path) {
			continue
		}
		copied := filepath.Join(dir, fmt.Sprint("pipe-", i+1))
		if err := copyStream(copied, path); err != nil {
			return nil, remove, fmt.Errorf("%w; save the log to a file, and give that", err)
		}
		if path != "-" {
			paths[i], job.Args[slices.Index(job.Args, path)] = copied, copied
			continue
		}
		file, err := os.Open(copied)
		if err != nil {
			return nil, remove, err
		}
		r.cmd.SetIn(file)
		job.Env = append(job.Env, stdinVariable+"="+copied)
	}
	return paths, remove, nil
}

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
