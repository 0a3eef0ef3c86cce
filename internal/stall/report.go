// Package stall measures a step's stalls and explains them.
package stall

import (
	"github.com/mpistalls/mpistalls/internal/finding"
	"github.com/mpistalls/mpistalls/internal/trace"
)

// A Report is the analysis of one step. Its JSON form is part of the user
// interface. Times are in Unit.
type Report struct {
	Step  int        `json:"step"`
	Ranks int        `json:"ranks"`
	Unit  trace.Unit `json:"unit"`
	// Messages and Bytes count the matched pairs of one pass.
	Messages int64 `json:"messages"`
	Bytes    int64 `json:"bytes"`
	// Unmatched counts requests with no partner, Incomplete those with no completion.
	Unmatched  int64 `json:"unmatched"`
	Incomplete int64 `json:"incomplete"`
	// Span runs from the first post to the last completion. It is the median of the passes.
	Span trace.Time `json:"span"`
	// Transit pools the delivered messages of all passes.
	Transit   Percentiles       `json:"transit"`
	Stalls    Stalls            `json:"stalls"`
	Findings  []finding.Finding `json:"findings"`
	Threshold trace.Time        `json:"threshold"`
	// Verdict is two or three plain sentences.
	Verdict string `json:"verdict"`
	// Trust says in sentences how far the figures can be trusted.
	Trust  []string      `json:"trust"`
	Passes []PassSummary `json:"passes"`
	// Shown is the pass that views draw: the one that failed, else the one with
	// the worst finding.
	Shown int `json:"shown_pass"`
}

// Percentiles summarise a distribution by the nearest-rank method.
type Percentiles struct {
	P50 trace.Time `json:"p50"`
	P90 trace.Time `json:"p90"`
	P99 trace.Time `json:"p99"`
	Max trace.Time `json:"max"`
}

// Stalls counts the messages whose stall is above the threshold. Over several
// passes, each figure is that of the worst pass.
type Stalls struct {
	Count int64 `json:"count"`
	// Max is the longest stall, even if it is below the threshold.
	Max trace.Time `json:"max"`
	// Time is how long at least one message was stalled.
	Time trace.Time `json:"time"`
}

// A PassSummary holds the figures of one pass.
type PassSummary struct {
	Span    trace.Time  `json:"span"`
	Transit Percentiles `json:"transit"`
	Stalls  Stalls      `json:"stalls"`
}
