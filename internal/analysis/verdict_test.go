package analysis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/traffic"
)

const (
	us    = traffic.Time(1000)
	ms    = 1000 * us
	never = traffic.Never
)

var message = analysis.Message

func told(t *testing.T, s *traffic.Step) *analysis.Report {
	t.Helper()
	r, err := prose.Analyze(s, analysis.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func log(t *testing.T, messages ...traffic.Message) *traffic.Step {
	t.Helper()
	return analysis.Logged(t, 2, messages)
}

func timed(s *traffic.Step, wall, dead traffic.Time) *traffic.Step {
	s.Timestep = &traffic.Timestep{Wall: time.Duration(wall), Dead: time.Duration(dead)}
	return s
}

// replayOf replays a log at its own pace, with every message arriving at once.
func replayOf(t *testing.T, flags map[string]string, messages ...traffic.Message) *traffic.Step {
	t.Helper()
	var quick []traffic.Message
	for _, m := range messages {
		m.Send.Done, m.Recv.Done = m.Ready()+us, m.Ready()+us
		quick = append(quick, m)
	}
	s, _ := analysis.Replayed(2, "log", quick)
	for name, value := range flags {
		s.Replay.Setup.Flags[name] = value
	}
	s.Original = func() (*traffic.Step, error) { return log(t, messages...), nil }
	return s
}

// says wants each part in the text, or not if it starts with "!". One that starts with "^" must lead.
func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		bare, unwanted := strings.CutPrefix(part, "!")
		if strings.Contains("^"+text, bare) == unwanted {
			t.Errorf("want %q of: %s", part, text)
		}
	}
}

func TestAnOpenRequestIsNotLostTime(t *testing.T) {
	open := message(0, 1, 0, 0, 100*ms)
	for _, c := range []struct {
		step *traffic.Step
		lost traffic.Time
		says string
	}{
		{timed(log(t, open), 101*ms, 7*ms), 7 * ms, "at most 7 ms was lost"},
		{timed(log(t, open), 101*ms, 0), 0, "at most 0 ns was lost"},
		{timed(log(t, open), 101*ms, 101*ms), 100 * ms, "upper bound"},
		{timed(log(t, open), 101*ms, -1), 100 * ms, "upper bound"},
		{log(t, open), 100 * ms, "upper bound"},
	} {
		r := told(t, c.step)
		if b := r.Budget; r.Lost != c.lost || r.Waited != 100*ms || !r.LostIsBound || b.Waiting != c.lost || b.Compute+b.Waiting+b.MPI != r.Span {
			t.Errorf("lost %d of %d waited, budget %v; want %d", r.Lost, r.Waited, b, c.lost)
		}
		says(t, r.Verdict, "^Requests waited for 100 ms", c.says)
	}
}

func TestAVerdictLeadsWithTheTimeOutsideTheLog(t *testing.T) {
	says(t, told(t, timed(log(t, message(0, 1, 8*ms, 0, 8*ms)), 648*ms, 5*ms)).Verdict, "^98% of the wall time", "640 ms of 648 ms", "!not MPI")
	says(t, told(t, timed(log(t, message(0, 1, 0, 0, 30*us)), 50*ms, ms)).Verdict, "^99% of the wall time", "no collectives", "!not MPI")
	says(t, told(t, timed(log(t, message(0, 1, 95*ms, 0, 95*ms)), 100*ms, ms)).Verdict, "!outside")
}

func TestALogNeverClearsMPIOfSlowSends(t *testing.T) {
	sends := func(gap func(i traffic.Time) traffic.Time) (all []traffic.Message) {
		at := traffic.Time(0)
		for i := range traffic.Time(100) {
			at += gap(i)
			all = append(all, message(1, 0, at, 0, at+us))
		}
		return all
	}
	slow := sends(func(traffic.Time) traffic.Time { return 500 * us })
	says(t, told(t, log(t, slow...)).Verdict, "rank 1 posted sends late", "at least 500 µs between any two of 100 sends", "cannot show", "!not MPI")
	says(t, told(t, replayOf(t, nil, slow...)).Verdict, "does not clear MPI", "at least 500 µs", "!not MPI")
	noisy := replayOf(t, nil, slow...)
	pass, _ := noisy.Pass(0)
	pass.Messages[0].Recv.Done += 5 * ms
	says(t, told(t, noisy).Verdict, "^Messages stalled", "at least 500 µs", "!not MPI")
	inPairs := sends(func(i traffic.Time) traffic.Time { return us + i%2*ms })
	says(t, told(t, log(t, inPairs...)).Verdict, "rank 1 posted sends late", "!between any two", "!not MPI")
}

