package gate

import (
	"bytes"
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

func report(unit traffic.Unit) *analysis.Report {
	return &analysis.Report{Unit: unit, Messages: 10, Bytes: 3000, Span: 2e9, Incomplete: 2,
		Complete: true, Budget: analysis.Budget{Compute: 17e8, MPI: 3e8}, Threshold: 1e6, Evidence: analysis.Evidence{CallTimes: true, Payloads: true, PostTimes: true, IdlePath: true},
		Transit: analysis.Percentiles{P99: 200e3}, Stalls: analysis.Stalls{Count: 3, Max: 6e6},
		Findings: []finding.Finding{{Cause: finding.SlowCall, Rank: 1, Time: 6e6}, {Cause: finding.SlowCall, Time: 2e6}}}
}

func eval(t *testing.T, text string, r *analysis.Report) (bool, string, error) {
	t.Helper()
	e, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e.Eval(r)
}

func TestEval(t *testing.T) {
	for text, want := range map[string]bool{
		"stalls.max>5ms": true, " Stalls.Max > 6 ms ": false, "transit.p99>=200us": true, "transit.p99>200µs": false,
		"stalls.count>0": true, "span>1.5s": true, "span<1s": false, "unmatched>0": false, "messages!=10": false,
		"bytes>2kB": true, "hang": false, "slow-call": true, "slow-call>5ms": true, "slow-call>7ms": false,
		"backlog<1ms": true, "incomplete": false, "incomplete==2": true, "hang || slow-call": true, "budget.mpi>10%": true, "budget.mpi>20 %": false, "slow-call>0.2%": true, "budget.mpi>0.4s": false, "hang && slow-call": false,
		"slow-call || hang && corrupt": true, "(slow-call || hang) && corrupt": false,
	} {
		if got, _, err := eval(t, text, report(traffic.Nanoseconds)); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	_, detail, _ := eval(t, "hang || slow-call && stalls.max>5ms", report(traffic.Nanoseconds))
	if want := "slow-call on rank 1; stalls.max is 6 ms"; detail != want {
		t.Errorf("detail %q, want %q", detail, want)
	}
}

func TestLimitsThatCannotBeChecked(t *testing.T) {
	schedule := report(traffic.Nanoseconds)
	schedule.Schedule = true
	log, cut, unpaired := report(traffic.Nanoseconds), report(traffic.Nanoseconds), report(traffic.Nanoseconds)
	log.Evidence, cut.Complete, unpaired.Unmatched = analysis.Evidence{}, false, 1
	for text, r := range map[string]*analysis.Report{"stalls.max>5ms": cut, "corrupt || span>1s": log, "unmatched>0": unpaired} {
		if crossed, _, err := eval(t, text, r); !crossed || err != nil {
			t.Errorf("%s is crossed whatever is missing, yet got %v, %v", text, crossed, err)
		}
	}
	for _, c := range []struct {
		text, want string
		r          *analysis.Report
	}{
		{"stalls.max>5s", "--tick-rate", report(traffic.Ticks)},
		{"hang || backlog>5ms", "--tick-rate", report(traffic.Ticks)},
		{"hang", "no completions", schedule},
		{"backlog", "replay", log}, {"slow-call>7ms", "replay", log}, {"hang && starved", "replay", log},
		{"corrupt", "--reuse-buffers", log}, {"late-sender>5ms", "late posts", log},
		{"backlog>500us", "--threshold", report(traffic.Nanoseconds)},
		{"stalls.max>7ms", "missing", cut}, {"hang", "missing", cut}, {"messages<11", "missing", cut}, {"span<1s", "missing", cut},
		{"budget.compute>1%", "recording", log}, {"collectives>0", "recording", log}, {"late-collective", "recording", report(traffic.Nanoseconds)},
		{"transit.p99>1s", "missing", unpaired},
		{"span>5ticks", "not in ticks", report(traffic.Nanoseconds)},
		{"stalls.count>0", "no completions", schedule},
	} {
		if _, _, err := eval(t, c.text, c.r); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
	if got, _, err := eval(t, "span>5ticks && stalls.max>0 && stalls.count>2", report(traffic.Ticks)); !got || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"": "missing", "hang ||": "missing", "(hang": "bracket", "hang)": "unexpected", "hang | corrupt": "&& or ||",
		"stall.max>5ms": "stalls.max", "stalls.max": "quotes", "stalls.max>5": "unit", "span>-1s": "unit", "span=>1s": "one of",
		"stalls.count>1ms": "whole number", "lost>200%": "share", "bytes>lots": "size", strings.Repeat("(", 5000): "longer",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestJUnit(t *testing.T) {
	var text bytes.Buffer
	err := WriteJUnit(&text, []Outcome{{Name: "hang"}, {Name: "span>1s && hang", Crossed: true, Verdict: "<b>\x1b"}, {Err: errors.New("cut")}})
	var got struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err = errors.Join(err, xml.Unmarshal(text.Bytes(), &got)); err != nil {
		t.Fatal(err)
	}
	if got.Tests != 3 || got.Failures != 1 || got.Errors != 1 || got.Cases[1].Name != "span>1s && hang" ||
		!strings.HasPrefix(got.Cases[1].Failure, "<b>") || !strings.HasPrefix(text.String(), JUnitPrefix) {
		t.Errorf("%+v from %s", got, &text)
	}
}
