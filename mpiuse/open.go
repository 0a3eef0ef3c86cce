package mpiuse

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/mpistalls/mpistalls/internal/source/parallel"
	"github.com/mpistalls/mpistalls/internal/words"
)

// Options say what the logs themselves cannot.
type Options struct {
	Stdin    io.Reader // read for the path "-"
	TickRate float64   // Hz; 0 means to look in the logs and beside them
	Output   string    // the path of SWIFT's captured output
}

// Logs is a set of log files. Its methods may be called concurrently.
type Logs struct {
	Run Run
	// Notes are doubts about the input, such as stale files, as sentences for the user.
	Notes []string

	ordinary, dumps map[int][]*part
	overwritten     map[int]bool
}

// Open finds the steps in some logs. A path is a folder, a file, or "-" for
// standard input. A file is plain, gzip, zstd, bzip2 or xz, and may hold any ranks
// and steps. Open keeps no rows, so a bad one may show only when its step is read.
func Open(paths []string, o Options) (*Logs, error) {
	l := &Logs{ordinary: map[int][]*part{}, dumps: map[int][]*part{}, overwritten: map[int]bool{}}
	files, err := l.gather(paths, o.Stdin)
	if err != nil {
		return nil, err
	}
	surveys, errs := make([]*survey, len(files)), make([]error, len(files))
	parallel.For(len(files), 1, func(i int) { surveys[i], errs[i] = files[i].survey(len(files) > 1) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	if err := l.add(surveys); err != nil {
		return nil, err
	}
	l.sortOutRestarts()
	if err := l.learnRun(paths, surveys, o); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Logs) add(surveys []*survey) error {
	var empty []string
	for _, s := range surveys {
		steps := l.ordinary
		if s.file.dump {
			steps = l.dumps
		}
		for _, p := range s.parts {
			steps[p.step] = append(steps[p.step], p)
		}
		if len(s.parts) == 0 {
			empty = append(empty, s.file.name)
		}
	}
	if len(empty) == len(surveys) {
		return fmt.Errorf("no mpiuse rows in %s; give SWIFT's mpiuse_report-*.dat files, whose columns are: %s", words.Some(empty, fewNames), header)
	}
	if len(empty) > 0 {
		l.note("No rows in %s.", words.Some(empty, fewNames))
	}
	return nil
}

// fewNames is how many files of a long list a message names.
const fewNames = 3

func (l *Logs) note(format string, args ...any) {
	l.Notes = append(l.Notes, fmt.Sprintf(format, args...))
}

// Steps returns in order the steps that have ordinary files or hang dumps.
func (l *Logs) Steps() []int {
	steps := slices.AppendSeq(slices.Collect(maps.Keys(l.ordinary)), maps.Keys(l.dumps))
	slices.Sort(steps)
	return slices.Compact(steps)
}

// HasDump reports whether there are hang dumps of a step.
func (l *Logs) HasDump(step int) bool { return l.dumps[step] != nil }

// Read loads a step from its ordinary files or, if it has none, from its hang dumps.
func (l *Logs) Read(step int) (*Step, error) {
	parts, err := l.partsOf(step)
	if err != nil {
		return nil, err
	}
	return read(parts)
}

// ReadDump loads a step from its hang dumps.
func (l *Logs) ReadDump(step int) (*Step, error) {
	if !l.HasDump(step) {
		return nil, fmt.Errorf("step %d has no hang dumps (mpiuse-error-report-rank*.txt)", step)
	}
	return read(l.dumps[step])
}

// Scan passes each row that Read would use to a function, in the order of the
// files and in bounded memory. The row is valid only during the call. The Step
// that Scan returns has a length of Requests, but no requests.
func (l *Logs) Scan(step int, each func(*Row) error) (*Step, error) {
	parts, err := l.partsOf(step)
	if err != nil {
		return nil, err
	}
	return scan(parts, each)
}

func (l *Logs) partsOf(step int) ([]*part, error) {
	switch {
	case l.ordinary[step] != nil:
		return l.ordinary[step], nil
	case l.dumps[step] != nil:
		return l.dumps[step], nil
	}
	return nil, fmt.Errorf("the logs have no step %d; choose from %s", step, words.Ranges(l.Steps()))
}

func read(parts []*part) (*Step, error) {
	var b Builder
	for _, p := range parts {
		for rank, rows := range p.rows {
			b.expect(rank, rows/2+rows/32+1)
		}
	}
	s, err := scan(parts, func(r *Row) error {
		b.Add(r)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b.Finish(s)
}
