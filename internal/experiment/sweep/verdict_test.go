package sweep_test

import (
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/experiment/sweep"
	"github.com/mpistalls/mpistalls/internal/render/experiment"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestVerdicts(t *testing.T) {
	for says, c := range map[string]struct {
		cost   func(string) float64
		winner bool
	}{
		"did not confirm":       {sweep.Costs(map[string]float64{"runs log --env=A=1": 0.5}), false},
		"failed in a fresh run": {sweep.Costs(map[string]float64{"A=1": 0.5, "confirm log --env": sweep.Hang}), false},
		"that was tried beat":   {sweep.Costs(map[string]float64{"A=1": sweep.Refuse}), false},
		"Every set-up failed":   {sweep.Costs(map[string]float64{"log": sweep.Hang}), false},
		"the baseline failed: ": {func(run string) float64 {
			return map[bool]float64{true: 99, false: sweep.Hang}[strings.Contains(run, "A=1")]
		}, true},
		"failed once while": {func(run string) float64 { return map[bool]float64{true: sweep.Hang, false: 10}[run == "runs log"] }, false},
	} {
		r := experiment.NewSweep(sweep.FakeSweep(c.cost)(t, sweep.FakePlan(t, "A=1")), "")
		if !strings.Contains(r.Verdict, says) || (r.Winner != nil) != c.winner || (r.JobScript != nil) != c.winner {
			t.Errorf("wanted %q, got %s %q", says, r.Verdict, r.JobScript)
		}
	}
}

func TestTheGainIsAShareOfTheStep(t *testing.T) {
	for whole, want := range map[traffic.Time]string{1e9: "5 ms, which is 0.5% of the step's 1 s", 2e6: "50.0% of the step's 10 ms", 0: "does not say how long"} {
		p, f := sweep.FakePlan(t, "A=1"), sweep.FakeSweep(sweep.Costs(map[string]float64{"A=1": 0.5}))
		p.Whole = whole
		if r := experiment.NewSweep(f(t, p), ""); !strings.Contains(r.Verdict, want) || strings.Contains(r.Verdict, "as fast") {
			t.Errorf("want %q in %q", want, r.Verdict)
		}
	}
}

func TestTheReportEndsWithTheLinesToPaste(t *testing.T) {
	p := sweep.FakePlan(t)
	p.Libraries, p.Grids = []string{"openmpi", "mpich"}, []string{"swift"}
	r := experiment.NewSweep(sweep.FakeSweep(sweep.Costs(map[string]float64{"=mpich": 0.5, "limit=65536": 0.5}))(t, p), "")
	var out strings.Builder
	if err := r.Write(&out, experiment.Text); err != nil || !strings.Contains(out.String(), `against "MPICH 4.0.2"`) ||
		!strings.HasSuffix(out.String(), "Scheduler:\n  mpi_message_limit: 64  # KiB\n") {
		t.Errorf("%v:\n%s", err, &out)
	}
}

func TestARecordingThatNoMPICouldHelpIsNotSwept(t *testing.T) {
	for reach, want := range map[float64]string{0.01: "No setting matters: even a perfect MPI would save only 1.0% of this run. Compute less.", 0.5: "50.0% of the run's 10 ms"} {
		p := sweep.FakePlan(t)
		p.Grids, p.Input = []string{sweep.Auto}, sweep.Input{Whole: 1e9, Recorded: &traffic.Setup{}, Hints: sweep.Hints{Causes: []finding.Cause{finding.NoProgress}, Reach: reach}}
		var out strings.Builder
		r := experiment.NewSweep(sweep.FakeSweep(sweep.Costs(map[string]float64{"=cma": 0.5}))(t, p), "Compute less.")
		if err := r.Write(&out, experiment.Text); err != nil || !strings.Contains(strings.Split(out.String(), "\n")[0], want) || r.Futile != (len(r.Ranking) == 0) {
			t.Errorf("want %q first: %v\n%s", want, err, &out)
		}
	}
}
