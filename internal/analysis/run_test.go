package analysis

import (
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/traffic"
)

func ranked(t *testing.T, ranks int, steps ...[]traffic.Message) *Run {
	t.Helper()
	run := NewRun(nil)
	for i, messages := range steps {
		s := logged(t, ranks, messages)
		s.Number = i + 1
		run.Add(analyze(t, s))
	}
	run.Rank()
	return run
}

func TestAStepThatWasNotMeasuredDoesNotClearMPI(t *testing.T) {
	quick := []traffic.Message{message(0, 1, 0, 0, us)}
	senderless := []traffic.Message{message(0, 1, never, 0, 50*ms)}
	if got := ranked(t, 2, quick, quick).Verdict; !strings.Contains(got, "these 2 steps, so MPI is not") {
		t.Error(got)
	}
	if got := ranked(t, 2, quick, senderless).Verdict; !strings.Contains(got, "in 1 step, but step 2 could not be measured") {
		t.Error(got)
	}
}

func TestTheWorstOfManyStepsCountsEveryRankThatWaits(t *testing.T) {
	const ranks = 40
	hang := func(length traffic.Time) []traffic.Message {
		messages := []traffic.Message{message(1, 2, length, length, length+us)}
		for r := 1; r < ranks; r++ {
			messages = append(messages, message(0, r, never, 0, never))
		}
		return messages
	}
	steps := ranked(t, ranks, hang(ms), hang(9*ms), hang(2*ms)).Steps
	for i, want := range []int{ranks - 1, keptOfMany, keptOfMany} {
		if got := len(steps[i].Waiting); got != want {
			t.Errorf("step %d lists %d ranks that wait, want %d", steps[i].Step, got, want)
		}
	}
}
