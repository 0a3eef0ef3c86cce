package sweep

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Report is the outcome of a sweep. Its JSON form is part of the user
// interface. Times are in nanoseconds.
type Report struct {
	Format int    `json:"format"`
	Metric string `json:"metric"`
	Pace   string `json:"pace"`
	Dir    string `json:"dir"`
	// Reused counts the runs that an earlier start of this sweep had made.
	Reused int `json:"reused"`
	// Ranking holds every set-up as it screened: the best first, failures last.
	Ranking []Row `json:"ranking"`
	// Confirmation holds the fresh runs of the baseline and the leader, if one led.
	Confirmation []Row  `json:"confirmation"`
	Winner       *Row   `json:"winner"`
	Gain         *Gain  `json:"gain"` // of the winner, if the baseline finished too
	AllFailed    bool   `json:"all_failed"`
	Verdict      string `json:"verdict"`
	// JobScript and Parameters are the lines that give SWIFT the winner's set-up.
	JobScript  []string `json:"job_script"`
	Parameters []string `json:"swift_parameters"`
	Warnings   []string `json:"warnings"`

	metric compare.Metric
}

// A Gain is what the winner takes off the span.
type Gain struct {
	Time traffic.Time `json:"time"`
	// Whole is the real step's time, or the baseline's span if that is longer. Share is
	// Time over Whole. Both are 0 if the step's time is unknown.
	Whole traffic.Time `json:"whole"`
	Share float64      `json:"share"`
}

// A Row is one set-up's figures.
type Row struct {
	Name     string   `json:"name"`
	Settings Settings `json:"settings"`
	Baseline bool     `json:"baseline"`
	MPI      string   `json:"mpi"`
	// Dir is a folder of its results, which compare takes as a side.
	Dir      string            `json:"dir"`
	Launches int               `json:"launches"`
	Failure  string            `json:"failure,omitempty"`
	Estimate *compare.Estimate `json:"estimate,omitempty"`
	Change   *compare.Change   `json:"change,omitempty"` // from the baseline
}

func (s *sweeper) rank(trials []*trial) *Report {
	baseline := trials[0]
	r := &Report{Format: 1, Metric: s.metric.Name, Dir: s.store.dir, metric: s.metric}
	failed := slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.Failure() == "" })
	order := s.ordered(trials)
	for _, t := range slices.Concat(order, failed) {
		r.Ranking = append(r.Ranking, s.row(runsDir, t, baseline, 1/float64(len(trials)-1)))
	}
	if len(order) > 0 {
		first := order[0].Launches[0].Setup
		r.Pace = first.Flags["pace"]
		if slices.ContainsFunc(order, func(t *trial) bool { return t.Launches[0].Setup.Traffic != first.Traffic }) {
			r.Warnings = append(r.Warnings, "The set-ups replayed different traffic, so the ranking compares workloads too.")
		}
	}
	return r
}

func (s *sweeper) row(part string, t, baseline *trial, share float64) Row {
	row := Row{Name: t.Name, Settings: append(Settings{}, t.settings...), Baseline: t == baseline, Failure: t.Failure(),
		MPI: t.Launches[0].Setup.MPI.Version, Dir: filepath.Join(s.store.dir, part, t.settings.folder()), Launches: len(t.Launches)}
	if row.Failure != "" {
		return row
	}
	e, _ := s.metric.Estimate(t.Side)
	row.Estimate = &e
	if t != baseline && baseline.Failure() == "" {
		c := s.metric.Change(baseline.Side, t.Side, share, compare.DefaultTolerance)
		row.Change = &c
	}
	return row
}

// Write prints the report, with the lines to paste last.
func (r *Report) Write(w io.Writer, style compare.Style) error {
	var b bytes.Buffer
	style.Table(&b, r.table("set-up", r.Ranking))
	style.Table(&b, r.table("fresh runs", r.Confirmation))
	for _, row := range r.Ranking {
		if row.Failure != "" {
			style.Paragraph(&b, fmt.Sprintf("%s failed: %s", row.Name, row.Failure))
		}
	}
	for _, warning := range r.Warnings {
		style.Paragraph(&b, "Warning: "+warning)
	}
	where := fmt.Sprintf("The results are in %s.", r.Dir)
	if r.Reused > 0 {
		where += fmt.Sprintf(" An earlier start gave %s.", words.Count(r.Reused, "run"))
	}
	if r.Pace == "asap" {
		where += " They time the messages alone; --pace causal predicts the whole step."
	}
	style.Paragraph(&b, where)
	style.Paragraph(&b, r.Verdict)
	writeLines(&b, style, "In the job script:", r.JobScript)
	writeLines(&b, style, "In SWIFT's parameter file, within any Scheduler section that it has:", r.Parameters)
	_, err := w.Write(bytes.TrimSuffix(b.Bytes(), []byte("\n")))
	return err
}

func (r *Report) table(heading string, rows []Row) [][]string {
	table := [][]string{{heading, "launches", r.Metric, "against the baseline", ""}}
	for _, row := range rows {
		value, change, outcome := "failed", "", ""
		if row.Estimate != nil {
			value = r.metric.Describe(*row.Estimate)
		}
		if row.Change != nil {
			change, outcome = row.Change.String(), string(row.Change.Outcome)
		}
		if row.Baseline {
			change = "the baseline"
		}
		table = append(table, []string{row.Name, fmt.Sprint(row.Launches), value, change, outcome})
	}
	return table
}

// writeLines indents the lines only in Markdown, because indentation matters to YAML.
func writeLines(b *bytes.Buffer, style compare.Style, heading string, lines []string) {
	if len(lines) == 0 {
		return
	}
	style.Paragraph(b, heading)
	for line := range strings.Lines(strings.Join(lines, "\n") + "\n") {
		if style == compare.Markdown {
			b.WriteString("    ")
		}
		b.WriteString(line)
	}
	b.WriteString("\n")
}
