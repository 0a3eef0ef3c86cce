package record

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// Open reads a recording: one folder, or one from each host that had a file system of its own.
func Open(paths ...string) (*traffic.Step, error) {
	// A launcher may return while the recorders of the ranks that it killed are still writing.
	const longest = 2 * time.Second
	for end := time.Now().Add(longest); ; time.Sleep(longest / 20) {
		r := &recording{sites: siteTable{}}
		for _, path := range paths {
			if err := r.add(kind.Folder(path)); err != nil {
				return nil, err
			}
		}
		if r.dying() && time.Now().Before(end) {
			continue
		}
		if err := r.check(); err != nil {
			return nil, err
		}
		return r.step(), nil
	}
}

// dying reports whether one rank has ended badly, and another has not had its last word.
func (r *recording) dying() bool {
	dead, alive := false, r.unbegun && time.Since(r.manifest.Started) < time.Minute
	for _, m := range r.members {
		state := m.End.State
		alive = alive || state == traffic.Running && time.Now().Before(m.Due)
		dead = dead || !slices.Contains([]traffic.State{traffic.Running, traffic.Stopped, traffic.Finished}, state)
	}
	return dead && alive
}

// Hung reports whether --timeout ended the job that a folder holds.
func Hung(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".said-"+HangTopic))
	return err == nil
}

// HangTopic is raised with Once when --timeout ends a job.
const HangTopic = "hang"

type recording struct {
	dir      string // the first
	manifest *Manifest
	members  []*member // that have calls, by rank after check
	problems []string  // of those that have none
	unbegun  bool      // a rank has claimed its file, and not written it
	sites    siteTable
}

var (
	rankName  = regexp.MustCompile(`^rank-\d+\.json$`)
	sitesName = regexp.MustCompile(`^sites-.*\.json$`)
)

func (r *recording) add(dir string) error {
	manifest, err := readManifest(dir)
	if err != nil {
		return err
	}
	if r.manifest == nil {
		r.dir, r.manifest = dir, manifest
	} else if manifest.Job != r.manifest.Job {
		return fmt.Errorf("%s and %s are recordings of different runs; give them one at a time", r.dir, dir)
	}
	Recover(manifest.Job)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case err != nil:
		case rankName.MatchString(entry.Name()):
			err = r.addRank(path)
		case sitesName.MatchString(entry.Name()):
			err = r.sites.read(path)
		}
	}
	return err
}

func (r *recording) addRank(path string) error {
	m, err := readRank(path)
	switch {
	case errors.Is(err, errNotBegun):
		r.unbegun = true
	case err != nil:
		return err
	case m.Job != r.manifest.Job:
		return fmt.Errorf("%s is from another run than the rest of %s; keep each run in a folder of its own", path, r.dir)
	case m.process == nil && m.Problem != "" && !slices.Contains(r.problems, words.Printable(m.Problem)):
		r.problems = append(r.problems, words.Printable(m.Problem))
	case m.process != nil:
		r.members = append(r.members, m)
		return m.checkParts()
	}
	return nil
}

func (r *recording) check() error {
	if len(r.members) == 0 {
		why := "no rank has returned from MPI_Init, or the folder lacks the files rank-*.json"
		return fmt.Errorf("%s holds no MPI calls: %s", r.dir, append(r.problems, why)[0])
	}
	slices.SortStableFunc(r.members, func(a, b *member) int { return cmp.Compare(a.process.Rank, b.process.Rank) })
	// A host's folder may be given beside the merged copy.
	r.members = slices.CompactFunc(r.members, func(a, b *member) bool { return filepath.Base(a.path) == filepath.Base(b.path) })
	for i, b := range r.members[1:] {
		switch a := r.members[i]; {
		case a.process.Size != b.process.Size:
			return fmt.Errorf("%s is of a job of %s, and %s of one of %d; record one MPI program at a time",
				a.path, words.Count(a.process.Size, "rank"), b.path, b.process.Size)
		case a.process.Rank == b.process.Rank:
			return fmt.Errorf("%s and %s are both rank %d of %d, so each process ran as a job of its own; use the launcher of the program's own MPI",
				a.path, b.path, a.process.Rank, a.process.Size)
		}
	}
	return nil
}
