package mpiuse

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

const packed = `(\.gz|\.zstd?|\.bz2|\.xz)?$`

var (
	swiftName = lazy.Regexp(`^mpiuse_report-rank\d+-step(\d{1,9})\.dat` + packed)
	dumpName  = lazy.Regexp(`^mpiuse-error-report.*\.txt` + packed)
	// A folder without SWIFT's own names may hold logs that were joined or made up.
	otherName = lazy.Regexp(`^(mpiuse.*|[^.].*\.(dat|mpiuse))` + packed)
	// besideName matches what a shell's * brings along with the logs.
	besideName = lazy.Regexp(`^(timesteps.*\.txt|(un)?used_parameters\.yml.*|rank_hostname\.log|stdout.*|slurm-.*\.out|match_mpireports.*|rtsubcycles\.txt|statistics\.txt)$`)
)

// ErrNoLogs is the error for a folder without logs.
var ErrNoLogs = errors.New("no mpiuse_report-rank*-step*.dat files")

// gather lists the files that paths name, each once.
func (l *Logs) gather(paths []string, stdin io.Reader) ([]*file, error) {
	if len(paths) == 0 {
		return nil, errors.New("no logs given; name a folder, some files, or - for standard input")
	}
	var files []*file
	seen := map[string]bool{}
	for _, path := range paths {
		if len(paths) > 1 && besideName().MatchString(filepath.Base(path)) {
			continue
		}
		names, err := l.expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if seen[filepath.Clean(name)] {
				continue
			}
			seen[filepath.Clean(name)] = true
			f, err := newFile(name, stdin)
			if err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// expand returns the logs in a folder, or else the path itself.
func (l *Logs) expand(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // newFile reports it
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var own, other, odd []string
	for _, e := range entries {
		switch name := e.Name(); {
		case e.IsDir():
		case swiftName().MatchString(name) || dumpName().MatchString(name):
			own = append(own, filepath.Join(path, name))
		case otherName().MatchString(strings.ToLower(name)):
			other = append(other, filepath.Join(path, name))
		case looksLikeLog(name):
			odd = append(odd, name)
		}
	}
	if own == nil {
		own, other = other, nil
	}
	for _, name := range other {
		if name = filepath.Base(name); looksLikeLog(name) {
			odd = append(odd, name)
		}
	}
	if odd != nil {
		l.note("Files whose names are not SWIFT's were left out: %s. To read them, unpack or rename them, or give them by name.", words.Some(odd, fewNames))
	}
	if own == nil && odd != nil {
		return nil, fmt.Errorf("%w in %s; unpack or rename %s", ErrNoLogs, path, words.Some(odd, fewNames))
	}
	if own == nil {
		return nil, fmt.Errorf("%w in %s; SWIFT writes them when configured with --enable-mpiuse-reports", ErrNoLogs, path)
	}
	// Shorter names first puts rank 2 before rank 10.
	slices.SortStableFunc(own, func(a, b string) int { return len(a) - len(b) })
	return own, nil
}

// looksLikeLog passes over hidden files, such as those that macOS and editors leave.
func looksLikeLog(name string) bool {
	return name[0] != '.' && strings.Contains(strings.ToLower(name), "mpiuse")
}

func newFile(name string, stdin io.Reader) (*file, error) {
	base := filepath.Base(name)
	f := &file{name: name, named: -1, dump: dumpName().MatchString(base)}
	if name == "-" {
		if stdin == nil {
			return nil, errors.New("standard input cannot be read here; name a file")
		}
		s, err := newSpool(stdin)
		return &file{name: "stdin", named: -1, spool: s}, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; check the path", name, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() {
		// The garbage collector closes the pipe, once the spool has let go of it.
		pipe, err := os.Open(name)
		if err == nil {
			f.spool, err = newSpool(pipe)
		}
		return f, err
	}
	if m := swiftName().FindStringSubmatch(base); m != nil {
		f.named, _ = strconv.Atoi(m[1]) // the pattern allows only what fits
	}
	if f.size = info.Size(); f.size > MaxText {
		return nil, fmt.Errorf("%s: %w", name, errTooBig)
	}
	return f, nil
}
