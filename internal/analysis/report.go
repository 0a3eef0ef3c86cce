// Package analysis measures a step's stalls and explains them.
package analysis

import (
	"slices"
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/internal/analysis/waits"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Report is the analysis of one step. Its JSON form is part of the user
// interface. Times are in Unit.
type Report struct {
	Step  int          `json:"step"`
	Ranks int          `json:"ranks"`
	Unit  traffic.Unit `json:"unit"`
	// Messages and Bytes count the matched pairs of one pass.
	Messages int64 `json:"messages"`
	Bytes    int64 `json:"bytes"`
	// Collectives counts each operation once, not once a rank. Only a recording has any.
	Collectives int64 `json:"collectives"`
	// Unmatched counts requests with no partner, Incomplete those with no completion.
	Unmatched  int64 `json:"unmatched"`
	Incomplete int64 `json:"incomplete"`
	// Span runs from the first post to the last completion. It is the median of the passes.
	Span traffic.Time `json:"span"`
	// Transit pools the delivered messages of all passes.
	Transit   Percentiles       `json:"transit"`
	Stalls    Stalls            `json:"stalls"`
	Findings  []finding.Finding `json:"findings"`
	Threshold traffic.Time      `json:"threshold"`
	// Verdict and Trust, which says how far the figures hold, are written by package prose.
	Verdict string        `json:"verdict"`
	Trust   []string      `json:"trust"`
	Passes  []PassSummary `json:"passes"`
	// Said holds the parts of the Verdict, so that a summary need not repeat one.
	Said []string `json:"-"`
	// Shown is the pass that views draw: the one that failed, else the one with
	// the worst finding.
	Shown int `json:"shown_pass"`
	// Causes names the cause of any one message of the shown pass.
	Causes Causes `json:"-"`

	// Complete is false when records are missing or requests never finished.
	// Stalls and time lost are then lower bounds.
	Complete bool `json:"complete"`
	// Schedule marks a log of posts only, which has nothing to measure.
	Schedule bool `json:"schedule,omitempty"`
	// Waited is the time of the shown pass that at least one finding covers.
	Waited traffic.Time `json:"waited"`
	// Lost is the part of that in which ranks had nothing else to do. An input that
	// cannot show that gives an upper bound, and so does its Budget's waiting.
	Lost        traffic.Time `json:"lost"`
	LostIsBound bool         `json:"lost_is_upper_bound"`
	Budget      Budget       `json:"budget"`
	// Outside is the part of the step's wall time that the span does not cover, if known.
	Outside traffic.Time `json:"outside,omitempty"`
	// Length is the wall time of a step that did nothing but compute and communicate,
	// and otherwise the span. If that is slow for its traffic, Usual is that of steps like it.
	Length   traffic.Time `json:"-"`
	Usual    traffic.Time `json:"usual,omitempty"`
	SendGap  *SendGap     `json:"send_gap,omitempty"`
	Evidence Evidence     `json:"evidence"`
	// Waits and Chain describe the shown pass. Chain is nil if no request waited long.
	Waits Waits  `json:"waits"`
	Chain *Chain `json:"chain,omitempty"`
	// Worst holds the longest stalls above the threshold, of any pass.
	Worst    []Stalled `json:"worst"`
	Outliers []Outlier `json:"outliers"`
	// Waiting says who waits for whom, if requests never finished.
	Waiting []Waiting `json:"waiting,omitempty"`
	// Positions groups the ranks of a recording that did not finish by the call that they were in.
	Positions []finding.Position `json:"positions,omitempty"`
	// Mismatch is a collective whose members disagreed, in a recording that finished all the same.
	Mismatch *finding.Mismatch `json:"-"`
	// ClockError bounds the error between two ranks' times. It is nil if nothing does.
	ClockError *traffic.Time `json:"clock_error"`
	// Notes are doubts about the input. Package prose writes them.
	Notes []string `json:"notes,omitempty"`
	// Timestep is the step's line in SWIFT's timesteps file, if known.
	Timestep *Timestep `json:"timestep,omitempty"`
	// Replay is nil for a SWIFT log.
	Replay *Replay `json:"replay,omitempty"`
	// Recording holds the tables of a whole recording, and From the start of one of its steps.
	Recording *waits.Result `json:"recording,omitempty"`
	From      traffic.Time  `json:"from,omitempty"`
	// Steps are the parts that a recording is cut into. The Report is then of the whole run.
	Steps []*Report `json:"-"`

	silent      bool // some rank left no record
	lateOmitted bool // late posts were left out, as a fault of the replay's own outweighed them
	transits    []traffic.Time
}

// A Budget divides the span. Each part is the mean over ranks.
type Budget = waits.Budget

// Failed reports whether the run went wrong, not merely slowly.
func (r *Report) Failed() bool { return len(r.Findings) > 0 && r.Findings[0].Cause.Failure() }

func (r *Report) has(c finding.Cause) bool {
	return slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Cause == c })
}

// Waits splits the waiting of all requests into shares that add up to 1, or are all 0.
type Waits struct {
	LateSender   float64 `json:"late_sender"`
	LateReceiver float64 `json:"late_receiver"`
	BothPosted   float64 `json:"both_posted"`
	sum          float64 // of the waits
}

// join adds other's waits to w's.
func (w *Waits) join(other Waits) {
	if sum := w.sum + other.sum; sum > 0 {
		mean := func(a, b float64) float64 { return (a*w.sum + b*other.sum) / sum }
		*w = Waits{mean(w.LateSender, other.LateSender), mean(w.LateReceiver, other.LateReceiver), mean(w.BothPosted, other.BothPosted), sum}
	}
}

// Stalled is one message that stalled.
type Stalled struct {
	finding.Envelope
	Step  int           `json:"step"`
	Pass  int           `json:"pass"`
	Ready traffic.Time  `json:"ready"`
	Stall traffic.Time  `json:"stall"`
	Cause finding.Cause `json:"cause"`
	// Unfinished means that the message never arrived, so Stall is a lower bound.
	Unfinished bool `json:"unfinished,omitempty"`
}

// A Timestep is the program's own timing of a step.
type Timestep struct {
	WallClock Milliseconds  `json:"wall_clock_ms"`
	Dead      *Milliseconds `json:"dead_ms,omitempty"` // older versions of SWIFT do not record it
}

// Milliseconds is a time that does not follow a report's Unit.
type Milliseconds float64

func inMilliseconds(d time.Duration) Milliseconds { return Milliseconds(d) / 1e6 }

// Time is in nanoseconds.
func (ms Milliseconds) Time() traffic.Time { return traffic.Time(ms * 1e6) }

func (ms Milliseconds) String() string { return traffic.Nanoseconds.Format(ms.Time()) }

// Percentiles summarise a distribution by the nearest-rank method.
type Percentiles struct {
	P50 traffic.Time `json:"p50"`
	P90 traffic.Time `json:"p90"`
	P99 traffic.Time `json:"p99"`
	Max traffic.Time `json:"max"`
}

// Stalls counts the messages whose stall is above the threshold. Over several
// passes, each figure is that of the worst pass.
type Stalls = waits.Stalls

// A PassSummary holds the figures of one pass.
type PassSummary struct {
	Span    traffic.Time `json:"span"`
	Transit Percentiles  `json:"transit"`
	Stalls  Stalls       `json:"stalls"`
}
