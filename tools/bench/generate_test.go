package main

import (
	"testing"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/record"
)

func TestAGeneratedRecordingIsWhole(t *testing.T) {
	const ranks, rounds = 3, 40_000 // more than one segment
	*work = t.TempDir()
	r := must(analysis.Analyze(must(record.Open(generate(ranks, rounds, time.Millisecond, true))), analysis.Options{}))
	if r.Messages != ranks*rounds || r.Collectives != rounds || len(r.Steps) != rounds+1 || r.Unmatched+r.Incomplete != 0 || !r.Complete {
		t.Errorf("%d messages, %d collectives, %d steps, %d unmatched, %d incomplete, complete: %v",
			r.Messages, r.Collectives, len(r.Steps), r.Unmatched, r.Incomplete, r.Complete)
	}
}