func TestAReplaySaysOnlyWhatItShowed(t *testing.T) {
	unpolled := message(0, 1, 0, 0, 50*ms)
	for _, c := range []struct {
		flags map[string]string
		says  []string
	}{
		{nil, []string{"if it is polled all the time", "did not come back"}},
		{map[string]string{"speed": "0.1"}, []string{"at --speed 0.1", "!did not come back"}},
		{map[string]string{"pace": "asap"}, []string{"!did not come back", "!late"}},
		{map[string]string{"compute": "1ms"}, []string{"!polled all the time"}},
		{map[string]string{"subtype": "[tend]"}, []string{"only the tend messages"}},
		{map[string]string{"subtype": "[]", "from": "5ms", "to": "1s"}, []string{"only messages sent from 5 ms on and before 1 s"}},
		{map[string]string{"pace": "causal"}, []string{"between 1 µs and 50 ms", "only bounds"}},
	} {
		s := replayOf(t, c.flags, unpolled)
		says(t, told(t, s).Verdict, append(c.says, "does not clear MPI", "!not MPI", "!not the problem")...)
	}
}

func TestARankIsNamedOnlyIfItStandsOut(t *testing.T) {
	late := func(lengths ...traffic.Time) *analysis.Report {
		var all []traffic.Message
		for rank, length := range lengths {
			at := traffic.Time(rank) * 1000 * ms
			all = append(all, message(rank, (rank+1)%len(lengths), at+length*ms, at, at+length*ms))
		}
		return told(t, analysis.Logged(t, len(lengths), all))
	}
	balanced := late(192, 187)
	says(t, balanced.Verdict+balanced.Findings[0].Advice, "both ranks posted sends late", "!rank 0", "!rank 1")
	says(t, late(50, 187).Verdict, "rank 1 posted sends late")
	says(t, late(50, 60, 70, 55, 50, 60, 70, 55).Verdict, "many ranks posted")
	says(t, late(5, 6, 70, 5, 5, 6, 80, 5).Verdict, "ranks 6 and 2 posted")
}

func TestTheLateSenderSentenceSaysWhatEachFigureIs(t *testing.T) {
	// Rank 1's first send is late only because it waited for rank 0.
	r := told(t, analysis.Logged(t, 3, []traffic.Message{message(0, 1, 1900*ms, 0, 1900*ms), message(1, 2, 1920*ms, 0, 1920*ms),
		message(1, 2, 2039*ms, 2000*ms, 2039*ms)}))
	says(t, r.Findings[1].Evidence, "longest wait for one was 1.92 s", "Without rank 1's own waiting, the longest was 39 ms")

	// Rank 1's first receive is late for the same reason.
	r = told(t, analysis.Logged(t, 3, []traffic.Message{message(0, 1, 1900*ms, 0, 1900*ms), message(2, 1, 0, 1920*ms, 1920*ms),
		message(2, 1, 2000*ms, 2039*ms, 2039*ms)}))
	says(t, r.Findings[1].Evidence, "receives", "longest wait for one was 1.92 s", "Without rank 1's own waiting, the longest was 39 ms")
}

func TestASendThatCompletedFirstHadNoLateReceiver(t *testing.T) {
	for done, want := range map[traffic.Time]bool{20 * ms: false, us: false, 50 * ms: true} {
		m := message(0, 1, 0, 50*ms, 50*ms+us)
		m.Send.Done = done
		if r := told(t, log(t, m)); (r.Waits.LateReceiver > 0) != want || (m.LateReceiver() > 0) != want || (len(r.Findings) > 0) != want {
			t.Errorf("done at %d: %v, %d, %v", done, r.Waits, m.LateReceiver(), r.Findings)
		}
	}
}

