package e2e

import (
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/mpi/mpitest"
	"github.com/mpistalls/mpistalls/mpiuse"
)

func TestCausalPaceRepeatsTheLoggedSpan(t *testing.T) {
	if !mpitest.Long() {
		t.Skip("needs two idle cores; set MPISTALLS_LONG=1")
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		share := func(fault, run, step string) float64 {
			log := []string{mpitest.Testdata(run), "--step", step}
			replayed := job{mpi: m, ranks: 2, fault: fault}.replay(t, 0, append(log, "--pace", "causal", "--warmup", "0")...)
			share := float64(replayed.Span) / float64(analysisOf(t, log...).Span)
			t.Logf("%s step %s %s: %.3f of the logged span", run, step, fault, share)
			return share
		}
		for run, steps := range map[string][]string{"gravity-2": {"2", "6", "14", "16"}, "sedov-2": {"0", "16", "24"}} {
			for _, step := range steps {
				if got := share("", run, step); got < 0.8 || got > 1.2 {
					t.Fail()
				}
			}
		}
		if share("every-post:1:0:500", "gravity-2", "6") < 1.2 {
			t.Error("slow posts did not lengthen the step")
		}
	})
}

func TestCausalPaceLeavesOutAnExportedStall(t *testing.T) {
	exported := freshDir(t) + ".dat"
	if o := mpitest.Run(t, "export", "--format", "mpiuse", mpitest.Stored(t, "slow-call"), "-o", exported); o.Exit != 0 {
		t.Fatal(o)
	}
	logs, err := mpiuse.Open([]string{exported}, mpiuse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	step, err := logs.Read(1)
	if err != nil {
		t.Fatal(err)
	}
	const call = 30_003_065 // the stored result's one long call
	if len(step.Holds) != 1 || step.Holds[0].Rank != 1 || step.Holds[0].To-step.Holds[0].From != call {
		t.Fatalf("want a hold of %d ns on rank 1, got %+v", call, step.Holds)
	}

	// With that call made an hour longer, only a replay that leaves it out can end.
	const hour = mpiuse.Ticks(time.Hour)
	hold := &step.Holds[0]
	for _, requests := range step.Requests {
		for i := range requests {
			for _, at := range []*mpiuse.Ticks{&requests[i].Posted, &requests[i].Done} {
				if *at >= hold.To {
					*at += hour
				}
			}
		}
	}
	hold.To += hour
	step.Holds = append(step.Holds, mpiuse.Hold{From: hold.From, To: hold.To}) // or rank 0 would compute for that hour
	log := loggedStep{Step: step, tickRate: 1e9}.save(t)
	logged := analysisOf(t, log)
	if time.Duration(logged.Span) < time.Hour {
		t.Fatalf("the log spans only %v", time.Duration(logged.Span))
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		wantWhole(t, job{mpi: m, ranks: 2}.replay(t, 0, log, "--pace", "causal", "--warmup", "0"), logged.Messages, logged.Bytes)
	})
}
