package view_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/internal/render/view/viewtest"
	"github.com/mpistalls/mpistalls/traffic"
)

func TestTimelineCountsEverythingInBoundedRoom(t *testing.T) {
	const rounds, room = 20_000, 4000
	s := viewtest.Recording(2, rounds)
	r := viewtest.Analyze(t, s)
	line, err := view.CallTimeline(s, r, room)
	if err != nil {
		t.Fatal(err)
	}
	total := func(lane int, c view.Channel) (sum float64) {
		for column := range line.Columns {
			sum += line.Share(lane, c, column) * float64(r.Span) / float64(line.Columns)
		}
		return sum
	}
	for name, c := range map[string][2]float64{
		"waiting":  {total(0, view.Waiting), float64(rounds*25_000 + viewtest.Delay)},
		"in MPI":   {total(0, view.InMPI), rounds * 15_000},
		"the path": {total(0, view.OnPath) + total(1, view.OnPath), float64(r.Span)},
	} {
		if math.Abs(c[0]/c[1]-1) > 1e-4 {
			t.Errorf("%s: the columns hold %.0f ns, want %.0f", name, c[0], c[1])
		}
	}
	states := line.Lanes[0].States
	if kept := len(states) + len(line.Lanes[1].States) + len(line.Messages); kept > room || kept < room/4 {
		t.Errorf("kept %d items in room for %d", kept, room)
	}
	if !slices.ContainsFunc(states, func(s waits.State) bool { return s.Ready-s.From > viewtest.Delay && s.Peer == 1 }) {
		t.Error("the long wait was not kept")
	}
	// After the late round, rank 0 leaves a barrier at the end of each round.
	for _, w := range line.Windows {
		for end := viewtest.Delay + (viewtest.Late+1)*viewtest.Round; end <= r.Span; end += viewtest.Round {
			if w.Start <= end && end <= w.End && !slices.ContainsFunc(states, func(s waits.State) bool { return s.To == end }) {
				t.Fatalf("the window %v lacks the call that ends at %d", w.Span, end)
			}
		}
	}
}

func TestRanksShareLanesInAHugeJob(t *testing.T) {
	s := viewtest.Recording(5000, 2)
	line, err := view.CallTimeline(s, viewtest.Analyze(t, s), 1000)
	if err != nil || len(line.Lanes) != 1667 || line.Lanes[1].Name() != "3-5" || line.Share(1, view.InMPI, line.Columns-1) != 1 {
		t.Errorf("%d lanes, the second is %s; error %v", len(line.Lanes), line.Lanes[1].Name(), err)
	}
}

func TestEachCauseHasAColourOfItsOwn(t *testing.T) {
	seen := map[uint32]bool{0: true}
	for _, cause := range finding.Causes {
		if seen[view.CauseColours[cause]] {
			t.Errorf("%s has no colour, or another's", cause)
		}
		seen[view.CauseColours[cause]] = true
	}
}

func TestBarsKeepTheLongestStep(t *testing.T) {
	s := viewtest.Recording(2, 2000)
	run := view.RunOf(s, viewtest.Analyze(t, s))
	bars := run.Bars(3)
	if len(run.Steps) < 4 || len(bars) > 3 || bars[0].Span < viewtest.Delay || bars[len(bars)-1].Last != len(run.Steps)-1 {
		t.Errorf("%d steps gave %+v", len(run.Steps), bars)
	}
	if step := view.StepAt(run.Report, viewtest.Delay); step != run.Steps[0].Step {
		t.Errorf("the late round lies in step %d, and the worst step is %d", step, run.Steps[0].Step)
	}
}

func TestALongRecordingIsNotHeldWhole(t *testing.T) {
	s := viewtest.Recording(2, 10)
	s.Program.Ranks[0].Calls = 100_000_000
	if err := view.Fits(s, traffic.Never); err == nil || !strings.Contains(err.Error(), "--step") {
		t.Errorf("all of it gave %v", err)
	}
	if err := view.Fits(s, viewtest.Round); err != nil {
		t.Errorf("one round gave %v", err)
	}
}

func TestTheStepThatHungIsTheWorst(t *testing.T) {
	r := &analysis.Report{Findings: []finding.Finding{{Cause: finding.Hang}}, Steps: []*analysis.Report{{Step: 0, Lost: 9}, {Step: 1}}}
	steps := view.RunOf(nil, r).Steps
	if len(steps) != 2 || steps[0].Step != 1 || !steps[0].Failed() || r.Steps[1].Failed() {
		t.Errorf("the steps are %+v", steps)
	}
}
