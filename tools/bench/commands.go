package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mpistalls/mpistalls/inject"
	"github.com/mpistalls/mpistalls/mpiuse"
)

func like(s step, flags ...string) string {
	return synth(slices.Concat([]string{"--like"}, s.args(), []string{"--seed", "77"}, flags)...)
}

func (r run) String() string { return duration(r.ns) + ", " + humanize.Bytes(uint64(r.bytes)) }

func matching() {
	table("Analysis against SWIFT's matcher", "Eight ranks with the traffic of gravity-8; time and peak memory, medians of 3.",
		"Rows", "match_mpireports.py", "analyze", "Faster by", "Memory")
	for _, rows := range []int{500_000, 5_000_000} {
		log := like(step{"gravity-8", 14}, "--messages", fmt.Sprint(rows/4/8))
		var theirs, ours run
		m := medians(3, func() float64 {
			theirs = execute("python3", *matcher, log)
			return theirs.ns
		}, func() float64 {
			ours = execute(self("analyze", log)...)
			return ours.ns
		})
		theirs.ns, ours.ns = m[0], m[1]
		row(humanize.Comma(int64(rows)), theirs.String(), ours.String(), ratio(m[0], m[1]), ratio(ours.bytes, theirs.bytes))
		remove(log)
	}
}

// An input is a column of the table of commands.
type input struct {
	name string
	log  []string
	// result is its replay, and replayFlags what that needs.
	result      string
	replayFlags []string
	manySteps   bool
}

func commands() {
	inputs := []*input{
		{name: "Tiny (28 messages)", log: step{"sedov-2", 15}.args()},
		{name: "Real (4,904)", log: step{"rt-4", 2}.args()},
		{name: "580,000 a rank", log: []string{synth("halo", "--messages", "580000", "--size", "lognormal:500:1", "--gap", "2us", "--seed", "77")}},
		{name: "1,024 ranks", log: []string{like(step{"gravity-32", 3}, "--ranks", "1024", "--messages", "200")}, replayFlags: []string{"--fold", "--reuse-buffers"}},
		{name: "1,000 steps", log: []string{synth("halo", "--ranks", "4", "--messages", "200", "--steps", "1000", "--seed", "77")}, manySteps: true},
	}
	columns := []string{"Command"}
	for _, in := range inputs {
		columns = append(columns, in.name)
	}
	table("Every command", "Wall time and the peak memory of the largest process; the median of 3 where a run takes under 2 s. "+
		"`replay` is one unpaced pass, launch and summary included. The 1,024 ranks are folded onto two processes, whose reused buffers count once for each mapping. "+
		"Of 1,000 steps, all but `analyze LOG` take one.", columns...)
	for _, command := range []string{"analyze LOG", "plot LOG -o OUT", "report LOG -o OUT", "export --format csv LOG -o OUT",
		"export --format match LOG -o OUT", "export --format c LOG -o OUT", "place LOG --nodes 2", "synth --like LOG -o OUT",
		"replay LOG -o RESULT", "analyze RESULT", "plot RESULT -o OUT", "report RESULT -o OUT", "export --format mpiuse RESULT -o OUT",
		"export --format perfetto RESULT -o OUT", "compare RESULT RESULT"} {
		cells := []string{"`" + strings.ReplaceAll(command, " -o OUT", "") + "`"}
		for _, in := range inputs {
			cells = append(cells, typical(func() run { return in.run(command) }).String())
		}
		row(cells...)
	}
	packages(inputs)
}

func typical(measure func() run) run {
	r := measure()
	if r.ns < 2e9 {
		r.ns = quantile([]float64{r.ns, measure().ns, measure().ns}, 0.5)
	}
	return r
}

func (in *input) run(command string) run {
	out, log := fresh(""), in.log
	defer remove(out)
	if in.manySteps && command != "analyze LOG" {
		log = append(slices.Clone(log), "--step", "500")
	}
	if strings.HasPrefix(command, "replay") {
		in.result = fresh("")
		log = slices.Concat(log, in.replayFlags, []string{"--pace", "asap", "--warmup", "0", "--window", "256"})
	}
	words := map[string][]string{"LOG": log, "OUT": {out}, "RESULT": {in.result}}
	line := self()
	for word := range strings.FieldsSeq(command) {
		if words[word] == nil {
			words[word] = []string{word}
		}
		line = append(line, words[word]...)
	}
	return execute(line...)
}

// packages adds the rows for the calls that a Go program would make.
func packages(inputs []*input) {
	names := []string{"mpiuse.Open, Read", "mpiuse.Match", "mpiuse.Write", "inject.NewPlan"}
	cells := make([][]string, len(names))
	for _, in := range inputs {
		var s *mpiuse.Step
		var pairs []mpiuse.Pair
		for i, call := range []func(){
			func() {
				logs := must(mpiuse.Open(in.log[:1], mpiuse.Options{}))
				number := logs.Steps()[0]
				if len(in.log) > 1 {
					number = must(strconv.Atoi(in.log[2]))
				}
				s = must(logs.Read(number))
			},
			func() {
				var err error
				pairs, _, err = mpiuse.Match(s)
				must(0, err)
			},
			func() { must(0, mpiuse.Write(io.Discard, s, 0)) },
			func() { must(inject.NewPlan(s, pairs, inject.Options{TickRate: 1e9})) },
		} {
			cells[i] = append(cells[i], duration(medians(3, func() float64 {
				start := time.Now()
				call()
				return float64(time.Since(start))
			})[0]))
		}
	}
	for i, name := range names {
		row(append([]string{"`" + name + "`"}, cells[i]...)...)
	}
}
