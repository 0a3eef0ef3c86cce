// Package analysis measures a step's stalls and explains them.
package analysis

import (
	"time"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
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
	// Verdict is two or three plain sentences.
	Verdict string `json:"verdict"`
	// Trust says in sentences how far the figures can be trusted.
	Trust  []string      `json:"trust"`
	Passes []PassSummary `json:"passes"`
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
	// Lost is the time of the shown pass that at least one finding covers.
	Lost     traffic.Time `json:"lost"`
	Budget   Budget       `json:"budget"`
	Evidence Evidence     `json:"evidence"`
	// Waits and Chain describe the shown pass. Chain is nil if no request waited long.
	Waits Waits  `json:"waits"`
	Chain *Chain `json:"chain,omitempty"`
	// Worst holds the longest stalls above the threshold, of any pass.
	Worst    []Stalled `json:"worst"`
	Outliers []Outlier `json:"outliers"`
	// Waiting says who waits for whom, if requests never finished.
	Waiting []Waiting `json:"waiting,omitempty"`
	// ClockError bounds the error between two ranks' times. It is nil if nothing does.
	ClockError *traffic.Time `json:"clock_error"`
	// Notes are doubts about the input.
	Notes []string `json:"notes,omitempty"`
	// Timestep is the step's line in SWIFT's timesteps file, if known.
	Timestep *Timestep `json:"timestep,omitempty"`
	// Replay is nil for a SWIFT log.
	Replay *Replay `json:"replay,omitempty"`
	// Steps are the parts that a recording is cut into. The Report is then of the whole run.
	Steps []*Report `json:"-"`

	silent bool // some rank left no record
}

// A Budget divides the span. Each part is the mean over ranks.
type Budget struct {
	Compute traffic.Time `json:"compute"` // outside MPI
	Waiting traffic.Time `json:"waiting"` // for another rank
	MPI     traffic.Time `json:"mpi"`     // MPI's own time
}

// Failed reports whether the run went wrong, not merely slowly.
func (r *Report) Failed() bool { return len(r.Findings) > 0 && r.Findings[0].Cause.Failure() }

// Waits splits the waiting of all requests into shares that add up to 1, or are all 0.
type Waits struct {
	LateSender   float64 `json:"late_sender"`
	LateReceiver float64 `json:"late_receiver"`
	BothPosted   float64 `json:"both_posted"`
}

// Stalled is one message that stalled.
type Stalled struct {
	finding.Envelope
	Pass  int           `json:"pass"`
	Ready traffic.Time  `json:"ready"`
	Stall traffic.Time  `json:"stall"`
	Cause finding.Cause `json:"cause"`
	// Unfinished means that the message never arrived, so Stall is a lower bound.
	Unfinished bool `json:"unfinished,omitempty"`
}

// A Timestep is SWIFT's own timing of a step, in milliseconds whatever the unit.
type Timestep struct {
	WallClock float64  `json:"wall_clock_ms"`
	Dead      *float64 `json:"dead_ms,omitempty"` // older versions do not record it
}

// Percentiles summarise a distribution by the nearest-rank method.
type Percentiles struct {
	P50 traffic.Time `json:"p50"`
	P90 traffic.Time `json:"p90"`
	P99 traffic.Time `json:"p99"`
	Max traffic.Time `json:"max"`
}

// Stalls counts the messages whose stall is above the threshold. Over several
// passes, each figure is that of the worst pass.
type Stalls struct {
	Count int64 `json:"count"`
	// Max is the longest stall, even if it is below the threshold.
	Max traffic.Time `json:"max"`
	// Time is how long at least one message was stalled.
	Time traffic.Time `json:"time"`
}

// A PassSummary holds the figures of one pass.
type PassSummary struct {
	Span    traffic.Time `json:"span"`
	Transit Percentiles  `json:"transit"`
	Stalls  Stalls       `json:"stalls"`
}

// NewTimestep takes a negative dead time as unknown.
func NewTimestep(wall, dead time.Duration) *Timestep {
	const ms = float64(time.Millisecond)
	t := &Timestep{WallClock: float64(wall) / ms}
	if dead >= 0 {
		t.Dead = new(float64(dead) / ms)
	}
	return t
}

// Milliseconds writes a time from SWIFT's timesteps file.
func Milliseconds(ms float64) string { return traffic.Nanoseconds.Format(traffic.Time(ms * 1e6)) }
