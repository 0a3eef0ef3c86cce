package sweep

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/experiment/child"
	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/words"
)

const planFile = "sweep.json"

// A store is a sweep's folder. It keeps every finished run, so a sweep resumes
// by starting again and finding them there.
type store struct {
	dir    string
	made   bool // by this process
	lock   *os.File
	replay Replay
}

// openStore claims an empty folder, or the one that the same plan left.
func openStore(dir string, plan any, replay Replay) (*store, error) {
	want, err := json.MarshalIndent(plan, "", "  ")
	if err != nil {
		return nil, err
	}
	_, absent := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("%w; give another folder with -o", err)
	}
	path := filepath.Join(dir, planFile)
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		if err := os.WriteFile(path, want, 0o666); err != nil {
			return nil, fmt.Errorf("%w; give another folder with -o", err)
		}
	}
	if have, _ := os.ReadFile(path); !bytes.Equal(have, want) {
		return nil, fmt.Errorf("%s holds something other than this sweep; to resume, repeat the first command exactly, or else give a new folder with -o", dir)
	}
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// Any other error means a file system without locks, as on many clusters.
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("another sweep is running in %s; wait for it, or give a new folder with -o", dir), lock.Close())
	}
	return &store{dir: dir, made: absent != nil, lock: lock, replay: replay}, nil
}

// make runs a replay, in place of any that was cut short.
func (s *store) make(ctx context.Context, name string, args []string) (compare.Launch, error) {
	dir := filepath.Join(s.dir, name)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Dir(dir), 0o777)); err != nil {
		return compare.Launch{}, err
	}
	l := s.replay(ctx, args, dir)
	return l, ctx.Err() // An interrupted run is not the set-up's fault.
}

// A Replay makes one launch of a command, replay or record, into dir. Whatever goes wrong is the launch's Failure.
type Replay func(ctx context.Context, args []string, dir string) compare.Launch

// Self returns the Replay that runs this program. It ends a launch that takes longer than limit.
func Self(limit time.Duration, o analysis.Options) Replay {
	return func(ctx context.Context, args []string, dir string) (l compare.Launch) {
		overran := fmt.Errorf("still running after --limit %v", limit)
		ctx, cancel := context.WithTimeoutCause(ctx, limit, overran)
		defer cancel()
		step, err := child.Run(ctx, args, dir)
		var unread error
		switch {
		case bench.Is(dir):
			l, unread = compare.OpenBench(dir)
		case step != nil:
			l, unread = compare.NewLaunch(dir, step, o)
		case errors.Is(err, child.ErrExit):
			l.Refusal = err
		}
		if err = cmp.Or(unread, err); err != nil && l.Failure == "" {
			const width = 200 // The rest is in the file beside dir.
			l.Path, l.Failure = dir, words.Elide(strings.Join(strings.Fields(err.Error()), " "), width)
		}
		return l
	}
}

// load takes a record that was cut short for none.
func (s *store) load(name string) (l compare.Launch, ok bool) {
	data, err := os.ReadFile(filepath.Join(s.dir, name+".json"))
	return l, err == nil && json.Unmarshal(data, &l) == nil
}

func (s *store) save(name string, l compare.Launch) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, name+".json"), data, 0o666)
}

// discard empties the folder of a sweep that could not start, so that the mended
// command may use it. A folder with any finished run stays.
func (s *store) discard() error {
	if _, err := os.Stat(filepath.Join(s.dir, runsDir)); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err := errors.Join(os.RemoveAll(filepath.Join(s.dir, probesDir)), os.Remove(filepath.Join(s.dir, planFile)))
	if s.made {
		_ = os.Remove(s.dir) // it stays if anything else is in it
	}
	return err
}
