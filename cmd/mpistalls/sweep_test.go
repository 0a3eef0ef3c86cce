package main

import (
	"strings"
	"testing"
	"time"
)

func TestASweepCountsStallsAtTheThresholdGiven(t *testing.T) {
	for args, want := range map[string]time.Duration{
		"log --pace=asap":                          time.Millisecond,
		"log --threshold=2ms":                      2 * time.Millisecond,
		"log -n 2 --fold --threshold 50us --mpi-t": 50 * time.Microsecond,
	} {
		if got := replayerOf(strings.Fields(args)).in.threshold; got != want {
			t.Errorf("%s: got %v, want %v", args, got, want)
		}
	}
}
