package summary

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/render/prose"
	"github.com/mpistalls/mpistalls/internal/source"
	"github.com/mpistalls/mpistalls/mpiuse"
	"github.com/mpistalls/mpistalls/traffic"
)

func checkScreen(t *testing.T, text string, err error) {
	t.Helper()
	if err != nil || strings.Count(text, "\n") > height || strings.Contains(text, "%!") {
		t.Errorf("error %v, %d lines:\n%s", err, strings.Count(text, "\n"), text)
	}
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) > width || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("bad line %q", line)
		}
	}
}

func TestEveryRealStepFitsAScreenAndLeadsWithItsVerdict(t *testing.T) {
	folders, _ := filepath.Glob("../../../testdata/*-[0-9]*")
	if len(folders) == 0 {
		t.Fatal("no runs in testdata")
	}
	for _, folder := range folders {
		src, err := source.Open([]string{folder}, mpiuse.Options{})
		if err != nil {
			t.Fatal(err)
		}
		run := analysis.NewRun(src.Notes())
		for _, step := range src.Steps() {
			s, err := src.Load(step)
			if err != nil {
				t.Fatal(err)
			}
			r, err := prose.Analyze(s, analysis.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var text strings.Builder
			err = Write(&text, s, r)
			checkScreen(t, text.String(), err)
			if !strings.HasPrefix(strings.Join(strings.Fields(text.String()), " "), r.Verdict) {
				t.Errorf("%s step %d does not lead with %q:\n%s", folder, step, r.Verdict, &text)
			}
			// These ranks shared two cores of one host: busy, but no link was slow.
			if len(r.Outliers) > 0 {
				t.Errorf("%s step %d: false alarm %v", folder, step, r.Outliers)
			}
			run.Add(r)
		}
		prose.Finish(run)
		var text strings.Builder
		err = WriteRun(&text, run)
		checkScreen(t, text.String(), err)
	}
}

func TestTheFullestReportFitsAndIsSafe(t *testing.T) {
	nasty := "\x1b[2J\u009b\r\n\xff" + strings.Repeat("x", 300)
	long := strings.Repeat("words and "+nasty[:12]+" ", 60)
	r := &analysis.Report{Ranks: 64, Messages: 1, Unit: traffic.Nanoseconds, Verdict: long, Trust: []string{long},
		Notes: []string{long, long, long}, Outliers: []analysis.Outlier{{Name: long}}, Passes: make([]analysis.PassSummary, 3),
		Evidence: analysis.Evidence{Scheduled: true}, Replay: &analysis.Replay{MPI: nasty, Original: &analysis.Original{Unit: traffic.Ticks}}}
	run := analysis.NewRun(r.Notes)
	for i := range 64 {
		r.Findings = append(r.Findings, finding.Finding{Cause: finding.Causes[i%9], Rank: i, Time: 1, Evidence: nasty, Advice: long})
		r.Worst = append(r.Worst, analysis.Stalled{Envelope: finding.Envelope{Subtype: nasty}})
		run.Unreadable = append(run.Unreadable, analysis.Unreadable{Step: i, Error: long})
	}
	for _, hung := range []bool{false, true} {
		for i := 0; hung && i < 64; i++ {
			r.Waiting = append(r.Waiting, analysis.Waiting{Rank: i, Peer: (i + 1) % 64, Sends: 1})
		}
		var text strings.Builder
		err := Write(&text, &traffic.Step{}, r)
		checkScreen(t, text.String(), err)
		if !strings.Contains(text.String(), string(finding.SlowCall)) {
			t.Errorf("the first finding is missing:\n%s", &text)
		}

		run.Steps = nil
		for range 100 {
			run.Add(r)
		}
		run.Verdict, run.Total = long, r
		text.Reset()
		err = WriteRun(&text, run)
		checkScreen(t, text.String(), err)
	}
}

func TestARetimedReplayDoesNotJudgeTheOriginal(t *testing.T) {
	o := &analysis.Original{Unit: traffic.Nanoseconds, Share: 0.496}
	o.Stalls.Count = 2
	for retimed, want := range map[string]string{"": "did not reproduce (49%", "--speed 0.1": "cannot be judged at --speed 0.1"} {
		if got := original(&analysis.Replay{Original: o, Retimed: retimed}); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
