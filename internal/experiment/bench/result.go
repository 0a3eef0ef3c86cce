// Package bench holds what a benchmark of a machine measured, and what follows
// from it. Package suite does the measuring.
package bench

import (
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/internal/analysis"
	"github.com/mpistalls/mpistalls/traffic"
)

// A Result is one launch of the suite. Its JSON form is part of the user interface.
type Result struct {
	Format int           `json:"format"`
	Kind   string        `json:"kind"`
	Setup  traffic.Setup `json:"setup"`
	Tests  []Test        `json:"tests"`
	// Failure is set if the suite did not run to its end.
	Failure *Failure `json:"failure,omitempty"`
}

// A Failure is a hang, or else an error of MPI's.
type Failure struct {
	During string       `json:"during"` // a test or an MPI call
	Hung   traffic.Time `json:"hung,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// The tests. The collectives have MPI's names, in lower case.
const (
	Latency       = "latency"
	Bandwidth     = "bandwidth"
	MessageRate   = "message-rate"
	EagerLimit    = "eager-limit"
	Progress      = "progress"
	MatchQueue    = "match-queue"
	Unexpected    = "unexpected"
	Threads       = "threads"
	FirstMessage  = "first-message"
	Noise         = "noise"
	Congestion    = "congestion"
	PairLatency   = "pair-latency"
	PairBandwidth = "pair-bandwidth"

	// Local ends the name of a test that was repeated within a host, in a job on several.
	Local = "-local"
)

// Collectives lists the tests of collectives.
var Collectives = []string{"barrier", "bcast", "reduce", "allreduce", "allgather", "alltoall"}

// Names lists every test, in the order of a result.
var Names = slices.Concat([]string{Latency, Bandwidth, MessageRate}, Collectives, Groups["stalls"], Groups["pairs"])

// Groups are short for several tests.
var Groups = map[string][]string{
	"collectives": Collectives,
	"stalls":      {EagerLimit, Progress, MatchQueue, Unexpected, Threads, FirstMessage, Noise, Congestion},
	"pairs":       {PairLatency, PairBandwidth},
}

// Choose expands groups, and puts tests in order. No name at all means every test.
func Choose(names []string) []string {
	return slices.DeleteFunc(slices.Clone(Names), func(test string) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(n string) bool { return n == test || slices.Contains(Groups[n], test) })
	})
}

// A Test is one experiment, at several sizes or under several conditions.
type Test struct {
	Name  string `json:"name"`
	Ranks []int  `json:"ranks,omitempty"` // if it ran on one pair
	Pairs int    `json:"pairs,omitempty"` // if it ran on several at once
	Rows  []Row  `json:"rows"`
	// Cut says that the rows end early, because larger sizes would have taken too long or too much memory.
	Cut bool `json:"cut,omitempty"`
	// Error says why it has no rows.
	Error string `json:"error,omitempty"`
}

// Family is the test's name without Local.
func (t *Test) Family() string { return strings.TrimSuffix(t.Name, Local) }

// The cases of a row.
const (
	// Of progress: who is away from MPI.
	Sender   = "sender"
	Receiver = "receiver"
	// Of threads: the thread level.
	Single   = "single"
	Multiple = "multiple"
	// Of first-message.
	First = "first"
	Later = "later"
	// Of congestion: whose bulk traffic is in flight.
	Idle   = "idle"
	Own    = "own"
	Others = "others"
)

// A Row is one measurement. The fields up to Hosts tell it from the others of its test.
type Row struct {
	Size    int64    `json:"size"`
	Case    string   `json:"case,omitempty"`
	Depth   int      `json:"depth,omitempty"`
	Threads int      `json:"threads,omitempty"`
	Hosts   []string `json:"hosts,omitempty"` // one host, or from and to

	Samples int          `json:"samples"`
	P50     traffic.Time `json:"p50"`
	P99     traffic.Time `json:"p99"`
	P999    traffic.Time `json:"p999"`
	Max     traffic.Time `json:"max"`
	Mean    traffic.Time `json:"mean"`
	// Passes has the same samples again, by the round in which they were taken.
	Passes []Pass `json:"passes,omitempty"`

	BytesPerSecond    int64 `json:"bytes_per_second,omitempty"`
	MessagesPerSecond int64 `json:"messages_per_second,omitempty"`
	// Share is the part of the time that noise took.
	Share float64 `json:"share,omitempty"`
	// Eager says that a send ended before its receive was posted.
	Eager *bool `json:"eager,omitempty"`
	// Moves says that one end finished while the other was away from MPI.
	Moves *bool `json:"moves,omitempty"`
}

// Passes is how many rounds a test makes over its rows, so that a disturbance does not fall on one row alone.
const Passes = 5

// A Pass is a row's samples from one round of its test.
type Pass struct {
	P50 traffic.Time `json:"p50"`
	P99 traffic.Time `json:"p99"`
}

// The fewest samples of which one lies beyond a percentile. With fewer, it is just the maximum.
const (
	EnoughForP99  = 100
	EnoughForP999 = 1000
)

// SetTimes fills a row's times from the samples of each pass, which it reorders.
func (r *Row) SetTimes(passes ...[]traffic.Time) {
	at := func(sorted []traffic.Time, percent int) traffic.Time {
		return sorted[analysis.NearestRank(len(sorted), percent)]
	}
	for _, p := range passes {
		if slices.Sort(p); len(passes) > 1 && len(p) > 0 {
			r.Passes = append(r.Passes, Pass{at(p, 50), at(p, 99)})
		}
	}
	all := slices.Concat(passes...)
	if r.Samples = len(all); r.Samples == 0 {
		return
	}
	slices.Sort(all)
	var sum traffic.Time
	for _, t := range all {
		sum += t
	}
	r.P50, r.P99, r.Max, r.Mean = at(all, 50), at(all, 99), all[len(all)-1], sum/traffic.Time(len(all))
	r.P999 = all[len(all)-1-len(all)/EnoughForP999]
}

// Test returns the test of that name, or nil if it has no rows.
func (r *Result) Test(name string) *Test {
	if i := slices.IndexFunc(r.Tests, func(t Test) bool { return t.Name == name && len(t.Rows) > 0 }); i >= 0 {
		return &r.Tests[i]
	}
	return nil
}

// Case returns the rows of one case.
func (t *Test) Case(name string) []Row {
	return slices.DeleteFunc(slices.Clone(t.Rows), func(r Row) bool { return r.Case != name })
}

// Hosts lists the job's hosts, in the order of their first ranks.
func (r *Result) Hosts() (names []string) {
	seen := map[string]bool{}
	for _, p := range r.Setup.Processes {
		if !seen[p.Host] {
			seen[p.Host], names = true, append(names, p.Host)
		}
	}
	return names
}

// Crowded reports whether some ranks share a core.
func (r *Result) Crowded() bool {
	return slices.ContainsFunc(r.Setup.Processes, traffic.Process.Crowded)
}
