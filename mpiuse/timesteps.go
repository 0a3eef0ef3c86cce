package mpiuse

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/words"
)

// chooseTimesteps picks from one folder's files the one that SWIFT wrote. Old
// versions put the number of threads in its name.
func (l *Logs) chooseTimesteps(files []string, stem string) []string {
	var exact, numbered, renamed []string
	for _, path := range files {
		name, isText := strings.CutSuffix(plainName(path), ".txt")
		rest, isNamed := strings.CutPrefix(name, stem)
		switch _, err := strconv.Atoi(strings.TrimPrefix(rest, "_")); {
		case !isText || !isNamed && !strings.HasPrefix(name, "timesteps"):
		case rest == "":
			exact = append(exact, path)
		case err == nil:
			numbered = append(numbered, path)
		default:
			renamed = append(renamed, path)
		}
	}
	switch {
	case exact != nil:
		return exact
	case numbered != nil:
		return numbered
	case renamed != nil:
		l.note("The steps' wall-clock times are unknown; if %s is from this run, rename it %s.txt.", renamed[0], stem)
	}
	return nil
}

// readTimesteps leaves out a step on which files disagree, lest it get another run's times.
func (l *Logs) readTimesteps(paths []string) {
	all, disputed := map[int]Timestep{}, map[int]bool{}
	for _, path := range paths {
		for step, t := range l.timestepsIn(path) {
			if other, seen := all[step]; seen && other != t {
				disputed[step] = true
			}
			all[step] = t
		}
	}
	maps.DeleteFunc(all, func(step int, _ Timestep) bool { return disputed[step] })
	if l.Run.Timesteps = all; len(disputed) > 0 {
		l.note("%s disagree, so they hold different runs; give one run at a time.", words.Some(paths, fewNames))
	}
}

// timestepsIn goes by the header's names, since the columns differ between versions.
func (l *Logs) timestepsIn(path string) map[int]Timestep {
	steps, bad := map[int]Timestep{}, 0
	var names []string
	for line := range lines(path, MaxText) {
		f := cells(line)
		if len(f) == 0 {
			continue
		} else if f[0][0] < '0' || f[0][0] > '9' {
			l.Run.Ranks = cmp.Or(l.Run.Ranks, ranksIn(line))
			if lower := bytes.ToLower(line); bytes.Contains(lower, []byte("wall-clock")) {
				names = cells([]byte(oneWordEach.Replace(strings.Join(cells(lower), " "))))
			}
			continue
		}
		cell := func(name string) string {
			if i := slices.Index(names, name); i >= 0 && len(f) == len(names) {
				return f[i]
			}
			return "?"
		}
		t := Timestep{Wall: milliseconds(cell("wall-clock")), Dead: milliseconds(cell("dead")), Other: milliseconds(cell("props")) > 0}
		if step, ok := integer([]byte(cell("step"))); ok && t.Wall >= 0 && (t.Dead >= 0 || !slices.Contains(names, "dead")) {
			steps[int(step)] = t
		} else {
			bad++
		}
	}
	if bad > 0 {
		l.note("%s has %s that cannot be read under SWIFT's header, so some wall-clock times are unknown.", path, words.Count(bad, "row"))
	}
	return steps
}

// oneWordEach gives the header a word for each number of a row.
var oneWordEach = strings.NewReplacer("#", "", " time [ms]", "", "time-bins", "least most")

// milliseconds returns -1 unless s is a number.
func milliseconds(s string) time.Duration {
	v, err := strconv.ParseFloat(s, 64)
	if err != nil || !(v >= 0 && v < 1e12) {
		return -1
	}
	return time.Duration(v*1e6 + 0.5)
}
