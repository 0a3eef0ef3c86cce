package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

func trust(r *analysis.Report) []string {
	lines := slices.Clone(r.Trust)
	for _, note := range r.Notes {
		if !slices.Contains(lines, note) {
			lines = append(lines, note)
		}
	}
	return lines
}

// A fact is a line of the set-up.
type fact struct {
	Name, Value string
	Code        bool
}

func setup(run *view.Run) []fact {
	r, s := run.Report, cmp.Or(run.Step, &traffic.Step{})
	facts := []fact{
		{Name: "Ranks", Value: strconv.Itoa(r.Ranks)},
		{Name: "Hosts", Value: some(slices.Compact(slices.Sorted(slices.Values(s.Hosts))))},
		{Name: "Threshold", Value: r.Unit.Format(r.Threshold)},
	}
	if setup := s.Setup(); setup != nil {
		facts = append(facts, setupFacts(setup)...)
	}
	return known(facts)
}

func known(facts []fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return strings.TrimSpace(f.Value) == "" })
}

func setupFacts(s *traffic.Setup) []fact {
	var bindings []string
	for i, p := range s.Processes {
		bindings = append(bindings, fmt.Sprintf("%d: CPUs %s, %s", i, p.CPUs, words.Count(p.Threads, "thread")))
	}
	return []fact{
		{Name: "MPI", Value: s.MPI.Version},
		{Name: "Transport", Value: s.Carrier()},
		{Name: "Library", Value: s.MPI.Path, Code: true},
		{Name: "Processes", Value: some(bindings)},
		{Name: "Command", Value: shellquote.Join(launch.Shareable(s.Command)...), Code: true},
		{Name: "Flags", Value: assignments(s.Flags, " "), Code: true},
		{Name: "Environment", Value: assignments(s.Environment, "\n"), Code: true},
		{Name: "Started", Value: s.Started.Format("2006-01-02 15:04:05 MST")},
		{Name: "mpistalls", Value: s.Version},
	}
}

func assignments(values map[string]string, separator string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, name+"="+values[name])
	}
	return strings.Join(all, separator)
}

// some lists the first few items, and counts the rest.
func some(items []string) string {
	const limit = 8
	if len(items) > limit {
		return strings.Join(items[:limit], "; ") + fmt.Sprintf("; and %d more", len(items)-limit)
	}
	return strings.Join(items, "; ")
}
