package diagnose

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

const us = ms / 1000

func TestShortCallsAddUp(t *testing.T) {
	for name, c := range map[string]struct {
		every, length traffic.Time // of the slow sends among 400
		size          int64
		starved       bool
		want          []string
	}{
		"all":                    {every: 1, length: 500 * us, want: []string{"slow-call 0 200ms"}},
		"very short ones":        {every: 1, length: 20 * us, want: []string{"slow-call 0 8ms"}},
		"every fourth":           {every: 4, length: 100 * us, want: []string{"slow-call 0 10ms"}},
		"as few as noise makes":  {every: 50, length: 500 * us},
		"copying their messages": {every: 1, length: 500 * us, size: 400_000},
		"without a core":         {every: 1, length: 500 * us, starved: true},
	} {
		s := &scene{}
		for i := range traffic.Time(400) {
			at, length := i*ms, us
			if i%c.every == 0 {
				length = c.length
			}
			s.send(c.size, at, at+length+2, at+length+2)
			if s.Details[i].Send.Returned = at + length; c.starved {
				s.event(traffic.PostCall, 0, 0, at, at+length, length)
			}
		}
		if diff := cmp.Diff(c.want, s.findings()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestBacklogIsMPIsOnlyIfItDrainsSlowly(t *testing.T) {
	for each, want := range map[traffic.Time]float64{20 * us: 0, 60 * us: 0, 300 * us: 15} {
		s := &scene{}
		for i := range traffic.Time(500) {
			s.send(20_000, 0, 10, (i+1)*each)
		}
		found := s.diagnose()
		if len(found) != 1 || found[0].Cause != finding.Backlog || int(found[0].Slowdown+0.5) != int(want) || found[0].BlamesMPI() != (want > 0) {
			t.Errorf("at %d ns for a message of 20 µs: %+v", each, found)
		}
	}
}

func TestBriefLossesOfTheCoreDoNotDivideABacklog(t *testing.T) {
	s := &scene{}
	for i := range traffic.Time(1000) {
		s.send(20_000, 0, 10, (i+1)*20*us)
	}
	for at := 700 * us; at < 20*ms; at += 800 * us {
		s.event(traffic.Gap, 1, 0, at, at+80*us, 80*us)
	}
	if diff := cmp.Diff([]string{"backlog 1 18ms", "starved 1 2ms"}, s.findings()); diff != "" {
		t.Error(diff)
	}
}

func TestWarmupKeepsOnlyGraveStalls(t *testing.T) {
	for _, c := range []struct {
		length, queued traffic.Time
		want           []string
	}{{30 * ms, 0, []string{"slow-call 1 30ms"}}, {3 * ms, 0, nil}, {30 * ms, 30 * ms, nil}} {
		s := &scene{Pass: traffic.Pass{Warmup: true}}
		s.send(8, 0, 10, c.length)
		s.event(traffic.TestCall, 1, 0, 0, c.length, c.queued)
		if diff := cmp.Diff(c.want, s.findings(finding.Finding{Cause: finding.LateSender, Time: ms})); diff != "" {
			t.Error(diff)
		}
	}
}
