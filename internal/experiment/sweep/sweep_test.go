package sweep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/experiment/compare"
	"github.com/mpistalls/mpistalls/traffic"
)

// A fake stands in for replay. cost gives a run's span in ms, or hang or refuse.
type fake struct {
	cost    func(run string) float64
	noise   *rand.Rand
	traffic string
	runs    []string // each run's folder and arguments, without the probes
}

const hang, refuse = -1, -2

func (f *fake) replay(_ context.Context, args []string, dir string) compare.Launch {
	run := strings.Join(append([]string{filepath.Base(filepath.Dir(filepath.Dir(dir)))}, args[2:]...), " ")
	if !slices.Contains(args, "--warmup=0") {
		f.runs = append(f.runs, run)
	}
	l := compare.Launch{Setup: traffic.Setup{Launch: dir, Traffic: f.traffic, Flags: map[string]string{SyncLimit: "4096"},
		MPI: traffic.Library{Family: openMPI, Version: "Open MPI v4.1.4"}}}
	for _, arg := range args {
		if limit, ok := strings.CutPrefix(arg, "--sync-limit="); ok {
			l.Setup.Flags[SyncLimit] = limit
		}
	}
	if strings.Contains(run, "=mpich") {
		l.Setup.MPI = traffic.Library{Family: mpich, Version: "MPICH 4.0.2", Path: "/lib/libmpich.so"}
	}
	ms := f.cost(run)
	if ms < 0 {
		l.Failure = "it went wrong"
		l.Refusal = map[float64]error{refuse: errors.New("no")}[ms]
		return l
	}
	if f.noise != nil {
		ms *= math.Exp(0.1 * f.noise.NormFloat64())
	}
	l.Passes = slices.Repeat([]analysis.PassSummary{{Span: traffic.Time(ms * 1e6)}}, 3)
	return l
}

func (f *fake) sweep(ctx context.Context, p Plan, dir string) (*Report, error) {
	return Run(ctx, p, dir, f.replay, func(Progress) {})
}

