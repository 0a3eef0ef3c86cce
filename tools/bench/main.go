// Command bench measures mpistalls beside its peers. scripts/bench runs it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

var (
	work     = flag.String("work", "", "a scratch `folder` that holds the mpistalls binary")
	testdata = flag.String("testdata", "testdata", "the `folder` of real logs")
	only     = flag.String("only", "", "the `sections` to run, of speed, lateness, latency, osu-openmpi, osu-mpich, floods, models, matcher, recording, programs, recordings, long-recording, bench, commands (default: all whose peers are given)")
	rounds   = flag.Int("rounds", 7, "how many `runs` each median is taken from")

	ancestor     = flag.String("ancestor", "", "the original mpistalls.c, built for Open MPI: a `program` that reads $MPIUSE_LOG")
	bare         = flag.String("bare", "", "the bare loop, built for Open MPI: a `program` that reads $MPIUSE_LOG and prints median_ms")
	witness      = flag.String("witness", "", "a PMPI `library` for Open MPI that lists posts and the last completion in $WITNESS_DIR")
	osu          = flag.String("osu-latency", "", "the OSU latency `program`, built for Open MPI")
	matcher      = flag.String("matcher", "", "SWIFT's `match_mpireports.py`")
	eztrace      = flag.String("eztrace", "", "the EZTrace `program`, with its module for Open MPI; otf2-print must be on the path")
	realPrograms = flag.String("programs", "", "real programs built for Open MPI: `commands`, with a semicolon between two")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	model := regexp.MustCompile(`model name\s*: (.*)|$`).FindSubmatch(cpuinfo)[1]
	fmt.Printf("# Benchmarks\n\nWritten by `scripts/bench` on %d cores of %s, %s, over shared memory.\n", runtime.NumCPU(), model, runtime.Version())
	fmt.Println("[docs/performance.md](../docs/performance.md) gives the method and the goals.")
	for _, s := range []struct {
		name  string
		run   func()
		peers []*string
	}{
		{"speed", speed, []*string{ancestor, bare, witness}},
		{"lateness", lateness, nil},
		{"latency", latency, []*string{osu}},
		{"osu-openmpi", besideOSU("openmpi", osuOpenMPI), []*string{osuOpenMPI}},
		{"osu-mpich", besideOSU("mpich", osuMPICH), []*string{osuMPICH}},
		{"floods", floods, nil},
		{"models", models, nil},
		{"matcher", matching, []*string{matcher}},
		{"recording", recording, []*string{eztrace}},
		{"programs", programs, []*string{realPrograms}},
		{"recordings", recordings, []*string{realPrograms}},
		{"long-recording", longRecording, nil},
		{"bench", benchCommands, nil},
		{"commands", commands, nil},
	} {
		switch {
		case *only != "" && !slices.Contains(strings.Split(*only, ","), s.name):
		case slices.ContainsFunc(s.peers, func(path *string) bool { return *path == "" }):
			log.Printf("bench: leaving out %s, whose peers were not given", s.name)
		default:
			s.run()
		}
	}
}

// table starts a section.
func table(title, method string, columns ...string) {
	fmt.Printf("\n## %s\n\n%s\n\n", title, method)
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func ratio(a, b float64) string { return fmt.Sprintf("%.2fx", a/b) }

// medians runs the measurements in turn, again and again, so that they share the machine's moods.
func medians(rounds int, measurements ...func() float64) []float64 {
	samples := make([][]float64, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	result := make([]float64, len(samples))
	for i, s := range samples {
		result[i] = quantile(s, 0.5)
	}
	return result
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[min(int(q*float64(len(values))), len(values)-1)]
}
