package mpiuse

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/mpistalls/mpistalls/internal/words"
)

// After a restart SWIFT numbers its files from 1 again, so a file's step less
// the number in its name is the step that its run started from.
func (p *part) origin() int { return p.step - p.file.named }

// A slot is a number in the file names of one folder.
type slot struct {
	folder string
	named  int
}

func (p *part) slot() slot { return slot{filepath.Dir(p.file.name), p.file.named} }

// sortOutRestarts drops the files of steps that were run again after a
// restart, and names the files whose fellows a restart overwrote.
func (l *Logs) sortOutRestarts() {
	newest := map[slot]int{}
	for _, parts := range l.ordinary {
		for _, p := range parts {
			if p.file.sampled {
				newest[p.slot()] = max(newest[p.slot()], p.origin())
			}
		}
	}
	var redone, orphaned []string
	for _, step := range slices.Sorted(maps.Keys(l.ordinary)) {
		fresh, stale := splitByRestart(l.ordinary[step])
		for _, p := range stale {
			redone = append(redone, filepath.Base(p.file.name))
		}
		for _, p := range fresh {
			if p.file.sampled && p.origin() >= 0 && p.origin() < newest[p.slot()] {
				l.overwritten[step] = true
				orphaned = append(orphaned, filepath.Base(p.file.name))
			}
		}
		l.ordinary[step] = fresh
	}
	if redone != nil {
		l.note("Stale files were left out, because a restart ran their steps again: %s.", words.Some(redone, fewNames))
	}
	if orphaned != nil {
		l.note("Stale files from before a restart: %s. It overwrote other ranks' files of the same steps, so some requests there have no partner.", words.Some(orphaned, fewNames))
	}
}

// Overwritten reports whether a restart overwrote some ranks' files of a step.
func (l *Logs) Overwritten(step int) bool { return l.overwritten[step] }

// splitByRestart sets apart the files of a step that a later restart wrote again.
// Unless that restart replaced every one of them, all stay, and reading the step
// reports the clash.
func splitByRestart(parts []*part) (fresh, stale []*part) {
	latest := 0
	for _, p := range parts {
		if !p.file.sampled || p.origin() < 0 || p.slot().folder != parts[0].slot().folder {
			return parts, nil
		}
		latest = max(latest, p.origin())
	}
	rewritten := map[int32]int{}
	for _, p := range parts {
		if p.origin() < latest {
			stale = append(stale, p)
		} else {
			fresh = append(fresh, p)
			maps.Copy(rewritten, p.rows)
		}
	}
	for _, p := range stale {
		for rank := range p.rows {
			if _, ok := rewritten[rank]; !ok {
				return parts, nil
			}
		}
	}
	return fresh, stale
}
