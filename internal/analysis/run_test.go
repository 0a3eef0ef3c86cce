package analysis

import (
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
	run.Finish()
	return run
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
