package mpiuse

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/words/lazy"
)

// The files beside the logs are a convenience: what cannot be read from them
// stays unknown, with a note.

var (
	// outputName matches the names that people and batch systems give captured output.
	outputName = lazy.Regexp(`(out|\.(log|txt|o\d*|err)$|^log|^slurm)`)
	notOutput  = lazy.Regexp(`(^timesteps|\.(dat|hdf5|h5|png|csv|yml)$)`)
	packedName = lazy.Regexp(packed)
)

// plainName is a file's name as it was before anyone compressed it.
func plainName(path string) string {
	return packedName().ReplaceAllString(strings.ToLower(filepath.Base(path)), "")
}

// lookBeside fills what is still unknown from the folders of the logs.
func (l *Logs) lookBeside(paths []string) {
	var outputs, timesteps []string
	for _, files := range filesBeside(paths) {
		timesteps = append(timesteps, l.chooseTimesteps(files, l.readParameters(files))...)
		for _, path := range files {
			if name := plainName(path); name == "rank_hostname.log" {
				l.readHosts(path)
			} else if outputName().MatchString(name) && !notOutput().MatchString(name) {
				outputs = append(outputs, path)
			}
		}
	}
	l.readTimesteps(timesteps)
	if l.Run.TickRate == 0 || l.Run.Ranks == 0 {
		if err := l.Run.readOutputs(outputs, outputHead); err != nil {
			l.note("The tick rate is unknown, because %v.", err)
		}
	}
}

// filesBeside lists the regular files of each folder that the paths name or lie in.
func filesBeside(paths []string) (folders [][]string) {
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == "-" || err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			continue
		}
		if !info.IsDir() {
			path = filepath.Dir(path)
		}
		if path = filepath.Clean(path); seen[path] {
			continue
		}
		seen[path] = true
		var files []string
		entries, _ := os.ReadDir(path)
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), "mpiuse") {
				continue
			}
			// Opening a pipe would block.
			name := filepath.Join(path, e.Name())
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
				files = append(files, name)
			}
		}
		folders = append(folders, files)
	}
	return folders
}

func readText(path string, use func(io.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // it is only read
	return decode(f, use)
}

// lines yields the lines in the first limit bytes of a file. Each is valid until the next.
func lines(path string, limit int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		_ = readText(path, func(r io.Reader) error { // the caller finds what it needs or says so
			in := bufio.NewScanner(io.LimitReader(r, limit))
			in.Buffer(nil, 1<<30) // bare carriage returns make one line of the file
			for in.Scan() {
				for line := range bytes.SplitSeq(in.Bytes(), []byte("\r")) {
					if !yield(line) {
						return nil
					}
				}
			}
			return nil
		})
	}
}

// cells divides a line of a table, whatever a spreadsheet put between its words.
func cells(line []byte) []string {
	return strings.FieldsFunc(string(line), func(r rune) bool { return strings.ContainsRune(" \t,;|\"\u00a0", r) })
}

// readHosts takes the columns by the header's names, and the rows of one start in any order.
func (l *Logs) readHosts(path string) {
	names, all, unread := []string{"step", "rank", "hostname"}, &l.Run.placements, false
	for line := range lines(path, MaxText) {
		f := cells(bytes.TrimLeft(line, "#"))
		if header := cells(bytes.ToLower(bytes.TrimLeft(line, "#"))); slices.Contains(header, "step") && slices.Contains(header, "rank") && slices.Contains(header, "hostname") {
			names = header
		}
		if len(f) != len(names) || line[0] == '#' {
			unread = unread || len(f) > 2 && line[0] >= '0' && line[0] <= '9'
			continue
		}
		step, isStep := integer([]byte(f[slices.Index(names, "step")]))
		rank, isRank := integer([]byte(f[slices.Index(names, "rank")]))
		if !isStep || !isRank || rank < 0 || rank >= MaxRanks {
			continue
		}
		if n := len(*all); n == 0 || (*all)[n-1].from != int(step) {
			*all = append(*all, change[[]string]{from: int(step)})
		}
		hosts := &(*all)[len(*all)-1].value
		*hosts = append(*hosts, make([]string, max(0, int(rank)+1-len(*hosts)))...)
		(*hosts)[rank] = f[slices.Index(names, "hostname")]
	}
	if unread || len(*all) == 0 || slices.ContainsFunc(*all, func(c change[[]string]) bool { return slices.Contains(c.value, "") || len(c.value) < l.Run.Ranks }) {
		l.note("The hosts are unknown, because %s lacks a line \"step rank hostname\" for some rank.", path)
		*all = nil
	}
}
