package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// programs measures what recording costs a real program.
func programs() {
	library := compile("span.c", "-shared", "-fPIC")
	table("Recording real programs", fmt.Sprintf("Two ranks on Open MPI, recorded and unrecorded in turn; the median and the range of %d runs. "+
		"The span runs from `MPI_Init` to `MPI_Finalize`. The launch includes the start and end of `record`.", *rounds),
		"Program", "Span", "Recorded", "Ratio", "Launch", "Recorded", "Ratio")
	for line := range strings.SplitSeq(*realPrograms, ";") {
		program, dir := strings.Fields(line), fresh("")
		var spans, launches [2][]float64
		for range *rounds {
			for i, wrapper := range [][]string{nil, self("record", "-o", dir, "--")} {
				r := twoRanks(append(append([]string{"-x", "LD_PRELOAD=" + library}, wrapper...), program...)...)
				spans[i], launches[i] = append(spans[i], number(r.errors, `span (\d+)`)), append(launches[i], r.ns)
			}
			remove(dir)
		}
		cells := []string{"`" + filepath.Base(program[0]) + "`"}
		for _, times := range [][2][]float64{spans, launches} {
			for _, t := range times {
				cells = append(cells, fmt.Sprintf("%s (%s to %s)", duration(quantile(t, 0.5)), duration(quantile(t, 0)), duration(quantile(t, 1))))
			}
			cells = append(cells, fmt.Sprintf("%.3fx", quantile(times[1], 0.5)/quantile(times[0], 0.5)))
		}
		row(cells...)
	}
}

func recorded(program ...string) string {
	dir := fresh("")
	twoRanks(append(self("record", "-o", dir, "--"), program...)...)
	return dir
}

const costs = "Wall time and peak memory; the median of 3 where a run takes under 2 s. "

// commandRows gives each input a column, and removes it.
func commandRows(inputs []string, commands ...string) {
	for _, command := range commands {
		cells := []string{"`" + strings.ReplaceAll(command, " -o OUT", "") + "`"}
		for _, dir := range inputs {
			cells = append(cells, typical(func() run { return (&input{result: dir}).run(command) }).String())
		}
		row(cells...)
	}
	for _, dir := range inputs {
		remove(dir)
	}
}

func recordings() {
	program := strings.Fields(strings.Split(*realPrograms, ";")[0])
	table("Every command on a recording", costs+"The last two are generated: a ring exchange and a sum in each round, with random computing.",
		"Command", "Tiny (28 calls)", "Real (`"+filepath.Base(program[0])+"`)", "1,024 ranks (1 million calls)", "100,000 steps (2 million calls)")
	commandRows([]string{recorded(compile("pingpong.c"), "7"), recorded(program...), generate(1024, 250, 5*time.Millisecond, false), generate(4, 100_000, time.Millisecond, true)},
		"analyze RESULT", "plot RESULT -o OUT", "report RESULT -o OUT", "export --format perfetto RESULT -o OUT", "place RESULT --nodes 2")
}

func longRecording() {
	const ranks, calls = 8, 100_000_000
	dir := generate(ranks, calls/ranks/4, 20*time.Microsecond, false)
	defer remove(dir)
	table("A recording of 100 million calls", "Eight ranks, generated in the same way. One run.", "Stored", "`analyze`", "Lines of progress")
	r := execute(self("analyze", dir)...)
	row(humanize.Bytes(uint64(folderSize(dir))), r.String(), fmt.Sprint(strings.Count(r.errors, "%\n")))
}

func benchCommands() {
	table("Every command on a benchmark", costs+"`bench` runs once, with its default tests on two ranks.", "Command", "Cost")
	dir := fresh("")
	row("`bench -o RESULT`", twoRanks(self("bench", "--quiet", "-o", dir)...).String())
	commandRows([]string{dir}, "analyze RESULT", "plot RESULT -o OUT", "report RESULT -o OUT", "compare RESULT RESULT")
}
