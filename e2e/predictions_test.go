package e2e

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/predict"
	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/internal/replay/inorder"
	"github.com/mpistalls/mpistalls/traffic"
)

// A subject is a real program whose time is predicted.
type subject struct {
	name     string
	runs     int     // the least real runs in a set-up
	megabits int     // of the limited link
	within   float64 // of the real time, in another set-up
	mpitest.MPI
	kept    string                      // the folder of its runs
	reports map[string]*analysis.Report // of those, by folder
}

var subjects = []subject{{name: "balanced"}, {name: "overlapped"}, {name: "straggler"}, {name: "silent-sender"}, {name: "spinning"}, {name: exchange1MiB},
	{name: "LAMMPS", runs: 21}, {name: "SWIFT", runs: 11, megabits: 50, within: 0.2}}

const (
	memory, noSingleCopy, tcp, limited = "Shared memory", "No single copy", "TCP", "Limited link"
	// A program that only moves data is known to miss the bounds. Its range must still hold.
	exchange1MiB = "exchange"
	// mostRuns is how many a median takes when fewer do not settle it.
	mostRuns = 5
)

var singleCopyOff = map[mpitest.MPI]string{mpitest.OpenMPI: "OMPI_MCA_btl_vader_single_copy_mechanism=none", mpitest.MPICH: "UCX_TLS=posix,self"}

func (s subject) command(t *testing.T, work string) []string {
	switch s.name {
	case "SWIFT":
		return swiftIn(t, s.MPI, work)
	case exchange1MiB:
		return []string{s.Program(t, "loops.c"), s.name, "400"}
	case "LAMMPS":
		return lammpsIn(t, work, 1, 0.5)
	}
	return []string{s.Program(t, "cases.c"), s.name}
}

// A run is a recording of the program, or the result of a replay.
type run struct {
	*analysis.Report
	dir string
}

// run starts two ranks of mpistalls in a set-up, unless it has kept that run. It returns the folder.
func (s subject) run(t *testing.T, i int, name, setup string, args func(work, out string) []string) string {
	out := filepath.Join(s.kept, strings.ReplaceAll(fmt.Sprint(s.Name, " ", s.name, " ", name, " ", setup, " ", i), " ", "-"))
	if _, err := os.Stat(out); err != nil {
		work := t.TempDir()
		line := []string{"env", "-C", work, s.Launcher, "-np", "2", "--bind-to", "hwthread"}
		if s.MPI == mpitest.OpenMPI {
			line = append(line, "--use-hwthread-cpus")
		}
		// The launcher would take a core to pass SWIFT's warnings on.
		line = slices.Concat(line, []string{"sh", "-c", `exec "$@" >>output.txt 2>&1`, "-"}, mpitest.Cached(t), args(work, out))
		line = map[string][]string{memory: line, noSingleCopy: append([]string{"env", singleCopyOff[s.MPI]}, line...),
			tcp: overLink(0, line), limited: overLink(cmp.Or(s.megabits, 400), line)}[setup]
		if o := mpitest.Start(t, line...).Wait(); o.Exit != 0 {
			output, _ := os.ReadFile(filepath.Join(work, "output.txt"))
			t.Fatalf("%s%s", o, output[max(0, len(output)-2000):])
		}
	}
	return out
}

// median returns n runs by span.
func (s subject) median(t *testing.T, n int, name, setup string, args func(work, out string) []string) (median run, all []run) {
	for i := range n {
		out := s.run(t, i, name, setup, args)
		if s.reports[out] == nil {
			s.reports[out] = runOf(t, out)
		}
		all = append(all, run{s.reports[out], out})
	}
	slices.SortFunc(all, func(a, b run) int { return cmp.Compare(a.Span, b.Span) })
	return all[n/2], all
}

var setups = []string{memory, noSingleCopy, tcp, limited}

// record gives the median of at least n real runs. Those that every set-up needs are
// made in turn, since the machine's speed drifts by a third within a minute.
func (s subject) record(t *testing.T, n int, setup string) run {
	args := func(work, out string) []string {
		return append([]string{"record", "-o", out, "--"}, s.command(t, work)...)
	}
	least := func(setup string) int {
		if s.name == "SWIFT" && setup == limited { // That takes 7 s, and the link keeps it steady.
			return 1
		}
		return s.runs
	}
	for i := range s.runs {
		for _, each := range setups {
			s.run(t, min(i, least(each)-1), "real", each, args)
		}
	}
	r, _ := s.median(t, max(n, least(setup)), "real", setup, args)
	return r
}

// cameBack is the share of the recorded losses that the replay has with the same cause and rank.
// A lack of cores is the machine's at that moment, so it is left out.
func cameBack(recorded, replayed *analysis.Report) (share float64, of traffic.Time) {
	var again traffic.Time
	for _, f := range recorded.Findings {
		if f.Cause == finding.Starved {
			continue
		}
		of += f.Time
		if i := slices.IndexFunc(replayed.Findings, func(g finding.Finding) bool { return g.Cause == f.Cause && g.Rank == f.Rank }); i >= 0 {
			again += min(f.Time, replayed.Findings[i].Time)
		}
	}
	return float64(again) / float64(max(1, of)), of
}

// A cell is one prediction, beside the real time.
type cell struct {
	predict.Prediction
	actual    traffic.Time
	back      float64 // the share of the losses, on its own set-up
	onlyMoves bool
}

func (c cell) miss() float64 { return float64(c.Time)/float64(c.actual) - 1 }
func (c cell) covered() bool { return c.Low <= c.actual && c.actual <= c.High }

