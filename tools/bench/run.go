package main

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/result"
	"github.com/mpistalls/mpistalls/traffic"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal("bench: ", err)
	}
	return value
}

var made int

// fresh is a path in the scratch folder that does not exist yet.
func fresh(suffix string) string {
	made++
	return filepath.Join(*work, strconv.Itoa(made)+suffix)
}

func remove(path string) { must(0, os.RemoveAll(path)) }

func self(args ...string) []string {
	return append([]string{filepath.Join(*work, "mpistalls")}, args...)
}

// A run is a finished command.
type run struct {
	ns, bytes float64 // its time, and the peak memory of its largest process
	output    string  // the start of what it printed
	errors    string
}

func execute(line ...string) run {
	// GNU time is a small parent. A child of this process would count its peak memory as its own.
	peak := fresh(".peak")
	cmd := exec.Command("time", append([]string{"-f", "%M", "-o", peak}, line...)...)
	cmd.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
	out, errors := must(os.Create(fresh(".out"))), &bytes.Buffer{}
	cmd.Stdout, cmd.Stderr = out, errors
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatalf("bench: %s: %v\n%s", strings.Join(line, " "), err, errors)
	}
	r := run{ns: float64(time.Since(start)), bytes: 1024 * number(string(must(os.ReadFile(peak))), `(\d+)`)}
	head := make([]byte, 1<<16)
	n, _ := out.ReadAt(head, 0)
	r.output, r.errors = string(head[:n]), errors.String()
	must(0, out.Close())
	remove(out.Name())
	remove(peak)
	return r
}

// twoRanks runs a program as Open MPI does by default: each rank bound to a core.
func twoRanks(line ...string) run {
	return execute(append([]string{"mpirun.openmpi", "-np", "2"}, line...)...)
}

// A step is a real one, in testdata.
type step struct {
	run    string
	number int
}

var twoRankSteps = []step{{"sedov-2", 16}, {"sedov-2", 24}, {"gravity-2", 2}, {"gravity-2", 6}, {"gravity-2", 14}}

func (s step) String() string { return s.run + ", " + strconv.Itoa(s.number) }
func (s step) args() []string {
	return []string{filepath.Join(*testdata, s.run), "--step", strconv.Itoa(s.number)}
}

func synth(args ...string) string {
	path := fresh(".dat")
	execute(self(slices.Concat([]string{"synth", "-o", path}, args)...)...)
	return path
}

// replay returns the analysis of a replay, and its last pass.
func replay(log []string, flags ...string) (*analysis.Report, *traffic.Pass) {
	dir := fresh("")
	defer remove(dir)
	execute(self(slices.Concat([]string{"replay", "--quiet", "-o", dir}, log, flags)...)...)
	s := must(result.Open(dir))
	return must(analysis.Analyze(s, analysis.Options{})), must(s.Pass(s.Passes - 1))
}

func duration(ns float64) string { return traffic.Nanoseconds.Format(traffic.Time(ns)) }
