package report

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/interval"
	"github.com/mpistalls/mpistalls/internal/render/view"
	"github.com/mpistalls/mpistalls/traffic"
)

// data is what page/model.js reads.
type data struct {
	Unit       traffic.Unit        `json:"unit"`
	Threshold  traffic.Time        `json:"threshold"`
	BinWidth   float64             `json:"binWidth"`
	Start      traffic.Time        `json:"start"`
	End        traffic.Time        `json:"end"`
	Subtypes   []string            `json:"subtypes"`
	Hosts      []string            `json:"hosts"`
	SizeLimits []int64             `json:"sizeLimits"`
	Idle       *traffic.Idle       `json:"idle"` // nil for a log
	Exact      map[string]*summary `json:"exact"`
	Findings   []marks             `json:"findings"`
	Causes     []finding.Cause     `json:"causes"`
	Events     []event             `json:"events"`
	Rows       json.RawMessage     `json:"rows"`
	// Weight is the number of messages that each randomly chosen row stands for.
	Weight float64 `json:"weight"`
}

// marks are the longest stretches that a finding cost.
type marks struct {
	Cause finding.Cause     `json:"cause"`
	Rank  int               `json:"rank"`
	When  [][2]traffic.Time `json:"when"`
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
	maxMarks  = 10_000 // for all findings together
	maxEvents = 2_000
)

func newData(v *view.View) data {
	d := data{
		Unit: v.Step.Unit, Threshold: v.Report.Threshold, BinWidth: view.BinWidth, Start: v.Start, End: v.End,
		Subtypes: v.Step.Subtypes, SizeLimits: sizeLimits, Exact: summarise(v), Findings: []marks{}, Events: []event{},
		Causes: finding.Causes,
	}
	if v.Step.Ranks <= maxExactRanks {
		d.Hosts = v.Step.Hosts
	}
	if v.Step.HasIdle() {
		d.Idle = &v.Step.Replay.Idle
	}
	found := v.Findings()
	found = found[:min(len(found), maxFindings)]
	for _, f := range found {
		m := marks{Cause: f.Cause, Rank: f.Rank, When: [][2]traffic.Time{}}
		for _, span := range longest(f.When, maxMarks/len(found), interval.Span.Length) {
			m.When = append(m.When, [2]traffic.Time{span.Start, min(span.End, v.End)})
		}
		d.Findings = append(d.Findings, m)
	}
	for _, e := range longest(v.Pass.Events, maxEvents, func(e traffic.Event) traffic.Time { return e.End - e.Start }) {
		d.Events = append(d.Events, event{e.Kind, e.Rank, e.Start, min(e.End, v.End), e.Queued, e.Message})
	}
	return d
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
