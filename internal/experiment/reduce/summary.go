package reduce

import (
	_ "embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

//go:embed summary.md.tmpl
var summaryText string

// Whatever comes from a user or a log stands in an indented block, where Markdown leaves it alone.
var summaryTemplate = template.Must(template.New("summary").Funcs(template.FuncMap{
	"time":  traffic.Nanoseconds.Format,
	"comma": func(n int) string { return humanize.Comma(int64(n)) },
	"bytes": func(n int64) string { return humanize.Bytes(uint64(n)) },
	"line":  printable,
}).Parse(summaryText))

type summary struct {
	*Result
	Step           int
	While, Command string
	Setup          []string // lines
	Messages       []string // lines
	More           int      // messages that are not listed
	Findings       []string // lines
	Fresh          []*analysis.Report
	Plotted, Named bool
	Unlike         []string // settings that the C program does not follow
}

func (r *reduction) writeSummary(w io.Writer) error {
	var clean *scrubber
	if !r.KeepNames {
		clean = newScrubber(slices.AppendSeq(slices.Clone(r.Hosts), maps.Keys(r.evidence.hosts)))
	}
	args := slices.Concat([]string{"mpistalls", "replay", LogFile, "-o", "result", "--fail-if", r.While.String()}, clean.args(launch.Shareable(r.ReplayArgs)))
	s := summary{Result: &r.Result, Step: r.full.Number, While: r.While.String(), Command: shellquote.Join(args...),
		Fresh: r.evidence.fresh, Plotted: r.evidence.shown != nil, Named: r.KeepNames}
	s.Messages, s.More = r.listMessages()
	if setup := r.evidence.setup; setup != nil {
		s.Setup, s.Unlike = describeSetup(setup, clean), unlike(setup)
	}
	if s.Plotted {
		s.Findings = describeFindings(r.evidence.shown.Findings, r.Result.Cause, clean)
	}
	return summaryTemplate.Execute(w, s)
}

func (r *reduction) listMessages() (lines []string, more int) {
	const most = 12
	best := r.search.best()
	ranks := best.ranks()
	for _, m := range best[:min(most, len(best))] {
		lines = append(lines, fmt.Sprintf("rank %d to %d, subtype %s, tag %d, %s", slices.Index(ranks, m.send.rank),
			slices.Index(ranks, m.recv.rank), r.full.Subtypes[m.subtype].Name, m.tag, words.Count(m.size, "byte")))
	}
	return lines, len(best) - len(lines)
}

func describeSetup(s *traffic.Setup, clean *scrubber) []string {
	var hosts, flags []string
	for _, p := range s.Processes {
		hosts = append(hosts, p.Host)
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	where := words.Count(len(s.Processes), "process") + " on " + words.Count(len(hosts), "host")
	if clean == nil {
		where += ": " + strings.Join(hosts, ", ")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Flags)) {
		flags = append(flags, name+"="+s.Flags[name])
	}
	lines := []string{
		"MPI:        " + s.MPI.Version + ", from " + clean.value(s.MPI.Path),
		"Job:        " + where,
		"mpistalls:  " + s.Version,
		"Flags:      " + strings.Join(flags, " "),
	}
	if len(s.Processes) > 0 {
		p := s.Processes[0]
		lines[1] += fmt.Sprintf("; the first has %s and %.3g cores", words.Count(p.Threads, "thread"), p.Cores)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		lines = append(lines, "Variable:   "+name+"="+clean.value(s.Environment[name]))
	}
	return lines
}

func unlike(s *traffic.Setup) (flags []string) {
	for name, followed := range map[string][]string{"pace": {"log", "asap"}, "model": {"pollers", "single"}, "window": {"0"}} {
		if value, ok := s.Flags[name]; ok && !slices.Contains(followed, value) {
			flags = append(flags, "--"+name+" "+value)
		}
	}
	if s.Folded {
		flags = append(flags, "--fold")
	}
	slices.Sort(flags)
	return flags
}

// describeFindings gives those of the cause that was kept, or else the first.
func describeFindings(findings []finding.Finding, cause finding.Cause, clean *scrubber) (lines []string) {
	for _, f := range findings {
		if (cause == "" || f.Cause == cause) && len(lines) < 3 {
			lines = append(lines, fmt.Sprintf("%s on rank %d: %s", f.Cause, f.Rank, clean.text(f.Evidence)))
		}
	}
	return lines
}

// printable keeps text on one line.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
