package experiment

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/internal/experiment/sweep"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// SweepProgress announces a launch.
func SweepProgress(p sweep.Progress) string {
	if p.Total == 0 {
		return "Probing: " + p.What
	}
	text := fmt.Sprintf("[%d/%d] %s", p.Done+1, p.Total, p.What)
	if left := p.Left.Round(time.Second); left > 0 {
		text += fmt.Sprintf(" (about %v left)", left)
	}
	return text
}

// A Sweep is sweep's report with its sentences.
type Sweep struct{ *sweep.Report }

// NewSweep fills in the sentences, and the lines to paste. instead says what
// matters to the input, in case that no setting does.
func NewSweep(report *sweep.Report, instead string) Sweep {
	r := Sweep{report}
	r.Verdict = r.verdict()
	if r.Winner == nil && !r.AllFailed || r.Gain != nil && r.Gain.Whole > 0 && r.Gain.Share < compare.DefaultTolerance {
		r.Verdict = strings.TrimSpace(r.Verdict + " " + instead)
	}
	if failure := r.Baseline().Failure; r.Winner != nil {
		r.JobScript, r.Parameters = paste(r.Winner.Settings, r.Winner.Setup, r.Baseline().Settings, cmp.Or(r.Recorded, r.program()))
	} else if failure != "" && !r.AllFailed {
		r.Verdict += fmt.Sprintf(" But the baseline failed once while screening: %s. Sweep with more --rounds to learn how often.", failure)
	}
	if r.OtherTraffic {
		r.Warnings = []string{"The set-ups replayed different traffic, so the ranking compares workloads too."}
	}
	return r
}

func (r Sweep) verdict() string {
	unsure := func(row sweep.Row) bool { return row.Change != nil && row.Change.Outcome == compare.TooFew }
	switch {
	case r.Futile:
		return fmt.Sprintf("No setting matters: even a perfect MPI would save only %s of this run.", percent(r.Hints.Reach))
	case r.AllFailed:
		return "Every set-up failed. Run 'mpistalls analyze' on one of the results to see why."
	case r.Confirmation == nil && slices.ContainsFunc(r.Ranking, unsure):
		return "Nothing beat the baseline, but some set-ups had too few passes to tell. Sweep with more --rounds, or on a quieter machine."
	case r.Confirmation == nil:
		return "There is no winner: no setting that was tried beat the baseline."
	}
	switch baseline, leader := r.Confirmation[0], r.Confirmation[1]; {
	case leader.Failure != "":
		return fmt.Sprintf("There is no winner: %s led, but failed in a fresh run: %s.", leader.Name, leader.Failure)
	case baseline.Failure != "":
		return fmt.Sprintf("Winner: %s. It finished all %d fresh runs, and the baseline failed: %s.", leader.Name, leader.Launches, baseline.Failure)
	case r.Winner != nil:
		return fmt.Sprintf("Winner: %s. In %s its %s was %s against the baseline's %s. %s",
			leader.Name, r.fresh(), r.Metric, value(*leader.Estimate), value(*baseline.Estimate), r.gain(r.Gain))
	case unsure(leader):
		return fmt.Sprintf("Too few passes to confirm %s. Sweep with a higher --confirm or --repeat.", leader.Name)
	default:
		return fmt.Sprintf("There is no winner: %s led, but %s did not confirm it. Its %s was %s against the baseline's %s, which may be chance. "+
			"To add launches, repeat the command with a higher --confirm and -o %s.", leader.Name, r.fresh(), r.Metric, value(*leader.Estimate), value(*baseline.Estimate), r.Dir)
	}
}

func (r Sweep) fresh() string {
	if r.OnProgram {
		return "runs of the real program"
	}
	return "fresh runs"
}

// program stands in for the program of a user who swept a benchmark.
func (r Sweep) program() *traffic.Setup {
	if r.Benched == nil {
		return nil
	}
	return &traffic.Setup{Command: []string{"./program"}}
}

// whole names what gains are a share of.
func (r Sweep) whole() string {
	if r.Recorded != nil {
		return "run"
	}
	return "step"
}

func (r Sweep) gain(g *sweep.Gain) string {
	format := traffic.Nanoseconds.Format
	switch {
	case g == nil:
		return "Confirm it on your own program."
	case g.Time <= 0:
		return "The span is no shorter."
	case g.Whole == 0:
		return fmt.Sprintf("That saves %s. The log does not say how long a real step takes.", format(g.Time))
	}
	return fmt.Sprintf("That saves %s, which is %s of the %s's %s.", format(g.Time), percent(g.Share), r.whole(), format(g.Whole))
}

// percent keeps one digit of a share that would round to nothing.
func percent(share float64) string {
	decimals := 1
	if size := math.Abs(100 * share); size > 0 && size < 0.1 {
		decimals = int(math.Ceil(-math.Log10(size)))
	}
	return fmt.Sprintf("%.*f%%", decimals, 100*share)
}

// Write prints the report, with the lines to paste last.
func (r Sweep) Write(w io.Writer, style Style) error {
	var b bytes.Buffer
	style.Paragraph(&b, r.Verdict)
	style.Table(&b, r.table("set-up", r.Ranking))
	style.Table(&b, r.table(r.fresh(), r.Confirmation))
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
		where += fmt.Sprintf(" They include %s from an earlier start.", words.Count(r.Reused, "run"))
	}
	if r.Pace == traffic.PaceASAP {
		where += " They time the messages alone; --pace causal predicts the whole step."
	}
	if r.Recorded != nil && r.Winner != nil && !r.OnProgram {
		where += " They are replays. To confirm a setting on the program itself, sweep with --program."
	}
	style.Paragraph(&b, where)
	style.Lines(&b, "In the job script:", r.JobScript)
	style.Lines(&b, "In SWIFT's parameter file, within any Scheduler section that it has:", r.Parameters)
	return flush(w, &b)
}

// widestName keeps a set-up of several variables from pushing the figures off the screen.
const widestName = 60

func (r Sweep) table(heading string, rows []sweep.Row) [][]string {
	table := [][]string{{heading, "launches", r.Metric, "against the baseline", "saves of the " + r.whole(), ""}}
	for _, row := range rows {
		cells := []string{words.Elide(row.Name, widestName), fmt.Sprint(row.Launches), "failed", "", "", ""}
		if row.Estimate != nil {
			cells[2] = estimate(*row.Estimate)
		}
		if row.Change != nil {
			cells[3], cells[5] = change(*row.Change), string(row.Change.Outcome)
		} else if row.Baseline {
			cells[3] = "the baseline"
		}
		if g := row.Gain; g != nil && g.Whole > 0 {
			cells[4] = percent(g.Share)
		}
		table = append(table, cells)
	}
	for i := 0; r.Benched != nil && i < len(table); i++ {
		table[i] = slices.Delete(table[i], 4, 5) // A benchmark is no share of anything.
	}
	return table
}
