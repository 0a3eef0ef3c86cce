package report

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// data is what page/model.js reads.
type data struct {
	Unit       traffic.Unit      `json:"unit"`
	Threshold  traffic.Time      `json:"threshold"`
	BinWidth   float64           `json:"binWidth"`
	SizeLimits []int64           `json:"sizeLimits"`
	Causes     []finding.Cause   `json:"causes"`
	Bars       []bar             `json:"bars"`
	Parts      []json.RawMessage `json:"parts"` // the worst first
}

// A part is a recording, or one step's messages.
type part struct {
	Step     int          `json:"step"`
	Start    traffic.Time `json:"start"`
	End      traffic.Time `json:"end"`
	Hosts    []string     `json:"hosts"`
	Findings []marks      `json:"findings"`
	Timeline *timeline    `json:"timeline"`

	Subtypes []string            `json:"subtypes,omitempty"`
	Idle     *traffic.Idle       `json:"idle,omitempty"`
	Stop     *traffic.Time       `json:"stop,omitempty"` // of a pass that did not finish
	Exact    map[string]*summary `json:"exact,omitempty"`
	Events   []event             `json:"events,omitempty"`
	Rows     json.RawMessage     `json:"rows,omitempty"`
	// Weight is the number of messages that each randomly chosen row stands for.
	Weight float64 `json:"weight"`
}

// marks are the longest stretches that a finding cost, the longest first.
type marks struct {
	Cause finding.Cause     `json:"cause"`
	Rank  int               `json:"rank"`
	When  [][2]traffic.Time `json:"when"`
}

// A bar is a view.Bar, with the times of its budget's shares.
type bar struct {
	First  int                     `json:"first"`
	Last   int                     `json:"last"`
	Step   int                     `json:"step"`
	Shares map[string]traffic.Time `json:"shares"`
}

func bars(run *view.Run) []bar {
	all := []bar{}
	for _, b := range run.Bars(maxBars) {
		shares := map[string]traffic.Time{"from": b.From, "span": b.Span}
		for _, s := range view.Budget(b.Report) {
			shares[s.State] = s.Time
		}
		all = append(all, bar{b.First, b.Last, b.Step, shares})
	}
	return all
}

type event struct {
	Kind    traffic.EventKind `json:"kind"`
	Rank    int32             `json:"rank"`
	Start   traffic.Time      `json:"start"`
	End     traffic.Time      `json:"end"`
	Queued  traffic.Time      `json:"queued"`
	Message int32             `json:"message"`
}

const (
	maxMarks  = 4_000 // for all findings together
	maxEvents = 2_000
)

func hosts(s *traffic.Step) []string {
	if s.Ranks > maxExactRanks {
		return nil
	}
	return s.Hosts
}

func marksOf(found []finding.Finding, end traffic.Time) []marks {
	all := []marks{}
	found = found[:min(len(found), maxListed)]
	for _, f := range found {
		m := marks{Cause: f.Cause, Rank: f.Rank, When: [][2]traffic.Time{}}
		if f.When == nil && f.Worst.Length() > 0 {
			f.When = interval.Set{f.Worst}
		} else if f.When == nil && f.Cause.Failure() && f.Time > 0 {
			f.When = interval.Set{{Start: end - f.Time, End: end}} // it lasts until the records end
		}
		for _, span := range longest(f.When, maxMarks/len(found), interval.Span.Length) {
			m.When = append(m.When, [2]traffic.Time{span.Start, min(span.End, end)})
		}
		all = append(all, m)
	}
	return all
}

// encodeStep holds as many of the messages as fit, and tells the overview what it left out.
func encodeStep(v *view.View, o *overview, rows, bytes int) (json.RawMessage, error) {
	p := part{Step: v.Report.Step, Start: v.Start, End: v.End, Hosts: hosts(v.Step), Subtypes: v.Step.Subtypes, Findings: marksOf(v.Findings(), v.End)}
	var wg sync.WaitGroup
	wg.Go(func() { p.Timeline = encodeTimeline(v.RequestTimeline(rows), v.Step) })
	p.Exact = summarise(v)
	kept := choose(v, rows, p.Exact)
	wg.Wait()
	if v.Step.HasIdle() {
		p.Idle = &v.Step.Replay.Idle
	}
	if v.Pass.Stop != traffic.Never {
		p.Stop = &v.Pass.Stop
	}
	for _, e := range longest(v.Pass.Events, maxEvents, func(e traffic.Event) traffic.Time { return e.End - e.Start }) {
		p.Events = append(p.Events, event{e.Kind, e.Rank, e.Start, min(e.End, v.End), e.Queued, e.Message})
	}
	for least := rows / 10; ; kept = choose(v, rows, p.Exact) {
		p.Rows, p.Weight, o.Sample = encodeRows(v, kept), kept.weight, kept.describe()
		if encoded, err := json.Marshal(p); err != nil || len(encoded) <= bytes || rows < least {
			return encoded, err
		}
		rows = rows * 2 / 3
	}
}

func longest[T any](items []T, n int, length func(T) traffic.Time) []T {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(length(b), length(a)) })
	return items[:min(n, len(items))]
}

// The flags of a row.
const (
	flagRandom = 1 << iota
	flagSync
	flagLone
	flagBuffered
)

// encodeRows writes an array of numbers for each message, in the order that
// page/model.js unpacks them. Never becomes null.
func encodeRows(v *view.View, kept sample) json.RawMessage {
	out := []byte{'['}
	var row []traffic.Time
	for n, i := range kept.rows {
		m := v.Pass.At(i)
		flags := when(!kept.certain[i], flagRandom) | when(m.Sync, flagSync) | when(i >= len(v.Pass.Messages), flagLone) | when(m.Ready() != traffic.Never && m.Buffered(), flagBuffered)
		row = append(row[:0], traffic.Time(i), flags, traffic.Time(m.Src), traffic.Time(m.Dst), traffic.Time(m.Subtype),
			traffic.Time(m.Tag), traffic.Time(m.Size), v.Step.Idle(m), m.Send.Posted, m.Send.Done, m.Recv.Posted, m.Recv.Done,
			traffic.Never, traffic.Never)
		if f := v.Cause(m); f != nil {
			row[len(row)-2], row[len(row)-1] = traffic.Time(slices.Index(finding.Causes, f.Cause)), traffic.Time(f.Rank)
		}
		if i < len(v.Pass.Details) {
			for _, c := range []traffic.Calls{v.Pass.Details[i].Send, v.Pass.Details[i].Recv} {
				row = append(row, c.Due, c.Returned, c.Missed, c.Tested, traffic.Time(c.Tests))
			}
		}
		if n > 0 {
			out = append(out, ',')
		}
		out = appendArray(out, row)
	}
	return append(out, ']')
}

func when(set bool, flag traffic.Time) traffic.Time {
	if set {
		return flag
	}
	return 0
}

func appendArray(out []byte, values []traffic.Time) []byte {
	separator := byte('[')
	for _, t := range values {
		if out = append(out, separator); t == traffic.Never {
			out = append(out, "null"...)
		} else {
			out = strconv.AppendInt(out, int64(t), 10)
		}
		separator = ','
	}
	return append(out, ']')
}
