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
	name           string
	runs, megabits int     // the real runs in each set-up, and the rate of the limited link
	within         float64 // of the real time, in another set-up
}

func (s subject) command(t *testing.T, work string) []string {
	switch s.name {
	case "SWIFT":
		return swiftIn(t, work)
	case "LAMMPS":
		return lammpsIn(t, work, 1, 0.5)
	}
	return []string{mpitest.OpenMPI.Program(t, "cases.c"), s.name}
}

// run starts two ranks of mpistalls in a set-up, unless its folder is there.
func (s subject) run(t *testing.T, setup, out string, args func(work string) []string) *analysis.Report {
	if _, err := os.Stat(out); err != nil {
		work := t.TempDir()
		line := slices.Concat([]string{"env", "-C", work, mpitest.OpenMPI.Launcher, "-np", "2", "--bind-to", "hwthread", "--use-hwthread-cpus", mpitest.Binary(t)}, args(work))
		switch setup {
		case "no-single-copy":
			line = append([]string{"env", "OMPI_MCA_btl_vader_single_copy_mechanism=none"}, line...)
		case "tcp":
			line = overLink(0, line)
		case "limited":
			line = overLink(s.megabits, line)
		}
		if o := mpitest.Start(t, line...).Wait(); o.Exit != 0 {
			t.Fatalf("exit %d: %s", o.Exit, o.Stderr[max(0, len(o.Stderr)-2000):])
		}
	}
	return runOf(t, out)
}

// record returns the median of the real runs.
func (s subject) record(t *testing.T, kept, setup string) (dir string, r *analysis.Report) {
	reports, dirs := map[string]*analysis.Report{}, make([]string, s.runs)
	for i := range dirs {
		dirs[i] = filepath.Join(kept, fmt.Sprint(s.name, "-", setup, "-", i))
		reports[dirs[i]] = s.run(t, setup, dirs[i], func(work string) []string {
			return append([]string{"record", "-o", dirs[i], "--"}, s.command(t, work)...)
		})
	}
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Compare(reports[a].Span, reports[b].Span) })
	return dirs[s.runs/2], reports[dirs[s.runs/2]]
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

// TestPredictions prints the figures of results/predictions.md. It takes the variables of TestMatrix, but for the seeds.
func TestPredictions(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("it takes minutes, on an idle machine")
	}
	mpitest.Need(t, mpitest.OpenMPI.Launcher, mpitest.OpenMPI.CC, "lmp", "tc")
	kept := cmp.Or(os.Getenv("MPISTALLS_RECORDINGS"), t.TempDir())
	const memory = "memory"
	for _, s := range []subject{{"balanced", 1, 400, 0.1}, {"overlapped", 1, 400, 0.1}, {"straggler", 1, 400, 0.1},
		{"silent-sender", 1, 400, 0.1}, {"spinning", 1, 400, 0.1}, {"LAMMPS", 3, 400, 0.1}, {"SWIFT", 3, 50, 0.2}} {
		for _, other := range []string{memory, "no-single-copy", "tcp", "limited"} {
			t.Run(s.name+"/"+other, func(t *testing.T) {
				for _, way := range slices.Compact([][2]string{{other, other}, {memory, other}, {other, memory}}) {
					s.predict(t, kept, way[0], way[1])
				}
			})
		}
	}
}

func (s subject) predict(t *testing.T, kept, from, to string) {
	recording, recorded := s.record(t, kept, from)
	_, actual := s.record(t, kept, to)
	out := filepath.Join(kept, strings.Join([]string{"replay", s.name, from, to}, "-"))
	replayed := s.run(t, to, out, func(string) []string { return []string{"replay", recording, "--quiet", "-o", out} })
	origin, err := inorder.ReadOrigin(out)
	if err != nil {
		t.Fatal(err)
	}
	p, miss := predict.Predict(origin, []traffic.Time{replayed.Span}, replayed.Findings), float64(replayed.Span)/float64(actual.Span)-1
	t.Logf("%s, %s to %s: real %d ms, predicted %d ms, %+.1f%%, in range: %v", s.name, from, to, actual.Span/1e6, p.Time/1e6, 100*miss, p.Low <= actual.Span && actual.Span <= p.High)
	if from == to {
		share, of := cameBack(recorded, replayed)
		t.Logf("%s, %s: %.0f%% of %d ms came back", s.name, from, 100*share, of/1e6)
		// Below a twentieth of the span, the losses are the machine's noise.
		if s.within = 0.03; share < 0.8 && 20*of > recorded.Span {
			t.Error("too little of the loss came back")
		}
	}
	if math.Abs(miss) > s.within {
		t.Errorf("it misses by over %.0f%%", 100*s.within)
	}
}
