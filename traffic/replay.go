package traffic

import (
	"sort"
	"time"
)

// Replay is what a result holds besides its passes.
type Replay struct {
	Setup Setup
	Idle  Idle
	// Processes says how each process of the job ended, by its MPI rank.
	Processes []Ending
	// Corruptions are the wrong payloads, all from the last pass.
	Corruptions []Corruption
}

// Setup says what was replayed, how and where. It is stored as JSON.
type Setup struct {
	Launch   string    `json:"launch"` // random, and shared by the passes of one launch
	Started  time.Time `json:"started"`
	Version  string    `json:"version"` // of mpistalls
	Command  []string  `json:"command"`
	Traffic  string    `json:"traffic"` // a digest of ranks, subtypes, tags and sizes
	Messages int64     `json:"messages"`
	Bytes    int64     `json:"bytes"`

	MPI  Library `json:"mpi"`
	Wire Wire    `json:"wire,omitzero"`
	// Environment holds the MPI variables only, and none that looks secret.
	Environment map[string]string `json:"environment"`
	// Flags holds the value in effect of each replay flag that shapes the run,
	// by name without dashes: pace, poll, model, threads, sync-limit and so on.
	Flags     map[string]string `json:"flags"`
	Processes []Process         `json:"processes"` // by MPI rank
	Folded    bool              `json:"folded"`
}

// Library identifies an MPI library.
type Library struct {
	Family    string    `json:"family"`  // the ABI: "openmpi" or "mpich"
	Version   string    `json:"version"` // such as "Open MPI v4.1.4"
	Path      string    `json:"path"`
	Transport Transport `json:"transport,omitempty"` // empty if unknown
}

// A Transport is the layer of an MPI library that carries its messages.
type Transport string

// The transports.
const (
	OB1 Transport = "ob1" // Open MPI's own, over shared memory and TCP
	UCX Transport = "ucx"
	OFI Transport = "ofi" // libfabric
)

// A Process is one MPI rank of the replay.
type Process struct {
	Host  string  `json:"host"`
	Ranks []int   `json:"ranks"` // the logged ranks that it replays
	CPUs  string  `json:"cpus"`  // its binding, such as "0-3"
	Cores float64 `json:"cores"` // its share of the cores that it is bound to
	// Threads is the number of OS threads that call MPI.
	Threads int `json:"threads"`
}

// Crowded reports whether the process has fewer cores than threads.
func (p Process) Crowded() bool { return p.Cores < float64(p.Threads) }

// An Ending is the last that is known of a process.
type Ending struct {
	State State
	Phase string // what it was doing, such as "the timed pass"
	// Seen is when it last showed life, on the clock of the last pass.
	Seen Time
	// Stuck is how long one of its threads had been inside an MPI call, if it hung there.
	Stuck Time
	// InPost says that its records end inside an Isend, Issend or Irecv.
	InPost bool
	// DiedFirst says that another process outlived it, and saw it die before any other.
	DiedFirst bool
	Error     string // MPI's own text, or the signal's name
}

// State says how a process ended.
type State string

// The states of a process.
const (
	Finished    State = "finished"
	Hung        State = "hung"        // it gave up waiting
	Interrupted State = "interrupted" // it caught a signal
	Failed      State = "failed"      // an MPI call or the disk failed
	Vanished    State = "vanished"    // its records stop without a word: killed, or stopped
	Missing     State = "missing"     // it left no file
)

// A Corruption is a message that arrived with the wrong content.
type Corruption struct {
	Message int32 // indexes Pass.Messages
	Offset  int64 // of the first wrong byte
	Length  int64 // bytes received
}

// Idle holds what messages cost when nothing else is going on.
type Idle struct {
	Local  Curve `json:"local"`  // within a host
	Remote Curve `json:"remote"` // between hosts
	// Search is the cost of passing one entry of the match queue, in nanoseconds.
	Search float64 `json:"search"`
	// Links holds each pair of hosts, if the replay ran to its end on few enough of them.
	Links []Link `json:"links,omitempty"`
}

// A Link is the one-way time of the quickest small message between two hosts.
type Link struct {
	A    string `json:"a"`
	B    string `json:"b"`
	Time Time   `json:"time"`
}

// Path returns the curve for a local or a remote message, or the other one if
// only that was measured.
func (i *Idle) Path(remote bool) Curve {
	if len(i.Local) == 0 || remote && len(i.Remote) > 0 {
		return i.Remote
	}
	return i.Local
}

// A Curve gives the one-way time by message size, in order of size.
type Curve []Point

// A Point is one measured size.
type Point struct {
	Size int64 `json:"size"`
	Time Time  `json:"time"`
}

// At interpolates the curve, and carries its last bandwidth on past its end.
func (c Curve) At(size int64) Time {
	i := sort.Search(len(c), func(i int) bool { return c[i].Size >= size })
	switch {
	case len(c) == 0:
		return 0
	case i == 0:
		return c[0].Time
	case i == len(c):
		last := c[i-1]
		return Time(float64(last.Time) * float64(size) / float64(max(1, last.Size)))
	}
	a, b := c[i-1], c[i]
	return a.Time + Time(float64(b.Time-a.Time)*float64(size-a.Size)/float64(b.Size-a.Size))
}