func (f *fake) mustSweep(t *testing.T, p Plan) *Report {
	t.Helper()
	r, err := f.sweep(t.Context(), p, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// costs multiplies 10 ms by the factor of each text that a run holds.
func costs(factors map[string]float64) func(string) float64 {
	return func(run string) float64 {
		ms := 10.0
		for text, factor := range factors {
			if strings.Contains(run, text) {
				if factor < 0 {
					return factor
				}
				ms *= factor
			}
		}
		return ms
	}
}

func plan(t *testing.T, env ...string) Plan {
	t.Helper()
	axes, err := parseAxes(Env, env)
	if err != nil {
		t.Fatal(err)
	}
	return Plan{Args: []string{"log"}, Axes: axes, Metric: "span", Rounds: 3, Confirm: 4}
}

func TestWinnerHasOnlyTheChangesThatMatter(t *testing.T) {
	p := plan(t, "IDLE=1", "X=stuck")
	p.Libraries, p.Grids = []string{openMPI, mpich}, []string{swift}
	f := fake{cost: costs(map[string]float64{"=mpich": 0.5, "limit=65536": 0.5, "IDLE": 0.98, "stuck": hang})}
	r := f.mustSweep(t, p)
	if r.Winner == nil || r.Winner.Name != "mpich --sync-limit 65536" || math.Abs(r.Winner.Change.Value-0.25) > 1e-6 {
		t.Fatalf("%s: %+v", r.Verdict, r.Winner)
	}
	// --sync-limit 4096 is in effect already, which leaves 2 x 2 x 2 x 3 set-ups.
	if last := r.Ranking[len(r.Ranking)-1]; len(r.Ranking) != 24 || last.Failure == "" || last.Launches != 1 {
		t.Errorf("%d set-ups, the last %+v", len(r.Ranking), last)
	}
}

func TestRoundsInterleave(t *testing.T) {
	f := fake{cost: costs(nil)}
	r := f.mustSweep(t, plan(t, "A=1,2,3,4"))
	rounds := slices.Collect(slices.Chunk(f.runs, 5))
	if r.Winner != nil || len(rounds) != 3 || slices.Equal(rounds[0], rounds[1]) {
		t.Fatalf("%s: %q", r.Verdict, rounds)
	}
	for _, round := range rounds {
		if len(slices.Compact(slices.Sorted(slices.Values(round)))) != 5 {
			t.Errorf("a round is %q", round)
		}
	}
}

func TestLuckRarelyWins(t *testing.T) {
	f := fake{cost: costs(nil), noise: rand.New(rand.NewPCG(1, 2))}
	var led, won int
	for range 40 {
		r := f.mustSweep(t, plan(t, "A=1,2,3,4,5,6"))
		led += len(r.Confirmation) / 2
		if r.Winner != nil {
			won++
		}
	}
	if led < 10 || won > 2 {
		t.Errorf("of 40 sweeps of equal set-ups, %d had a leader and %d a winner", led, won)
	}
}

func TestHopelessSetupsDropOut(t *testing.T) {
	f := fake{cost: costs(map[string]float64{"A=1": 0.1, "A=2": 10})}
	launches := map[string]int{}
	for _, row := range f.mustSweep(t, plan(t, "A=1,2")).Ranking {
		launches[row.Name] = row.Launches
	}
	if diff := cmp.Diff(map[string]int{"A=1": 3, "unchanged": 3, "A=2": 2}, launches); diff != "" {
		t.Error(diff)
	}
}

func TestResume(t *testing.T) {
	p, dir, cost := plan(t, "A=1,2"), t.TempDir(), costs(map[string]float64{"A=2": 0.5})
	whole := fake{cost: cost}
	want := whole.mustSweep(t, p)

	ctx, interrupt := context.WithCancel(t.Context())
	var first fake
	first.cost = func(run string) float64 {
		if len(first.runs) == 5 {
			interrupt()
			return hang
		}
		return cost(run)
	}
	if _, err := first.sweep(ctx, p, dir); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	second := fake{cost: cost}
	got, err := second.sweep(t.Context(), p, dir)
	if err != nil || got.Reused != 4 || *got.Gain != *want.Gain || !slices.Equal(second.runs, whole.runs[4:]) {
		t.Fatalf("%+v, %v, after %q", got, err, second.runs)
	}

	more := fake{cost: cost}
	p.Confirm++
	if _, err := more.sweep(t.Context(), p, dir); err != nil || len(more.runs) != 2 {
		t.Errorf("one more launch a side gave %v, after %q", err, more.runs)
	}
	if _, err := second.sweep(t.Context(), plan(t, "A=3"), dir); err == nil {
		t.Error("another plan took the folder")
	}
	second.traffic = "another log's"
	if _, err := second.sweep(t.Context(), p, dir); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("with another log: %v", err)
	}
}

func TestFolderIsLeftAsItWas(t *testing.T) {
	dir := t.TempDir()
	f := fake{cost: costs(map[string]float64{"log": refuse})}
	_, err := f.sweep(t.Context(), plan(t, "A=1"), dir)
	if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 {
		t.Errorf("a refused baseline gave %v, and left %v", err, left)
	}
	mine := filepath.Join(dir, probesDir)
	if err := os.WriteFile(mine, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	_, err = f.sweep(t.Context(), plan(t, "A=1"), dir)
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("a folder in use gave %v, and left %v", err, left)
	}
}

func TestAxes(t *testing.T) {
	var p Plan
	if err := p.AddAxes([]string{`T=tcp, "sm,self"`, "T=tcp,rc"}, []string{"--model=pool"}, []string{`-x "a b"`}); err != nil {
		t.Fatal(err)
	}
	want := `["--env=T=tcp" "--env=T=sm,self" "--env=T=rc" "--model=pool" "--launcher-arg=-x" "--launcher-arg=a b"]`
	if got := fmt.Sprintf("%q", Settings(slices.Concat(p.Axes...)).args()); len(p.Axes) != 3 || got != want {
		t.Errorf("%d axes: %s", len(p.Axes), got)
	}
	for _, bad := range []string{"A", "A=", "=1", "A B=1", "A=1,,2", `A="1`} {
		if err := p.AddAxes([]string{bad}, nil, nil); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestDefaults(t *testing.T) {
	for want, p := range map[string]Plan{
		"[openmpi mpich] [auto]": {},
		"[mpich] [mpich]":        {Grids: []string{mpich}},
		"[mpich] [auto]":         {Libraries: []string{mpich}},
		"[] [auto]":              {FixedLibrary: true},
		"[a b] []":               {Libraries: []string{"a", "b"}},
		"[] []":                  plan(t, "A=1"),
	} {
		p.complete([]string{openMPI, mpich})
		if got := fmt.Sprint(p.Libraries, p.Grids); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestASimplerSetupThatGainsNothingDoesNotHideTheBest(t *testing.T) {
	p := plan(t, "A=1", "B=1")
	f := fake{cost: costs(map[string]float64{"A=1": 0.96, "A=1 --env=B=1": 0.91})}
	if r := f.mustSweep(t, p); len(r.Confirmation) == 0 || r.Confirmation[1].Name != "A=1 B=1" {
		t.Errorf("%s: %+v", r.Verdict, r.Confirmation)
	}
}
