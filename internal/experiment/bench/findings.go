package bench

import (
	"cmp"
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

// A Kind of finding. The names are part of the user interface.
type Kind string

// The kinds, the most urgent first.
const (
	SlowHost   Kind = "slow-host"
	SlowLink   Kind = "slow-link"
	Crowded    Kind = "crowded"         // ranks share cores
	LocalTCP   Kind = "tcp-within-host" // ranks of one host talk through TCP
	NoProgress Kind = "no-progress"
	Rendezvous Kind = "rendezvous" // sends past the eager limit wait for their receive
	Noisy      Kind = "noisy"
	LongTail   Kind = "long-tail" // of latency
	Congested  Kind = "congested"
	LongSearch Kind = "long-search" // of a match queue
	SlowStart  Kind = "slow-start"  // of a connection
	Locking    Kind = "locking"     // under MPI_THREAD_MULTIPLE
)

// Kinds lists them in that order.
var Kinds = []Kind{SlowHost, SlowLink, Crowded, LocalTCP, NoProgress, Rendezvous, Noisy, LongTail, Congested, LongSearch, SlowStart, Locking}

// A Finding is something that a user of the machine should know.
type Finding struct {
	Kind  Kind     `json:"kind"`
	Test  string   `json:"test,omitempty"`
	Case  string   `json:"case,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	// It holds for messages of more bytes than Over, and of fewer than Under if that is set.
	Over  int64 `json:"over,omitempty"`
	Under int64 `json:"under,omitempty"`
	// Time is what was measured, and Usual the same without the cause.
	Time  traffic.Time `json:"time,omitempty"`
	Usual traffic.Time `json:"usual,omitempty"`
	Row   Row          `json:"-"` // that shows it
}

const (
	// A condition is worth a word if it makes a message this many times as slow. Launches differ by less.
	notable = 3
	// The 99th percentile of a quiet machine is within a few times its median. Below
	// longTail, one timer interrupt can account for it.
	tailFactor, longTail = 10, 50_000
	// A connection is set up once, so it matters only from a time that a first step would show.
	slowStart = 100_000
	// A bulk-synchronous program loses at least the share that noise takes from its worst rank.
	noisyShare = 0.02
	// Two processes' rates of messages to themselves differ by less than this.
	lockingFactor = 1.2
)

// Findings lists what follows from the figures, the most urgent first.
func (r *Result) Findings() (found []Finding) {
	if r.Crowded() {
		found = append(found, Finding{Kind: Crowded})
	}
	if r.Setup.Wire.Local == "TCP" {
		found = append(found, Finding{Kind: LocalTCP})
	}
	for i := range r.Tests {
		if t := &r.Tests[i]; len(t.Rows) > 0 {
			for _, f := range r.judge(t) {
				f.Test, f.Case = t.Name, f.Row.Case
				found = append(found, f)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind) })
	return found
}

func (r *Result) judge(t *Test) []Finding {
	first, last := t.Rows[0], t.Rows[len(t.Rows)-1]
	slower := func(kind Kind, row Row, usual traffic.Time, factor float64) []Finding {
		if usual == 0 || float64(row.P50) < factor*float64(usual) {
			return nil
		}
		return []Finding{{Kind: kind, Row: row, Time: row.P50, Usual: usual}}
	}
	switch t.Family() {
	case PairLatency, PairBandwidth:
		return r.Outliers(t)
	case EagerLimit:
		return refusals(Rendezvous, t.Rows)
	case Progress:
		return append(refusals(NoProgress, t.Case(Sender)), refusals(NoProgress, t.Case(Receiver))...)
	case MatchQueue, Unexpected:
		return slower(LongSearch, last, first.P50, notable)
	case FirstMessage:
		if first.P50 >= slowStart {
			return slower(SlowStart, first, last.P50, notable)
		}
	case Threads:
		if rows := t.Case(Multiple); len(rows) > 0 {
			return slower(Locking, slices.MaxFunc(rows, func(a, b Row) int { return cmp.Compare(a.P50, b.P50) }), first.P50, lockingFactor)
		}
	}
	if r.Crowded() { // The rest would only show the ranks taking turns.
		return nil
	}
	switch t.Family() {
	case Congestion:
		if rows := t.Case(Others); len(rows) > 0 && rows[0].Samples > 0 {
			last = rows[0]
		}
		return slower(Congested, last, first.P50, notable)
	case Noise:
		if row := t.Headline(); row.Share >= noisyShare {
			return []Finding{{Kind: Noisy, Row: row, Hosts: row.Hosts, Time: row.Max}}
		}
	case Latency:
		if row := t.Headline(); row.Samples >= EnoughForP99 && row.P99 >= max(longTail, tailFactor*row.P50) {
			return []Finding{{Kind: LongTail, Row: row, Time: row.P99, Usual: row.P50}}
		}
	}
	return nil
}

// Yes is the answer of a row that asks whether a message is eager, or moves.
func (r Row) Yes() bool { return *cmp.Or(r.Eager, r.Moves) }

// refusals returns each run of sizes, in rising rows, for which the answer was no.
func refusals(kind Kind, rows []Row) (found []Finding) {
	for i, row := range rows {
		began := i > 0 && !rows[i-1].Yes()
		switch {
		case !row.Yes() && i == 0:
			found = append(found, Finding{Kind: kind, Row: row})
		case !row.Yes() && !began:
			found = append(found, Finding{Kind: kind, Row: row, Over: rows[i-1].Size})
		case row.Yes() && began:
			found[len(found)-1].Under = row.Size
		}
	}
	return found
}

// Limit is the largest size up to which rising rows all say yes.
func Limit(rows []Row) (size int64) {
	for i := 0; i < len(rows) && rows[i].Yes(); i++ {
		size = rows[i].Size
	}
	return size
}

// SmallSize is that of the messages which measure latency alone.
const SmallSize = 8

// Headline returns the row that stands for a test: the largest size for bandwidth,
// the smallest from SmallSize on for others with sizes, and otherwise the worst.
func (t *Test) Headline() Row {
	last := len(t.Rows) - 1
	switch {
	case t.Family() == Bandwidth:
		return t.Rows[last]
	case t.Family() == Noise:
		return slices.MaxFunc(t.Rows, func(a, b Row) int { return cmp.Compare(a.Share, b.Share) })
	case t.BySize():
		return t.Rows[slices.IndexFunc(t.Rows, func(r Row) bool { return r.Size >= min(SmallSize, t.Rows[last].Size) })]
	}
	return slices.MaxFunc(t.Rows, func(a, b Row) int { return cmp.Compare(a.P50, b.P50) })
}

// BySize reports whether the rows are times that differ only in their size.
func (t *Test) BySize() bool {
	return slices.Contains([]string{Latency, Bandwidth, MessageRate}, t.Family()) || slices.Contains(Collectives, t.Name)
}
