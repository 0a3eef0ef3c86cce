package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// maxFindings is the most findings that the page lists.
const maxFindings = 200

type findingRow struct {
	finding.Finding
	Lost   string
	Share  int // of the longest finding's time, in percent
	Seen   string
	Folded bool // hidden until asked for
}

func findingRows(v *view.View) (rows []findingRow) {
	found := v.Report.Findings[:min(maxFindings, len(v.Report.Findings))]
	longest := traffic.Time(1)
	for _, f := range found {
		longest = max(longest, f.Time)
	}
	advised := map[string]bool{}
	for i, f := range found {
		row := findingRow{Finding: f, Lost: v.Step.Unit.Format(f.Time), Share: int(100 * float64(f.Time) / float64(longest)), Folded: i >= 5}
		if v.Step.Passes > 1 {
			row.Seen = fmt.Sprintf("in %d of %d passes; worst in pass %d", f.Passes, v.Step.Passes, f.Pass+1)
		}
		if advised[f.Advice] {
			row.Advice = ""
		}
		advised[f.Advice] = true
		rows = append(rows, row)
	}
	return rows
}

func trust(v *view.View) []string {
	lines := slices.Clone(v.Report.Trust)
	for _, note := range v.Report.Notes {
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

func setup(v *view.View) []fact {
	s := v.Step
	facts := []fact{
		{Name: "Step", Value: strconv.Itoa(s.Number)},
		{Name: "Ranks", Value: strconv.Itoa(s.Ranks)},
		{Name: "Hosts", Value: some(slices.Compact(slices.Sorted(slices.Values(s.Hosts))))},
		{Name: "Threshold", Value: s.Unit.Format(v.Report.Threshold)},
	}
	if s.Replay != nil {
		facts = append(facts, replayFacts(&s.Replay.Setup)...)
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return strings.TrimSpace(f.Value) == "" })
}

func replayFacts(s *traffic.Setup) []fact {
	var bindings []string
	for i, p := range s.Processes {
		bindings = append(bindings, fmt.Sprintf("%d: CPUs %s, %s", i, p.CPUs, words.Count(p.Threads, "thread")))
	}
	return []fact{
		{Name: "MPI", Value: s.MPI.Version},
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
