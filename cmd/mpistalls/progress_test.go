package main

import (
	"strings"
	"testing"
	"time"
)

func TestProgressInAFileIsALineForEachTenth(t *testing.T) {
	for quiet, lines := range map[time.Duration]int{time.Hour: 0, -time.Hour: 10} {
		var out strings.Builder
		p := newProgress(&out, "writing", 1234)
		p.quietUntil = time.Now().Add(quiet)
		for range 1234 {
			p.advance()
		}
		if got := out.String(); strings.Count(got, "0%\n") != lines || strings.ContainsAny(got, "\r\x1b") {
			t.Errorf("want %d lines, got %q", lines, got)
		}
	}
}
