package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/internal/experiment/bench"
	"github.com/mpistalls/mpistalls/internal/words"
)

// A Table is a test's rows, under their heading.
type Table struct {
	Test, Caption string
	Rows          [][]string
}

// captions say what a test's times are.
var captions = map[string]string{
	bench.Latency:       "half of a round trip",
	bench.Bandwidth:     "time per message, with 64 in flight",
	bench.MessageRate:   "time per message of the slowest pair, with 64 in flight",
	bench.EagerLimit:    "does a send finish before its receive is posted?",
	bench.Progress:      "does one end finish while the other computes?",
	bench.MatchQueue:    "latency behind posted receives",
	bench.Unexpected:    "latency behind unexpected messages",
	bench.Threads:       "time per message that a thread sends to its own process",
	bench.FirstMessage:  "two messages each way with a peer",
	bench.Noise:         "overrun of 10 µs of computing, on each host's worst rank",
	bench.Congestion:    "latency alone, behind the pair's own bulk data, and beside that of other ranks",
	bench.PairLatency:   "half of a round trip",
	bench.PairBandwidth: "time per message, with 8 in flight",
}

// Tables returns one for each test. Unless they are to be whole, long ones lose rows.
func (r *Report) Tables(whole bool) (tables []Table) {
	const short, long = 6, 200
	for i := range r.Tests {
		t := &r.Tests[i]
		rows, caption := slices.Clone(t.Rows), r.Caption(t)
		most := map[bool]int{false: short, true: long}[whole]
		switch {
		case len(rows) == 0:
		case rows[0].Eager != nil || rows[0].Moves != nil:
			tables = append(tables, Table{t.Name, caption, answers(t)})
			continue
		case rows[0].Hosts != nil && len(rows) > most:
			slices.SortStableFunc(rows, func(a, b bench.Row) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(b.P50, a.P50)) })
			rows, caption = rows[:most], fmt.Sprintf("%s The worst %d of %d rows follow.", caption, most, len(rows))
		case t.BySize() && len(rows) > most && !whole && r.Setup.Flags["sizes"] == "":
			last := rows[len(rows)-1].Size
			rows = slices.DeleteFunc(rows, func(row bench.Row) bool { return row.Size != last && !slices.Contains(bench.UsualSizes, row.Size) })
		}
		tables = append(tables, Table{t.Name, caption, times(t, rows)})
	}
	return tables
}

// Caption names a test, and says what it timed and where.
func (r *Report) Caption(t *bench.Test) string {
	caption := t.Name
	switch {
	case len(t.Ranks) == 2 && len(r.Hosts()) > 1:
		caption += fmt.Sprintf(" (rank %d on %s, rank %d on %s)", t.Ranks[0], r.Setup.Processes[t.Ranks[0]].Host, t.Ranks[1], r.Setup.Processes[t.Ranks[1]].Host)
	case t.Pairs > 0:
		caption += " (" + words.Count(t.Pairs, "pair") + ")"
	}
	if t.Error != "" {
		return caption + ": not measured, because MPI did not start in a process of its own: " + t.Error
	}
	if caption += ": " + cmp.Or(captions[t.Family()], "one call, on its slowest rank"); !strings.HasSuffix(caption, "?") {
		caption += "."
	}
	if t.Cut {
		caption += " Larger sizes were left out, to save time or memory."
	}
	return caption
}

// answers has a line for each run of sizes with the same answer.
func answers(t *bench.Test) [][]string {
	heading := []string{"Computing", "From", "To", "Finishes"}
	var lines [][]string
	for i, row := range t.Rows {
		if i > 0 && t.Rows[i-1].Case == row.Case && t.Rows[i-1].Yes() == row.Yes() {
			lines[len(lines)-1][2] = words.Bytes(row.Size)
		} else {
			lines = append(lines, []string{row.Case, words.Bytes(row.Size), words.Bytes(row.Size), map[bool]string{true: "yes", false: "no"}[row.Yes()]})
		}
	}
	return dropEmpty(append([][]string{heading}, lines...))
}

func times(t *bench.Test, rows []bench.Row) [][]string {
	when := func(shown bool, text string) string { return map[bool]string{true: text}[shown] }
	known := func(enough bool, text string) string { return cmp.Or(when(enough, text), "-") }
	lines := [][]string{{"Hosts", "Case", "Threads", "Depth", "Size", "Bandwidth", "Messages/s", "Lost", "p50", "p99", "p99.9", "max", "Samples"}}
	for _, row := range rows {
		lines = append(lines, []string{strings.Join(row.Hosts, " to "), row.Case, when(row.Threads > 0, fmt.Sprint(row.Threads)),
			when(t.Name == bench.MatchQueue || t.Name == bench.Unexpected, humanize.Comma(int64(row.Depth))), when(row.Size > 0, words.Bytes(row.Size)),
			when(row.BytesPerSecond > 0, rate(row.BytesPerSecond)), when(t.Name == bench.MessageRate, strings.TrimSpace(si(row.MessagesPerSecond, ""))),
			when(t.Name == bench.Noise, percent(row.Share)), duration(row.P50), known(row.Samples >= bench.EnoughForP99, duration(row.P99)),
			known(row.Samples >= bench.EnoughForP999, duration(row.P999)), duration(row.Max), humanize.Comma(int64(row.Samples))})
	}
	return dropEmpty(lines)
}

// dropEmpty takes out the columns that have only a heading.
func dropEmpty(lines [][]string) [][]string {
	for column := len(lines[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(lines[1:], func(line []string) bool { return line[column] != "" }) {
			for i := range lines {
				lines[i] = slices.Delete(lines[i], column, column+1)
			}
		}
	}
	return lines
}
