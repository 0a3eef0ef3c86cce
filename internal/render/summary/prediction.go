package summary

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis/predict"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// WritePrediction sets replays in call order beside their recording. A blank line follows.
func WritePrediction(w io.Writer, p predict.Prediction) error {
	mpi, failed := p.Library, p.Failed
	format, what := traffic.Nanoseconds.Format, "the run"
	if p.Step != nil {
		what = fmt.Sprintf("step %d", *p.Step)
	}
	var text string
	switch {
	case p.Hung && failed:
		text = "The replay hung, as the recording did."
	case p.Hung:
		text = "The recording hung, and the replay did not. The calls that it was stuck in finish under this set-up."
	case failed:
		text = "The recording finished, and the replay did not."
	case p.LostOrder():
		text = "There is no prediction. Under this set-up the threads cannot keep their recorded order. Replay again with --unordered."
	case p.GaveUp > 0:
		text = fmt.Sprintf("There is no prediction. Under this set-up the program would take its messages in another order, and the replay gave up %s.",
			words.Count(p.GaveUp, "wait"))
	default:
		text = fmt.Sprintf("Under this set-up%s, %s takes %s (%s to %s). It took %s when it was recorded. %s",
			changes(p.Origin), what, format(p.Time), format(p.Low), format(p.High), format(p.Span), difference(p))
	}
	out := wrap("", text, 4)
	add := func(name, text string) { out = append(out, wrap(label(name), text, 3)...) }
	if mpi != p.MPI {
		add("MPI", fmt.Sprintf("recorded on %s, replayed on %s", words.Printable(p.MPI), mpi))
	}
	if p.Runs > 1 {
		add("Runs", fmt.Sprintf("The time is the median of %d. The analysis is of the last.", p.Runs))
	}
	if p.Cut {
		add("Note", "The recording did not finish. The replay stops where the first rank's records do.")
	}
	if p.Reorders() && !failed {
		add("Note", "The program takes messages as they come, with a task scheduler or threads. Under another set-up it would reorder its work, and a replay cannot.")
	}
	if p.Contended > 0 && !failed {
		add("Note", "More threads than cores wait in MPI, so the operating system decides the time. For a narrow range, give each thread a core.")
	}
	if p.Unordered && !failed {
		add("Note", "Each thread went at its own pace. Its waits for other threads were kept as they were recorded.")
	}
	if p.Removed > 0 {
		add("Note", fmt.Sprintf("The late work was left out. If the ranks had to share it, add %s.", format(p.Removed)))
	}
	if len(p.Skipped) > 0 {
		add("Skipped", skipped(p.Skipped))
	}
	return write(w, append(out, ""))
}

func changes(o predict.Origin) (text string) {
	for i, cause := range o.Without {
		text += []string{", without ", " or "}[min(i, 1)] + words.Printable(string(cause))
	}
	if o.Speed != 1 {
		text += fmt.Sprintf(", with computing %g times as fast", o.Speed)
	}
	return text
}

func difference(p predict.Prediction) string {
	switch change := 100 * (float64(p.Time)/float64(max(1, p.Span)) - 1); {
	case p.Span < p.Low:
		return fmt.Sprintf("That is %.0f%% more time.", change)
	case p.Span > p.High:
		return fmt.Sprintf("That is %.0f%% less time.", -change)
	}
	return "That lies within the predicted range."
}

func skipped(calls map[string]predict.Skipped) string {
	names := slices.SortedFunc(maps.Keys(calls), func(a, b string) int { return cmp.Or(cmp.Compare(calls[b].Time, calls[a].Time), strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%s, %s)", words.Printable(name), words.Count(calls[name].Calls, "call"), traffic.Nanoseconds.Format(calls[name].Time))
	}
	return "These calls were not made, and their time was kept: " + words.Some(names, 4) + "."
}
