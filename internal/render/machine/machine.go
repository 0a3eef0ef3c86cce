// Package machine writes what bench measured: first what a user should know, then the tables.
package machine

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Report is a result with its findings in words. Its JSON form is part of the user interface.
type Report struct {
	*bench.Result
	Summary  []string  `json:"summary"`
	Findings []Finding `json:"findings"`
}

// A Finding has its sentences beside its figures.
type Finding struct {
	bench.Finding
	Evidence string `json:"evidence"`
	Advice   string `json:"advice,omitempty"`
}

// NewReport puts a result into words.
func NewReport(r *bench.Result) *Report {
	report := &Report{Result: r, Findings: []Finding{}}
	report.Summary = report.summary()
	for _, f := range r.Findings() {
		evidence, advice := report.explain(f)
		report.Findings = append(report.Findings, Finding{f, evidence, advice})
	}
	return report
}

// Title says what was measured.
func (r *Report) Title() string {
	where := words.Count(len(r.Hosts()), "host")
	if len(r.Hosts()) == 1 {
		where = r.Hosts()[0]
	}
	return fmt.Sprintf("%s (%s), %s on %s", r.Setup.MPI.Version, cmp.Or(r.Setup.Carrier(), "transport unknown"),
		words.Count(len(r.Setup.Processes), "rank"), where)
}

// Failure says why a job could not go on.
func Failure(f bench.Failure) string {
	if f.Error != "" {
		return fmt.Sprintf("MPI failed during %s: %s.", f.During, strings.TrimSuffix(f.Error, "."))
	}
	return fmt.Sprintf("The job hung during %s: nothing finished for %s.", f.During, duration(f.Hung))
}

func (r *Report) summary() []string {
	lines := []string{}
	if r.Failure != nil {
		lines = append(lines, Failure(*r.Failure)+" The tests after it are missing.")
	}
	for _, suffix := range []string{"", bench.Local} {
		var facts []string
		var where string
		if t := r.Test(bench.Latency + suffix); t != nil {
			row := t.Headline()
			facts, where = append(facts, fmt.Sprintf("%s take %s one way", words.Bytes(row.Size), duration(row.P50))), r.where(t.Name)
		}
		if t := r.Test(bench.Bandwidth + suffix); t != nil {
			row := t.Headline()
			facts, where = append(facts, fmt.Sprintf("messages of %s flow at %s", words.Bytes(row.Size), rate(row.BytesPerSecond))), r.where(t.Name)
		}
		if facts != nil {
			lines = append(lines, sentence(where, strings.Join(facts, ", and ")))
		}
	}
	if r.Test(bench.PairLatency) == nil && r.Test(bench.PairBandwidth) == nil {
		return lines
	}
	if len(r.Hosts()) < bench.LeastHosts {
		return append(lines, "Two hosts have one link, so it cannot stand out. Use three or more to find a slow one.")
	}
	if found := r.Result.Findings(); len(found) == 0 || found[0].Kind != bench.SlowHost && found[0].Kind != bench.SlowLink {
		lines = append(lines, fmt.Sprintf("No host or link stands out among the %s.", words.Count(len(r.Hosts())*(len(r.Hosts())-1)/2, "pair")))
	}
	return lines
}

// where names a test's path, if the job has two kinds.
func (r *Report) where(test string) string {
	switch {
	case len(r.Hosts()) == 1:
		return ""
	case strings.HasSuffix(test, bench.Local):
		return "within a host"
	}
	return "between hosts"
}

func sentence(where, text string) string {
	if where != "" {
		text = where + ", " + text
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// Write prints the report. Of many tests, it shows only some sizes.
func (r *Report) Write(w io.Writer, style experiment.Style) error {
	const few = 4
	var b bytes.Buffer
	style.Paragraph(&b, r.Title())
	for _, line := range r.Summary {
		style.Paragraph(&b, line)
	}
	for _, f := range r.Findings {
		style.Item(&b, f.Evidence, f.Advice)
	}
	if len(r.Findings) > 0 {
		b.WriteString("\n")
	}
	for _, table := range r.Tables(len(r.Tests) <= few) {
		style.Paragraph(&b, table.Caption)
		style.Table(&b, table.Rows)
	}
	_, err := w.Write(bytes.TrimSuffix(b.Bytes(), []byte("\n")))
	return err
}

func duration(t traffic.Time) string { return traffic.Nanoseconds.Format(t) }
