package predict

import (
	"slices"

	"github.com/mpistalls/mpistalls/internal/analysis/finding"
	"github.com/mpistalls/mpistalls/traffic"
)

// An Origin says what a replay in call order was made from, and how closely it could follow. It is stored as JSON.
type Origin struct {
	Launch string       `json:"launch"` // of the recording
	MPI    string       `json:"mpi"`
	Step   *int         `json:"step,omitempty"`
	From   traffic.Time `json:"from"`
	Span   traffic.Time `json:"span"` // as recorded
	Hung   bool         `json:"hung,omitempty"`
	Cut    bool         `json:"cut,omitempty"` // it ends where the first rank's records do

	Speed   float64         `json:"speed"`
	Without []finding.Cause `json:"without,omitempty"`
	// Removed is the computing that Without left out, as a mean over ranks.
	Removed traffic.Time `json:"removed,omitempty"`

	// Skipped sums, by function, the calls that are not made. Their time is kept as computing.
	Skipped map[string]Skipped `json:"skipped,omitempty"`
	// Chosen counts those of the Completions that a test or MPI_Waitany picked while other requests were open.
	Completions int64 `json:"completions"`
	Chosen      int64 `json:"chosen"`
	// Concurrent says that threads of one rank were inside MPI at once.
	Concurrent bool `json:"concurrent,omitempty"`
	// Unordered says that each of those threads went at its own pace.
	Unordered bool `json:"unordered,omitempty"`
	// Computing is the sum of the gaps, on the rank that has most.
	Computing traffic.Time `json:"computing"`
	// Moved is the bytes that are sent and received, on the rank that has most.
	Moved int64 `json:"moved"`
	// Noting is what the probe takes to note new communicators, on the rank that makes most. The program itself does not pay it.
	Noting traffic.Time `json:"noting,omitempty"`
	// Contended is what the operating system could add or save, where more threads than cores wait in MPI: a time slice for each completion.
	Contended traffic.Time `json:"contended,omitempty"`
	// GaveUp counts the waits that the replay left, since their order could not be kept.
	GaveUp int64 `json:"-"`
}

// Skipped holds the calls of all ranks, and the time of the rank that spent most.
type Skipped struct {
	Calls int64        `json:"calls"`
	Time  traffic.Time `json:"time"`
}

// Reorders reports whether the program takes most messages as they come, as a task scheduler does, or on several threads.
func (o *Origin) Reorders() bool { return o.Concurrent || 2*o.Chosen > o.Completions }

// LostOrder reports whether the replay gave up an order between threads that another could do without.
func (o *Origin) LostOrder() bool { return o.GaveUp > 0 && o.Concurrent && !o.Unordered }

// A Prediction is the program's time under the set-up of its replays.
type Prediction struct {
	Origin  `json:"recorded"`
	Library string       `json:"mpi"`
	Runs    int          `json:"runs"`
	Time    traffic.Time `json:"time"` // the median of their spans
	Range
	Failed bool `json:"-"` // the last replay did not finish
}

// The measured parts of a range. TestPredictions prints the least that each could be, for results/predictions.md.
const (
	RepeatError  = 0.03 // of the time: the bound on a replay on the recording's own set-up
	ByteError    = 0.15 // nanoseconds for each byte: the program's buffers may be in another cache than the replay's
	ReorderError = 0.10 // of the change, where the program would do its work in another order
)

// Predict joins the spans of one or more replays, and takes the findings of one.
func Predict(o Origin, spans []traffic.Time, findings []finding.Finding) Prediction {
	spans = slices.Sorted(slices.Values(spans))
	p := Prediction{Origin: o, Runs: len(spans), Time: (spans[len(spans)/2] + spans[(len(spans)-1)/2]) / 2}
	change := max(p.Time-o.Span, o.Span-p.Time)
	doubt := traffic.Time(RepeatError*float64(p.Time)+ByteError*float64(o.Moved)) + o.Contended
	var hidden traffic.Time // A scheduler could do its work during the waits that the recorded order now brings.
	if o.Reorders() {
		doubt += traffic.Time(ReorderError * float64(change))
		hidden = max(0, min(change, o.Computing, p.Time-o.Computing))
	}
	var skipped traffic.Time // Under another set-up it may vanish, or double.
	for _, s := range o.Skipped {
		skipped += s.Time
	}
	var starved traffic.Time // The program need not meet what took the replay's cores.
	for _, f := range findings {
		if f.Cause == finding.Starved {
			starved += f.Time
		}
	}
	// A late rank's work may have to be shared among all, rather than saved.
	p.Range = Range{Low: max(0, spans[0]-doubt-skipped-starved-hidden-o.Noting), High: spans[len(spans)-1] + doubt + skipped + o.Removed}
	return p
}

// Span is the length of a recorded run.
func Span(p *traffic.Program) (end traffic.Time) {
	for _, r := range p.Ranks {
		end = max(end, r.End)
	}
	return end
}