func TestACutFileIsNoHang(t *testing.T) {
	for _, messages := range [][]traffic.Message{
		{message(0, 1, 0, 0, us), message(0, 1, never, ms, never)},
		{message(0, 1, 0, 0, never)}, // cut before the first completion
	} {
		s := log(t, messages...)
		s.Cut = []int{0, 1}
		r := told(t, s)
		says(t, r.Verdict, "cut short", "!hung")
		if r.Findings[0].Cause != finding.Incomplete || !r.RecordsMissing() {
			t.Errorf("%+v", r.Findings)
		}
	}
}

func TestAStallInTheWarmUpIsReported(t *testing.T) {
	quick, stalled := []traffic.Message{message(0, 1, 0, 0, us)}, []traffic.Message{message(0, 1, 0, 0, 800*ms)}
	s, passes := analysis.Replayed(2, "log", quick, stalled)
	s.Passes, s.Warmups = 1, 1
	passes[1].Warmup, passes[1].Cold, passes[1].Last = true, true, false
	passes[1].Events = []traffic.Event{{Kind: traffic.PostCall, End: 800 * ms}}
	r := told(t, s)
	says(t, r.Verdict, "^MPI stalled", "rank 0", "800 ms in the cold warm-up pass")
	if r.Span != us || len(r.Passes) != 1 || r.Stalls.Max != 800*ms || !r.Findings[0].Warmup {
		t.Errorf("%+v", r)
	}
}

func run(t *testing.T, steps ...*traffic.Step) *analysis.Run {
	t.Helper()
	run := analysis.NewRun(nil)
	for i, s := range steps {
		s.Number = i + 1
		run.Add(told(t, s))
	}
	prose.Finish(run)
	return run
}

func TestStepsAreRankedByDeadTimeAndAddedUp(t *testing.T) {
	r := run(t, timed(log(t, message(0, 1, 0, 0, 90*ms)), 90*ms, 2*ms), timed(log(t, message(0, 1, 0, 0, 40*ms)), 170*ms, 30*ms))
	all := r.Total
	if r.Steps[0].Step != 2 || all.Lost != 32*ms || all.Span != 130*ms || all.Messages != 2 || all.Findings[0].Time != 130*ms ||
		all.Transit.P50 > 40*ms || all.Transit.P50 < 40*ms*99/100 || all.Transit.Max != 90*ms || all.Budget.Compute != 98*ms {
		t.Errorf("step %d comes first; %+v", r.Steps[0].Step, all)
	}
	says(t, r.Verdict, "^50% of the wall time", "at most 32 ms", "--step 2")
}

func TestAStepThatIsSlowForItsTrafficIsPointedOut(t *testing.T) {
	step := func(messages int, span traffic.Time) *traffic.Step {
		all := []traffic.Message{message(0, 1, span, span, span)}
		for range messages - 1 {
			all = append(all, message(0, 1, 0, 0, us))
		}
		return log(t, all...)
	}
	says(t, run(t, step(10, 9*ms), step(11, 80*ms), step(12, 10*ms), step(1000, 900*ms)).Verdict, "Step 2 is slow for its traffic", "--step 2", "!such steps")
	says(t, run(t, step(10, 9*ms), step(100, 80*ms), step(12, 10*ms), step(1000, 900*ms)).Verdict, "!slow for its traffic")

	held := timed(step(11, 9*ms), 300*ms, ms)
	says(t, run(t, step(10, 9*ms), held, step(12, 10*ms)).Verdict, "Step 2 is slow for its traffic: it took 300 ms")
	held.Timestep.Other = true // It wrote a snapshot.
	says(t, run(t, step(10, 9*ms), held, step(12, 10*ms)).Verdict, "!slow for its traffic")
}

func TestAStepThatWasNotMeasuredIsNamed(t *testing.T) {
	quick, senderless := message(0, 1, 0, 0, us), message(0, 1, never, 0, 50*ms)
	says(t, run(t, log(t, quick), log(t, quick)).Verdict, "no rank waited", "2 steps", "no collectives")
	says(t, run(t, log(t, quick), log(t, senderless)).Verdict, "1 step", "Step 2 could not be measured", "--step 2")
}

func TestTheThresholdInTicksIsStated(t *testing.T) {
	s := timed(log(t, message(0, 1, 0, 0, 30*ms)), 90*ms, ms)
	s.Unit = traffic.Ticks
	r := told(t, s)
	says(t, r.Trust[0], "assumes 2.5 GHz")
	says(t, r.Verdict, "upper bound", "!outside") // Ticks cannot be held against milliseconds.
}
