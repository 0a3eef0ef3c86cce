package mpiuse

import (
	"maps"
	"path/filepath"
	"slices"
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
		latest := map[string]int{}
		for _, p := range l.ordinary[step] {
			if folder := p.slot().folder; p.file.sampled {
				latest[folder] = max(latest[folder], p.origin())
			}
		}
		l.ordinary[step] = slices.DeleteFunc(l.ordinary[step], func(p *part) bool {
			switch {
			case !p.file.sampled || p.origin() < 0:
			case p.origin() < latest[p.slot().folder]:
				redone = append(redone, filepath.Base(p.file.name))
				return true
			case p.origin() < newest[p.slot()]:
				orphaned = append(orphaned, filepath.Base(p.file.name))
			}
			return false
		})
	}
	if redone != nil {
		l.note("Stale files were left out, because a restart ran their steps again: %s.", some(redone))
	}
	if orphaned != nil {
		l.note("Stale files from before a restart, which overwrote other ranks' files of their steps, so some of their requests have no partner: %s.", some(orphaned))
	}
}
