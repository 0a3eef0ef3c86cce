package experiment

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/kballard/go-shellquote"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/reduce"
	"github.com/mpistalls/mpistalls/internal/launch"
	"github.com/mpistalls/mpistalls/internal/render/csource"
	"github.com/mpistalls/mpistalls/internal/render/plots"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/render/swiftout"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Reduction writes reduce's folder and messages. It is a reduce.Writer.
type Reduction struct {
	*reduce.Options
	C         csource.Options // the trials' settings, for the C program
	KeepNames bool            // leave host names and paths in the report

	findings []finding.Finding // of the run that was plotted
	plotted  bool
}

// Log writes small.dat.
func (r *Reduction) Log(w io.Writer, small *traffic.Step) error {
	pass, _ := small.Pass(0) // which is in memory
	return swiftout.Write(w, small, pass)
}

// Trial writes the program of a trial that is recorded.
func (r *Reduction) Trial(w io.Writer, small *traffic.Step) error {
	return csource.WriteShort(w, small, r.C, csource.CheckNone)
}

// Program writes stall.c. Only the long form checks payloads, or sends over 2 GiB.
func (r *Reduction) Program(w io.Writer, small *traffic.Step, cause finding.Cause) error {
	o, check := r.C, csource.CheckStall
	limit, span := r.While.LeastTime()
	if o.Threshold, o.CountBacklog = cmp.Or(limit, r.Threshold), true; cause == finding.Hang {
		check = csource.CheckHang
	} else if span {
		check = csource.CheckSpan
	}
	if cause != finding.Corrupt {
		if err := csource.WriteShort(w, small, o, check); !errors.Is(err, csource.ErrTooLarge) || small.Program != nil {
			return err
		}
	}
	return csource.Write(w, small, o)
}

// Plot draws a run that stalled, and keeps its findings for the summary.
func (r *Reduction) Plot(path string, measured *traffic.Step) error {
	report, err := prose.Analyze(measured, analysis.Options{Threshold: r.Threshold})
	if err != nil {
		return err
	}
	r.findings, r.plotted = report.Findings, true
	return plots.WriteFile(path, plots.Timeline, measured, report)
}

//go:embed reduce.md.tmpl
var summaryText string

// Whatever comes from a user or a log stands in an indented block, where Markdown leaves it alone.
var summaryTemplate = template.Must(template.New("summary").Funcs(template.FuncMap{
	"time": traffic.Nanoseconds.Format, "line": words.Printable, "size": size, "tally": tally,
	"comma": func(n int) string { return humanize.Comma(int64(n)) },
	"bytes": func(n int64) string { return humanize.Bytes(uint64(n)) },
}).Parse(summaryText))

// Summary writes README.md.
func (r *Reduction) Summary(w io.Writer, result *reduce.Result) error {
	var clean *scrubber
	if !r.KeepNames {
		clean = newScrubber(result.Hosts)
	}
	args := clean.args(launch.Shareable(r.Args))
	command := slices.Concat([]string{"mpistalls", "replay", reduce.LogFile, "-o", "result", "--fail-if", r.While.String()}, args)
	if result.Step.Program != nil {
		command = slices.Concat([]string{"mpistalls", "record", "-n", fmt.Sprint(result.Small.Ranks), "-o", "result"}, args, []string{"--", "./stall"})
	}
	return summaryTemplate.Execute(w, map[string]any{"R": result, "While": r.While.String(), "Command": shellquote.Join(command...),
		"Plotted": r.plotted, "Named": r.KeepNames, "Setup": describeSetup(result.Setup, clean), "Findings": describeFindings(r.findings, result.Cause, clean)})
}

func size(s reduce.Size) string {
	var parts []string
	if s.Messages > 0 {
		parts = append(parts, words.Count(s.Messages, "message"))
	}
	if s.Collectives > 0 {
		parts = append(parts, words.Count(s.Collectives, "collective"))
	}
	return english.WordSeries(parts, "and") + " on " + words.Count(s.Ranks, "rank")
}

func tally(t reduce.Tally) string { return fmt.Sprintf("%d of %s", t.Hits, words.Count(t.Runs, "run")) }

// ReduceProgress writes a line for each cut, and one now and then between cuts.
// Lines, unlike a bar, also suit a batch job's output file.
func ReduceProgress(w io.Writer) func(reduce.Progress) {
	const longestSilence = 10 * time.Second
	began := time.Now()
	var last time.Time
	var cause finding.Cause
	return func(p reduce.Progress) {
		if p.Cause != cause {
			cause = p.Cause
			fmt.Fprintf(w, "Keeping the cause %s; --cause picks another.\n", cause)
		}
		if p.Change != "" || time.Since(last) > longestSilence {
			last = time.Now()
			fmt.Fprintf(w, "%6s  trial %-4d %-18s %s\n", time.Since(began).Round(time.Second), p.Trials, cmp.Or(p.Change, "running"), size(p.Best))
		}
	}
}

// Conclude says what came of it. The error says what is amiss, if anything.
func (r *Reduction) Conclude(w io.Writer, result *reduce.Result) error {
	did := fmt.Sprintf("Reduced %s to %s", size(result.Full), size(result.Small))
	if result.Full == result.Small {
		did = "Cut nothing from " + size(result.Full)
	}
	fmt.Fprintf(w, "%s in %s", did, words.Count(result.Trials, "trial"))
	if result.Resumed > 0 {
		fmt.Fprintf(w, " (%d from the last attempt)", result.Resumed)
	}
	if fmt.Fprintf(w, ".\nThe full traffic stalled in %s", tally(result.FullRate)); result.Cause != "" {
		fmt.Fprintf(w, ", with the cause %s", result.Cause)
	}
	if rate := result.SmallRate; rate.Runs > 0 {
		fmt.Fprintf(w, ".\nThe small traffic reproduces it in %d of %s", rate.Hits, words.Count(rate.Runs, "fresh run"))
	}
	fmt.Fprintf(w, ".\nThe report is in %s; start with its %s.\n", r.Dir, reduce.SummaryFile)
	switch {
	case errors.Is(result.Stopped, reduce.ErrBudget):
		fmt.Fprintln(w, "The time budget ran out; run the same command to go on.")
	case result.Stopped != nil:
		return errors.New("interrupted; run the same command to go on")
	case result.SmallRate.Hits == 0 && r.Patient != nil:
		return errors.New("given more time the small traffic finishes, so this is a stall and no hang; reduce it in a new folder, with a limit such as --while 'stalls.max>1s'")
	case result.SmallRate.Hits == 0:
		return errors.New("the small traffic no longer stalls; try again in a new folder, with a limit further above the machine's noise")
	}
	return nil
}

func describeSetup(s *traffic.Setup, clean *scrubber) []string {
	if s == nil {
		return nil
	}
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
	}
	if flags != nil {
		lines = append(lines, "Flags:      "+strings.Join(flags, " "))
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

// describeFindings gives those of the cause that was kept, or else the first.
func describeFindings(findings []finding.Finding, cause finding.Cause, clean *scrubber) (lines []string) {
	for _, f := range findings {
		if (cause == "" || f.Cause == cause) && len(lines) < 3 {
			lines = append(lines, fmt.Sprintf("%s on rank %d: %s", f.Cause, f.Rank, clean.text(f.Evidence)))
		}
	}
	return lines
}