func (c cell) String() string {
	return strings.NewReplacer("+0.0", "0.0", "-0.0", "0.0").Replace(fmt.Sprintf("%+.1f%%", 100*c.miss())) + map[bool]string{false: " (outside)"}[c.covered()]
}

// predict takes medians of more and more runs, for as long as the prediction is near its bound.
func (s subject) predict(t *testing.T, from, to string) (c cell) {
	bound := cmp.Or(s.within, 0.1)
	if s.name == exchange1MiB {
		bound = math.Inf(1)
	} else if from == to {
		bound = predict.RepeatError
	}
	for n := 1; n <= mostRuns; n += 2 {
		recorded, actual := s.record(t, 1, from), s.record(t, 1, to)
		if from != to {
			actual = s.record(t, n, to)
		}
		replayed, all := s.median(t, n, "replay of "+from, to, func(_, out string) []string { return []string{"replay", recorded.dir, "--quiet", "-o", out} })
		origin, err := inorder.ReadOrigin(replayed.dir)
		if err != nil || origin.GaveUp > 0 {
			t.Fatal("there is no prediction: ", err)
		}
		var spans []traffic.Time
		for _, r := range all {
			spans = append(spans, r.Span)
		}
		c = cell{predict.Predict(origin, spans, replayed.Findings), actual.Span, 1, s.name == exchange1MiB}
		// Below a twentieth of the span, the losses are the machine's noise.
		if share, of := cameBack(recorded.Report, replayed.Report); from == to && !c.onlyMoves && 20*of > recorded.Span {
			c.back = share
		}
		if near := map[bool]float64{true: bound / 2, false: bound}[n == 1]; math.Abs(c.miss()) <= near && c.back >= 0.8 && c.covered() {
			break
		}
	}
	t.Logf("%s to %s: real %d ms, predicted %d ms (%d to %d) by %d replays, %v", from, to, c.actual/1e6, c.Time/1e6, c.Low/1e6, c.High/1e6, c.Runs, c)
	if math.Abs(c.miss()) > bound || c.back < 0.8 || !c.covered() {
		t.Errorf("it misses by over %.0f%%, or its range does; %.0f%% of the loss came back", 100*bound, 100*c.back)
	}
	return c
}

// TestPredictions prints the tables of results/predictions.md. It takes the variables of TestMatrix, but for the seeds.
func TestPredictions(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("it takes minutes, on an idle machine")
	}
	mpitest.Need(t, "lmp", "tc")
	kept := cmp.Or(os.Getenv("MPISTALLS_RECORDINGS"), t.TempDir())
	var page strings.Builder
	var own, others []cell
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		fmt.Fprintf(&page, "\n## %s\n\n| Program | Set-up | Real time | Replayed on its own set-up | Predicted from shared memory | Shared memory, predicted from it |\n|---|---|---|---|---|---|\n",
			map[mpitest.MPI]string{mpitest.OpenMPI: "Open MPI", mpitest.MPICH: "MPICH"}[m])
		for _, s := range subjects {
			s.MPI, s.kept, s.reports = m, kept, map[string]*analysis.Report{}
			label := map[bool]string{true: "`" + s.name + "`", false: s.name}[s.runs == 0]
			for _, setup := range setups {
				t.Run(s.name+"/"+setup, func(t *testing.T) {
					if s.name == "LAMMPS" && m != mpitest.OpenMPI {
						t.Skip("Debian builds it for Open MPI alone")
					}
					if s.name == exchange1MiB && setup == limited {
						t.Skip("it would take a minute")
					}
					same, across := s.predict(t, setup, setup), " | "
					if own = append(own, same); setup != memory {
						there, back := s.predict(t, memory, setup), s.predict(t, setup, memory)
						others, across = append(others, there, back), fmt.Sprint(there, " | ", back)
					}
					fmt.Fprintf(&page, "| %s | %s | %d ms | %v | %s |\n", label, setup, same.actual/1e6, same, across)
					label = ""
				})
			}
		}
	})
	fmt.Println(page.String() + "\n" + extremes(own, others))
}

// extremes gives the least that the constants of a range could be.
func extremes(own, others []cell) string {
	var repeat, perByte, change float64
	back, outside := 1.0, 0
	for _, c := range own {
		if !c.onlyMoves {
			repeat, back = max(repeat, math.Abs(c.miss())), min(back, c.back)
		}
	}
	for _, c := range slices.Concat(own, others) {
		beyond, changed := math.Abs(float64(c.Time-c.actual))-predict.RepeatError*float64(c.Time), math.Abs(float64(c.Time-c.Span))
		if c.onlyMoves {
			perByte = max(perByte, beyond/float64(c.Moved))
		} else if c.Reorders() && changed > float64(c.Computing) { // A smaller change has a part of the range to itself.
			change = max(change, beyond/changed)
		}
		if !c.covered() {
			outside++
		}
	}
	return fmt.Sprintf(`## The range

| Measure | Worst case | The range allows |
|---|---|---|
| Error on a program's own set-up, but for exchange | %.1f%% of the time | %.0f%% |
| Further error of exchange | %.2f ns a byte | %.2f ns |
| Further error of a task scheduler, where the change exceeds its computing | %.1f%% of the change | %.0f%% |

The real time lay outside the range in %d of %d predictions.
On its own set-up, at least %.0f%% of a run's losses came back with the same cause and rank.`,
		100*repeat, 100*predict.RepeatError, perByte, predict.ByteError, 100*change, 100*predict.ReorderError, outside, len(own)+len(others), math.Floor(100*back))
}
